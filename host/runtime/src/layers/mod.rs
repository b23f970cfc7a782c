//! What toolcell's other crates need of this one. It is hidden from the docs, and changes freely.

mod old_config;
pub mod parse;

pub use old_config::*;

use std::{path::PathBuf, sync::Arc, time::Duration};

use serde::de::DeserializeOwned;
pub use toolcell_sandbox::{
    Account, SpillRef, State, Tenant, Token, Used, check_name, stop_landings,
};
pub use toolcell_text::decode_lossy;

use crate::{
    Result,
    call::{Call, TenantPolicy},
    host::{Host, Sandbox, Store},
    plugin::{NativeTool, Tool},
    policy::{Access, Permission, who_refuses},
    tool::Output,
};
pub use crate::{
    call::{
        Interceptor, Proceed, TenantConfig as Terms, TenantConnection as OwnConnection, ToolSource,
    },
    host::{Diagnosis, Endpoint},
    names::{includes_tool, is_name_char as is_plain, names_tool, suggestion},
    net::{ConnectionClient as Link, Launcher, Mask, error_chain as causes},
    policy::{Grants, HostPattern, Size, Time, decode_text as decode},
    tool::{External, has_more_json_values as has_more_values},
};

/// A host, as a layer above sees it.
pub trait HostExt {
    fn prepare(&self);
    fn state(&self) -> (&State, &Tenant);
    /// Parses the config again, for the tables that this crate passes over.
    fn config<T: DeserializeOwned>(&self) -> Result<T>;
    fn cluster(&self) -> Option<()>;
    /// A key of `[telegram]`, with its secrets filled in.
    fn telegram_secret(&self, key: &str) -> impl Future<Output = Result<Option<String>>> + Send;
    /// The most bytes that a call's arguments may have, for a transport that has to bound them.
    fn max_arguments(&self) -> u64;
    /// Fails, and suggests another, unless the config or the tenant has this connection.
    fn check_connection(&self, connection: &str) -> Result<()>;
    /// `servers` under `[mcp]`.
    fn mcp_servers(&self) -> &[String];
    /// Whether the config lets anything use a connection of this name.
    fn can_use_connection(&self, name: &str) -> bool;
    /// Spills what is too large for a model.
    fn fit(&self, result: Result<Output>) -> impl Future<Output = Result<Output>> + Send;
    /// Starts these spills' time anew, with `more` on top.
    fn keep_spills(
        &self,
        spills: Vec<SpillRef>,
        more: Duration,
    ) -> impl Future<Output = Result<()>> + Send;
    /// What a named call has left, without making it. None if it has left nothing.
    fn recall(
        &self,
        sandbox: &Sandbox,
        name: &str,
    ) -> impl Future<Output = Option<Result<Output>>> + Send;
}

impl HostExt for Host {
    fn prepare(&self) {
        Host::prepare(self);
    }

    fn state(&self) -> (&State, &Tenant) {
        (&self.services.state, &self.principal.tenant)
    }

    fn config<T: DeserializeOwned>(&self) -> Result<T> {
        self.config.all_extra_tables()
    }

    fn cluster(&self) -> Option<()> {
        self.is_clustered().then_some(())
    }

    async fn telegram_secret(&self, key: &str) -> Result<Option<String>> {
        let table = self.config.table::<serde_json::Value>("telegram")?.unwrap_or_default();
        let Some(text) = table[key].as_str() else { return Ok(None) };
        let filled = self.secret(&text.parse()?).await;
        Ok(Some(filled.map_err(|error| error.about(format_args!("`{key}`")))?.text.trim().into()))
    }

    fn max_arguments(&self) -> u64 {
        self.services.limits().arguments.0
    }

    fn check_connection(&self, connection: &str) -> Result<()> {
        Endpoint::check(self, connection)
    }

    fn mcp_servers(&self) -> &[String] {
        &self.config.mcp.servers
    }

    fn can_use_connection(&self, name: &str) -> bool {
        self.services.can_use_connection(name)
    }

    async fn fit(&self, result: Result<Output>) -> Result<Output> {
        self.fit_for_model(result).await
    }

    async fn keep_spills(&self, spills: Vec<SpillRef>, more: Duration) -> Result<()> {
        Ok(self.services.state.spills(&self.principal.tenant).keep(spills, more).await?)
    }

    async fn recall(&self, sandbox: &Sandbox, name: &str) -> Option<Result<Output>> {
        sandbox.recall(name).await.transpose()
    }
}

/// A call, as a layer above makes it.
pub trait CallExt {
    /// Shows a directory at `/attachments`.
    fn attachments(self, dir: Option<PathBuf>) -> Self;
    /// Lets it call no tools but these from inside.
    fn only(self, tools: Option<Arc<[String]>>) -> Self;
    /// Passes each call that it makes from inside through `interceptor`.
    fn intercepted(self, interceptor: Arc<dyn Interceptor>) -> Self;
    /// Spares it reading its tenant's terms, which have just been read.
    fn tenancy(self, tenancy: Option<Arc<Tenancy>>) -> Self;
}

impl CallExt for Call {
    fn attachments(self, dir: Option<PathBuf>) -> Self {
        match dir {
            Some(dir) => self.read_only_mount("attachments", dir),
            None => self,
        }
    }

