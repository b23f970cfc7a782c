//! The stores that something else keeps, and how a call's writes get there.

use std::pin::Pin;

use super::{StoreEntry, Stores, Write};
use crate::{CallName, Error, Result};

/// What a backend will answer.
pub type Answer<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>;

/// One store of one project.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Scope<'a> {
    pub store: &'a str,
    pub project: &'a str,
}

/// A tenant's stores outside SQLite. Each method is the function of that name in wit/backend.wit,
/// with its answer checked.
#[expect(missing_docs, reason = "the WIT has the contract")]
pub trait Backends: Send + Sync {
    fn keeps_versions<'a>(&'a self, scope: Scope<'a>) -> Answer<'a, bool>;

    fn get<'a>(&'a self, scope: Scope<'a>, key: &'a str) -> Answer<'a, Option<StoreEntry>>;

    fn list<'a>(
        &'a self,
        scope: Scope<'a>,
        prefix: &'a str,
        after: Option<&'a str>,
        limit: usize,
    ) -> Answer<'a, (Vec<StoreEntry>, bool)>;

    /// With an `id`, it is `apply-once`.
    fn apply<'a>(
        &'a self,
        scope: Scope<'a>,
        batch: Vec<(&'a str, &'a Write)>,
        id: Option<&'a str>,
    ) -> Answer<'a, ()>;

    fn prune<'a>(
        &'a self,
        scope: Scope<'a>,
        max_entries: Option<u64>,
        days: Option<u32>,
    ) -> Answer<'a, ()>;
}

impl Stores {
    /// None for a store in SQLite.
    pub(super) fn backend<'a>(
        &'a self,
        store: &'a str,
    ) -> Result<Option<(&'a dyn Backends, Scope<'a>)>> {
        match (self.settings(store).has_backend, &self.backends) {
            (false, _) => Ok(None),
            (true, Some(backends)) => {
                Ok(Some((&**backends, Scope { store, project: &self.project })))
            }
            (true, None) => {
                Err(Error::Backend(format!("the store `{store}` can't be reached from here")))
            }
        }
    }

    /// The one store with a backend that has been written to.
    pub(crate) fn to_send(&self) -> Option<&str> {
        self.buffer.stores().find(|store| self.settings(store).has_backend)
    }

    /// The backend that has a batch to get. What is likely to stop the commit is checked first,
    /// since a batch can't be taken back.
    pub(super) async fn ready_backend(&self) -> Result<Option<(&dyn Backends, Scope<'_>)>> {
        let Some((backend, scope)) =
            self.to_send().map_or(Ok(None), |store| self.backend(store))?
        else {
            return Ok(None);
        };
        self.storage.db.read(|conn| self.check(conn))?;
        if self.settings(scope.store).has_retention() {
            backend.prune(scope, None, None).await.map_err(|error| match error {
                Error::NotSupported(why) => {
                    Error::Backend(format!("{why}, so it can't have `max_entries` or `ttl_days`"))
                }
                error => error,
            })?;
        }
        self.note_use(scope).await.map(|()| Some((backend, scope)))
    }

    /// Sends a backend its batch, just before the rest is committed.
    pub(crate) async fn send(&self, name: Option<&CallName>) -> Result<()> {
        let Some((backend, scope)) = self.ready_backend().await? else { return Ok(()) };
        let only_for_this = match name {
            Some(name) if name.start().await? => Some(name),
            _ => None,
        };
        match (backend.apply(scope, self.buffer.batch(scope.store), None).await, only_for_this) {
            (Err(refused), Some(name)) if !matches!(refused, Error::OutcomeUnknown(_)) => {
                name.withdraw().await.and(Err(refused))
            }
            (applied, _) => applied,
        }
    }

    async fn note_use(&self, Scope { store, project }: Scope<'_>) -> Result<()> {
        if let Some(remote) = self.storage.remote.as_ref().filter(|_| !self.tenant.is_local()) {
            return remote.note_store(&self.tenant, project, store).await;
        }
        let row = [self.tenant.as_str(), project, store];
        let find = "SELECT 1 FROM backend_stores WHERE tenant = ? AND project = ? AND store = ?";
        if self.tenant.is_local()
            || self.storage.db.read(|conn| Ok(conn.prepare_cached(find)?.exists(row)?))?
        {
            return Ok(());
        }
        let (insert, row) =
            ("INSERT OR IGNORE INTO backend_stores VALUES (?, ?, ?)", row.map(String::from));
        self.storage.write(move |conn| Ok(conn.execute(insert, row.each_ref()).map(drop)?)).await
    }

    /// Takes the result of the local commit that followed [`Self::send`].
    pub(crate) async fn settle<T>(&self, committed: Result<T>) -> Result<T> {
        let Some((backend, scope)) =
            self.to_send().map_or(Ok(None), |store| self.backend(store))?
        else {
            return committed;
        };
        let (store, settings) = (scope.store, self.settings(scope.store));
        if settings.has_retention()
            && let Err(error) = backend.prune(scope, settings.max_entries, settings.ttl_days).await
        {
            tracing::warn!("old entries stay until the next write: {error}");
        }
        committed.map_err(|error| {
            Error::OutcomeUnknown(format!(
                "the store `{store}` has taken the call's writes, but its files and other stores are unchanged: {error}"
            ))
        })
    }
}
