//! An open storage, and the way to everything in it.

mod catalog;
mod spec;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::future::BoxFuture;

pub use self::{catalog::IfExists, spec::SandboxSpec};
use crate::{
    Error, Result,
    archive::Import,
    fs::MountRules,
    kv::Stores,
    sandbox::{Sandbox, Shared},
    settings::Settings,
    spill::{SpillRef, Spills},
    sqlite::SqliteStorage,
    storage::{Account, Ownership, Storage, Tidied, Token, Usage},
    tenant::Tenant,
};

/// An open storage. Clones share it, and other processes may use the same data.
///
/// The methods for threads, accounts and owners are those of the [`storage`](crate::storage)
/// traits, which have their full contract.
#[derive(Clone)]
pub struct State(Arc<Shared>);

impl State {
    /// Opens the state directory `dir`, and makes it if need be. Without one, everything lives in
    /// memory.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if a pattern of the settings is wrong, and [`Error::NewerFormat`] if a
    /// later release has written the directory.
    pub fn open(dir: Option<&Path>, settings: Settings) -> Result<Self> {
        Self::open_with(dir, settings, |settings| Ok(Arc::new(SqliteStorage::open(dir, settings)?)))
    }

    /// Opens another storage, which `open` makes from the final settings. `dir` is this machine's
    /// state directory, if it has one, which is hidden from every sandbox.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if a pattern of the settings is wrong, or else the error of `open`.
    pub fn open_with(
        dir: Option<&Path>,
        mut settings: Settings,
        open: impl FnOnce(Arc<Settings>) -> Result<Arc<dyn Storage>>,
    ) -> Result<Self> {
        settings.hidden_paths.extend(dir.map(Path::to_owned));
        let settings = Arc::new(settings);
        let rules = MountRules::new(Arc::clone(&settings))?;
        Ok(Self(Arc::new(Shared::new(open(settings)?, rules))))
    }

    /// The storage beneath it.
    pub fn storage(&self) -> &Arc<dyn Storage> {
        &self.0.storage
    }

