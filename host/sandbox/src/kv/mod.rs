//! Stores: JSON values by tenant, project, store name and key.

mod buffer;
mod commit;
mod prune;
mod reads;
mod writes;

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use self::buffer::Buffer;
pub(crate) use self::commit::{backend_batch, table_writes};
use crate::{
    Error, Result,
    error::Exceeded,
    settings::{OTHER_STORES, StoreSettings},
    storage::{Backends, Condition, Scope, Storage, StoreEntry, StorePage, StoreTables},
    tenant::{Tenant, check_name},
    tree::Hash,
    util::{days_before, now_ms},
};

/// A project's stores as one call sees them: its own writes over the committed values.
///
/// `get`, `put`, `delete`, `list` and `prune` are the functions of wit/store.wit, which has their
/// full contract.
pub struct Stores {
    storage: Arc<dyn Storage>,
    backends: Option<Box<dyn Backends>>,
    tenant: Tenant,
    project: Arc<str>,
    task: Arc<str>,
    /// Whether the stores' `max_entries` and `ttl_days` apply.
    has_retention: bool,
    tracing: Option<Box<Tracing>>,
    pub(crate) buffer: Buffer,
}

/// Where a store's entries are kept.
enum Keeper<'a> {
    Backend(&'a dyn Backends),
    Tables(&'a dyn StoreTables),
}

/// What a traced call has read, and the fixed time and versions that its writes get.
struct Tracing {
    now: u64,
    last_version: u64,
    seen: Mutex<Entries<StoreEntry>>,
}

/// Values by store and key.
pub type Entries<T> = BTreeMap<(String, String), T>;

impl Stores {
    pub(crate) fn new(
        storage: Arc<dyn Storage>,
        tenant: Tenant,
        project: Arc<str>,
        task: Arc<str>,
    ) -> Self {
        Self {
            storage,
            backends: None,
            tenant,
            project,
            task,
            has_retention: true,
            tracing: None,
            buffer: Buffer::default(),
        }
    }

    /// Says how the stores that have a backend are reached.
    pub fn connect(&mut self, backends: Box<dyn Backends>) {
        self.backends = Some(backends);
    }

    /// Ignores the stores' `max_entries` and `ttl_days`.
    pub fn keep_all(self) -> Self {
        Self { has_retention: false, ..self }
    }

    /// The entry under a key.
    pub fn get<'a>(
        &'a self,
        store: &'a str,
        key: &'a str,
    ) -> BoxFuture<'a, Result<Option<StoreEntry>>> {
        Box::pin(reads::get(self, store, key))
    }

    /// A page of the entries whose keys start with `prefix`.
    pub fn list<'a>(
        &'a self,
        store: &'a str,
        prefix: &'a str,
        cursor: Option<&'a str>,
        limit: usize,
    ) -> BoxFuture<'a, Result<StorePage>> {
        Box::pin(reads::list(self, store, prefix, cursor, limit))
    }

    /// Stores JSON text, and returns its version.
    pub fn put<'a>(
        &'a mut self,
        store: &'a str,
        key: &'a str,
        value: String,
        condition: Condition,
    ) -> BoxFuture<'a, Result<String>> {
        Box::pin(writes::put(self, store, key, value, condition))
    }

    /// Deletes a key, and returns whether it was there.
    pub fn delete<'a>(&'a mut self, store: &'a str, key: &'a str) -> BoxFuture<'a, Result<bool>> {
        Box::pin(writes::delete(self, store, key))
    }

    /// Puts an entry as it is, with its version, task and time.
    pub fn restore(&mut self, store: &str, entry: StoreEntry) -> Result<()> {
        writes::restore(self, store, entry)
    }

    /// Deletes what is older than `days`, and all but the newest `max_entries`. Returns how many
    /// entries that is. They are deletions like any other, so a backend gets them in its batch.
    pub fn prune<'a>(
        &'a mut self,
        store: &'a str,
        max_entries: Option<u64>,
        days: Option<u32>,
    ) -> BoxFuture<'a, Result<u64>> {
        Box::pin(prune::buffered(self, store, max_entries, days))
    }

    /// Like [`Self::prune`] followed by a commit, except that a backend prunes by itself.
    pub fn prune_now(
        self,
        store: &str,
        max_entries: Option<u64>,
        days: Option<u32>,
    ) -> BoxFuture<'_, Result<u64>> {
        Box::pin(prune::now(self, store, max_entries, days))
    }

    /// Commits writes that were made outside any sandbox.
    pub fn commit(self) -> BoxFuture<'static, Result<()>> {
        Box::pin(commit::alone(self))
    }

    /// Sends a backend its batch with `apply-once`, as a cluster does. It is for testing a backend.
    pub fn commit_once<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            match commit::backend_batch(self).await? {
                Some(batch) => batch.send(Some(id)).await,
                None => Err(Error::NotSupported(
                    "it is for a cluster, whose stores have a backend".into(),
                )),
            }
        })
    }

    pub(crate) fn tenant(&self) -> &Tenant {
        &self.tenant
    }

    /// The one store with a backend that has been written to, if any.
    pub(crate) fn written_backend_store(&self) -> Option<&str> {
        self.buffer.stores().find(|store| self.settings(store).has_backend)
    }

    /// Has a store's backend delete what its `max_entries` and `ttl_days` no longer cover. It is
    /// called after a commit, so a failure is only logged.
    pub(crate) async fn apply_retention(&self, store: &str) {
        let settings = self.settings(store);
        if settings.has_retention()
            && let Some(backends) = &self.backends
            && let Err(error) =
                backends.prune(self.scope(store), settings.max_entries, settings.ttl_days).await
        {
            tracing::warn!("old entries stay until the next write: {error}");
        }
    }

    pub(crate) fn start_trace(&mut self, now: u64, seed: u64) {
        self.tracing = Some(Box::new(Tracing { now, last_version: seed, seen: Mutex::default() }));
    }

    /// Returns the entries that were read, and the values that are to be written.
    pub(crate) fn end_trace(&mut self) -> (Entries<StoreEntry>, Entries<Option<String>>) {
        let mut written = Entries::new();
        for store in self.buffer.stores() {
            for (key, write) in self.buffer.batch(store) {
                let value = write.entry.as_ref().map(|entry| entry.value.clone());
                written.insert((store.into(), key.into()), value);
            }
        }
        let seen = self.tracing.take().map(|tracing| tracing.seen.into_inner());
        (seen.unwrap_or_default(), written)
    }

    fn scope<'a>(&'a self, store: &'a str) -> Scope<'a> {
        Scope { store, project: &self.project }
    }

    fn keeper(&self, store: &str) -> Result<Keeper<'_>> {
        let keeper = if self.settings(store).has_backend {
            self.backends.as_deref().map(Keeper::Backend)
        } else {
            self.storage.store_tables().map(Keeper::Tables)
        };
        keeper.ok_or_else(|| {
            Error::Backend(format!("the store `{store}` can't be reached from here"))
        })
    }

    fn settings(&self, store: &str) -> StoreSettings {
        let stores = &self.storage.settings().stores;
        let settings =
            stores.get(store).or_else(|| stores.get(OTHER_STORES)).copied().unwrap_or_default();
        if self.has_retention {
            settings
        } else {
            StoreSettings { max_entries: None, ttl_days: None, ..settings }
        }
    }

    /// An entry is hidden as soon as it expires, although only a later write deletes it.
    fn is_live(&self, store: &str, entry: &StoreEntry) -> bool {
        let Some(days) = self.settings(store).ttl_days else { return true };
        entry.updated_at == 0 || entry.updated_at > days_before(now_ms().unsigned_abs(), days)
    }

    async fn keeps_versions(&self, store: &str) -> Result<bool> {
        match self.keeper(store)? {
            Keeper::Backend(backend) => backend.keeps_versions(self.scope(store)).await,
            Keeper::Tables(_) => Ok(true),
        }
    }

    fn check_key(&self, store: &str, key: &str) -> Result<()> {
        check_name("store", store)?;
        let limit = self.storage.settings().limits.store_key;
        match key.len() as u64 {
            0 => Err(Error::Invalid("the key is empty".into())),
            len if len > limit => {
                Err(Error::TooLarge(Exceeded::bytes("the key", limit, "limits.store_key")))
            }
            _ => Ok(()),
        }
    }
}

/// Stands in for the version, where a backend keeps none.
fn version_of(value: &str) -> String {
    hex::encode(&Hash::of(value.trim().as_bytes()).0[..16])
}