    fn intercepted(self, interceptor: Arc<dyn Interceptor>) -> Self {
        self.interceptor(interceptor)
    }

    fn tenancy(self, _: Option<Arc<Tenancy>>) -> Self {
        self
    }

    fn only(mut self, only: Option<Arc<[String]>>) -> Self {
        self.options.only_tools = only;
        self
    }
}

pub fn external(tool: NativeTool, effect: External) -> NativeTool {
    tool.external(effect)
}

pub fn is_external(tool: &Tool) -> bool {
    tool.external().is_some()
}

pub fn may_write(tool: &Tool) -> bool {
    tool.may_write()
}

pub fn unalias(tool: &Tool, arguments: &str) -> Option<String> {
    tool.unalias(arguments)
}

pub fn may_call_tools(tool: &Tool) -> bool {
    tool.may_call_tools()
}

pub fn is_harmless(tool: &Tool) -> bool {
    tool.is_idempotent()
}

pub fn idle_rules(sandbox: &Sandbox) -> Vec<String> {
    let sentence = |crate::UnreachablePath { plugin, path }| {
        format!(
            "`{plugin}` does not get permissions.storage.allow `fs://{path}`: it is outside the sandbox. --mount {path} would show it"
        )
    };
    sandbox.unreachable_policy_paths().into_iter().map(sentence).collect()
}

pub async fn skill_files(sandbox: &Sandbox, name: &str) -> Result<Vec<(String, u64)>> {
    sandbox.skill_files(name).await
}

pub async fn write_from(
    sandbox: &Sandbox,
    path: &str,
    content: impl tokio::io::AsyncRead + Send,
) -> Result<()> {
    sandbox.files().write_from(path, content).await
}

pub struct Reader(crate::Reader);

impl Reader {
    pub async fn of_file(sandbox: &Sandbox, path: String) -> Result<Self> {
        sandbox.files().open(&path).await.map(Self)
    }

    pub async fn of_spill(host: &Host, name: &str) -> Result<Self> {
        host.spills().open(&SpillRef::named(name)?).await.map(Self)
    }

    pub fn size(&self) -> u64 {
        self.0.size()
    }

    pub async fn read(&mut self, offset: u64, length: u64) -> Result<Vec<u8>> {
        self.0.read(offset, length).await
    }
}

pub struct Tenancy(Arc<TenantPolicy>);

impl Tenancy {
    pub fn id(&self) -> i64 {
        self.0.account.id
    }

    pub fn may_call(&self, tool: &str) -> bool {
        who_refuses(Some(&self.0.rights), None, Permission::Call(tool)).is_none()
    }

    pub fn may_use_files(&self, access: Access) -> bool {
        who_refuses(Some(&self.0.rights), None, Permission::Files(access)).is_none()
    }

    pub fn may_use_store(&self, store: &str) -> bool {
        who_refuses(Some(&self.0.rights), None, Permission::ReadStore(store)).is_none()
    }
}

pub trait TenantExt {
    fn tenancy(&self) -> Result<Option<Arc<Tenancy>>>;
    fn tenancy_of(&self, account: Account) -> Result<Arc<Tenancy>>;
    fn count(&self, used: Used);
    fn account(&self) -> Result<(Account, Terms)>;
    fn enrol(&self, terms: Terms) -> impl Future<Output = Result<bool>> + Send;
    fn change_terms(
        &self,
        change: impl Fn(&mut Terms) -> Result<()> + Send + Sync,
    ) -> impl Future<Output = Result<()>> + Send;
    fn stores(&self) -> impl Future<Output = Result<Vec<(String, Store)>>> + Send;
    fn erase(&self) -> impl Future<Output = Result<Vec<String>>> + Send;
}

impl TenantExt for Host {
    fn tenancy(&self) -> Result<Option<Arc<Tenancy>>> {
        Ok(self.caller()?.policy.map(|policy| Tenancy(policy).into()))
    }

    fn tenancy_of(&self, account: Account) -> Result<Arc<Tenancy>> {
        Ok(Tenancy(self.services.tenant_policy(&self.principal.tenant, account)?).into())
    }

    fn count(&self, used: Used) {
        self.add_usage(used);
    }

    fn account(&self) -> Result<(Account, Terms)> {
        let account = crate::Tenant::new(self.clone()).account()?;
        Terms::of(&account).map(|terms| (account, terms))
    }

    async fn enrol(&self, terms: Terms) -> Result<bool> {
        crate::Tenant::new(self.clone()).add(&terms).await
    }

    async fn change_terms(
        &self,
        change: impl Fn(&mut Terms) -> Result<()> + Send + Sync,
    ) -> Result<()> {
        crate::Tenant::new(self.clone()).change_config(&change).await
    }

    async fn stores(&self) -> Result<Vec<(String, Store)>> {
        let stores = crate::Tenant::new(self.clone()).stores().await?;
        Ok(stores.into_iter().map(|store| (store.name().into(), store)).collect())
    }

    async fn erase(&self) -> Result<Vec<String>> {
        crate::Tenant::new(self.clone()).remove().await
    }
}