    /// The sandbox of that name, in the mode that it was made with.
    ///
    /// # Errors
    ///
    /// [`Error::NoSandbox`] if there is none.
    pub fn get<'a>(&'a self, tenant: &'a Tenant, name: &'a str) -> BoxFuture<'a, Result<Sandbox>> {
        Box::pin(catalog::get(&self.0, tenant, name))
    }

    /// The sandbox that `spec` opens, in the mode that `spec` asks for. If `spec` has no name and
    /// its directory has no sandbox for that mode yet, it is the directory's first sandbox.
    pub fn get_as<'a>(
        &'a self,
        tenant: &'a Tenant,
        spec: &'a SandboxSpec,
    ) -> BoxFuture<'a, Result<Sandbox>> {
        Box::pin(catalog::get_as(&self.0, tenant, spec))
    }

    /// The sandbox that [`Self::create`] would open for `spec`, if there is one. It is not compared
    /// with `spec`, and nothing is written.
    pub fn find<'a>(
        &'a self,
        tenant: &'a Tenant,
        spec: &'a SandboxSpec,
    ) -> BoxFuture<'a, Result<Option<Sandbox>>> {
        Box::pin(catalog::find(&self.0, tenant, spec))
    }

    /// Up to `limit` of a tenant's sandboxes whose names come after `after`, in name order.
    pub fn list<'a>(
        &'a self,
        tenant: &'a Tenant,
        after: &'a str,
        limit: u32,
    ) -> BoxFuture<'a, Result<Vec<Sandbox>>> {
        Box::pin(catalog::list(&self.0, tenant, after, limit))
    }

    /// Makes a sandbox, whole or not at all, or opens the one that is there.
    ///
    /// # Errors
    ///
    /// [`Error::AlreadyExists`] under [`IfExists::Fail`], and [`Error::SandboxMismatch`] if the
    /// existing sandbox has another project or directory.
    pub fn create<'a>(
        &'a self,
        tenant: &'a Tenant,
        spec: SandboxSpec,
        if_exists: IfExists,
    ) -> BoxFuture<'a, Result<Sandbox>> {
        Box::pin(catalog::create(&self.0, tenant, spec, if_exists))
    }

    /// Makes a sandbox with a copy of some files, whole or not at all.
    pub fn import<'a>(
        &'a self,
        tenant: &'a Tenant,
        spec: SandboxSpec,
        from: Import,
    ) -> BoxFuture<'a, Result<Sandbox>> {
        Box::pin(catalog::import(&self.0, tenant, spec, from))
    }

    /// A tenant's spills, for the use of one call.
    pub fn spills(&self, tenant: &Tenant) -> Spills {
        self.0.spills(tenant)
    }

    /// The refs of a tenant's spills that can be read.
    pub async fn spills_of(&self, tenant: &Tenant) -> Result<Vec<SpillRef>> {
        self.storage().spill_names(tenant).await?.iter().map(|name| SpillRef::named(name)).collect()
    }

    /// A project's stores, for work outside any sandbox. `task` is recorded with what is put.
    pub fn stores(&self, tenant: &Tenant, project: Arc<str>, task: Arc<str>) -> Stores {
        self.0.stores(tenant, project, task)
    }

    /// The names of up to `limit` threads, newest first: the newest of all, or those before one.
    pub async fn threads(
        &self,
        tenant: &Tenant,
        before: Option<&str>,
        limit: u64,
    ) -> Result<Vec<String>> {
        self.storage().list_threads(tenant, before, limit).await?.ok_or_else(|| {
            let name = before.unwrap_or_default();
            Error::Invalid(format!(
                "there is no session `{name:.128}` to list from; start again from the newest"
            ))
        })
    }

    /// A tenant's account as it is now. The tenant `local` has none, which takes no reading.
    pub async fn fetch_account(&self, tenant: &Tenant) -> Result<Option<Account>> {
        if tenant.is_local() {
            return Ok(None);
        }
        self.storage().account(tenant).await
    }

    /// A tenant's account for a caller that can't await. See [`Accounts::recent_account`](crate::storage::Accounts::recent_account).
    pub fn recent_account(&self, tenant: &Tenant) -> Result<Option<Account>> {
        self.storage().recent_account(tenant)
    }

    /// Adds to an account's usage without waiting.
    pub fn count(&self, account: i64, usage: Usage) {
        self.storage().add_usage(account, usage);
    }

    /// Appends entries to a thread if it has exactly `at` so far, and returns whether it had.
    pub async fn append_thread(
        &self,
        tenant: &Tenant,
        name: &str,
        at: u64,
        entries: Vec<String>,
    ) -> Result<bool> {
        self.storage().append_thread(tenant, name, at, entries).await
    }

    /// How many entries a thread has.
    pub async fn thread_length(&self, tenant: &Tenant, name: &str) -> Result<u64> {
        self.storage().thread_length(tenant, name).await
    }

    /// Those of a thread's entries whose numbers lie in `range`.
    pub async fn read_thread(
        &self,
        tenant: &Tenant,
        name: &str,
        range: std::ops::Range<u64>,
    ) -> Result<Vec<String>> {
        self.storage().read_thread(tenant, name, range).await
    }

    /// Removes a thread, if there is one.
    pub async fn remove_thread(&self, tenant: &Tenant, name: &str) -> Result<()> {
        self.storage().remove_thread(tenant, name).await
    }

    /// Up to `limit` of the tenants' names that come after `after`, in order.
    pub async fn tenants(&self, after: &str, limit: u32) -> Result<Vec<String>> {
        self.storage().list_tenants(after, limit).await
    }

    /// Gives a tenant an account. Returns false if it has one already.
    pub async fn add_tenant(&self, tenant: &Tenant, terms: String) -> Result<bool> {
        self.storage().add_tenant(tenant, terms).await
    }

    /// Replaces an account's terms if it is still `old`, and returns whether it was.
    pub async fn replace_terms(
        &self,
        tenant: &Tenant,
        old: Account,
        terms: String,
    ) -> Result<bool> {
        self.storage().replace_terms(tenant, old, terms).await
    }

    /// Begins a tenant's deletion. Its tokens stop working, and it can make nothing new.
    pub async fn mark_deleting(&self, tenant: &Tenant) -> Result<()> {
        self.storage().mark_deleting(tenant).await
    }

    /// Deletes the rest of a tenant, once its sandboxes and threads are gone.
    pub async fn delete_tenant(&self, tenant: &Tenant) -> Result<()> {
        self.storage().delete_tenant(tenant).await
    }

    /// Stores a token. Returns false if its tenant has no account, or is being deleted.
    pub async fn add_token(&self, digest: String, token: Token) -> Result<bool> {
        self.storage().add_token(digest, token).await
    }

    /// The token with this digest, even if it has expired, and its tenant's account.
    pub async fn find_token(&self, digest: &str) -> Result<Option<(Token, Account)>> {
        self.storage().find_token(digest).await
    }

    /// Up to `limit` of a tenant's tokens whose ids come after `after`, in that order.
    pub async fn tokens(&self, tenant: &Tenant, after: &str, limit: u32) -> Result<Vec<Token>> {
        self.storage().list_tokens(tenant, after, limit).await
    }

    /// Removes a token, and returns whether it was there.
    pub async fn remove_token(&self, tenant: &Tenant, id: &str) -> Result<bool> {
        self.storage().remove_token(tenant, id).await
    }

    /// An account's usage: all that this process has counted, and what others have saved.
    pub async fn used(&self, account: i64) -> Result<Usage> {
        self.storage().usage(account).await
    }

    /// The bytes that a tenant has in sandboxes, spills and the storage's own stores.
    pub async fn stored_bytes(&self, tenant: &Tenant) -> Result<u64> {
        self.storage().stored_bytes(tenant).await
    }

    /// Each project and store that a tenant has written to, and whether a backend keeps it.
    pub async fn stores_of(&self, tenant: &Tenant) -> Result<Vec<(String, String, bool)>> {
        self.storage().stores_of(tenant).await
    }

    /// The ownership of something other than a sandbox, by a key that is any text.
    pub async fn ownership(&self, tenant: &Tenant, key: &str) -> Result<Option<Ownership>> {
        self.storage().ownership(tenant, key).await
    }

    /// Replaces the ownership under a key if it is still `old`, and returns whether it was.
    pub async fn swap_ownership(
        &self,
        tenant: &Tenant,
        key: &str,
        old: Option<&Ownership>,
        new: Option<&Ownership>,
    ) -> Result<bool> {
        self.storage().swap_ownership(tenant, key, old, new).await
    }

    /// Whether a sandbox belongs to the project, or one of its stores has been written to.
    pub async fn project_in_use(&self, tenant: &Tenant, project: &str) -> Result<bool> {
        self.storage().project_in_use(tenant, project).await
    }

    /// Collects garbage now. A state directory also does that by itself from time to time.
    pub async fn tidy(&self) -> Result<Tidied> {
        self.storage().collect_garbage().await
    }

    /// Makes `to` a state directory with a copy of the data at one moment, or makes nothing.
    pub async fn backup(&self, to: PathBuf) -> Result<()> {
        self.storage().backup(to).await
    }
}

impl AsRef<MountRules> for State {
    fn as_ref(&self) -> &MountRules {
        &self.0.rules
    }
}
