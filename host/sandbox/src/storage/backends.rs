//! The stores that a backend keeps, and how a call's writes get there.

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::entry::{Expected, StoreEntry, Write};
use crate::{Error, Result, tenant::Tenant};

/// The future that a backend's operation returns.
pub type Answer<'a, T> = BoxFuture<'a, Result<T>>;

/// Makes a client for a tenant's backends. It returns `None` once the host is shutting down.
pub type BackendFactory = Box<dyn Fn(&Tenant) -> Option<Box<dyn Backends>> + Send + Sync>;

/// One store of one project.
#[derive(Clone, Copy, Debug)]
pub struct Scope<'a> {
    /// The store's name.
    pub store: &'a str,
    /// The project's name.
    pub project: &'a str,
}

/// A tenant's stores that are kept outside the storage. Each method is the function of the same
/// name in wit/backend.wit, which has the full contract, with its answer checked.
pub trait Backends: Send + Sync {
    /// Whether the backend stores each entry's version. If not, a hash of the value stands in.
    fn keeps_versions<'a>(&'a self, scope: Scope<'a>) -> Answer<'a, bool>;

    /// The entry under a key.
    fn get<'a>(&'a self, scope: Scope<'a>, key: &'a str) -> Answer<'a, Option<StoreEntry>>;

    /// A page of entries in key order, and whether more follow.
    fn list<'a>(
        &'a self,
        scope: Scope<'a>,
        prefix: &'a str,
        after: Option<&'a str>,
        limit: usize,
    ) -> Answer<'a, (Vec<StoreEntry>, bool)>;

    /// Makes all of the writes or none. With an `id` it is `apply-once`, which makes them once
    /// however often it is called.
    fn apply<'a>(
        &'a self,
        scope: Scope<'a>,
        batch: Vec<(&'a str, &'a Write)>,
        id: Option<&'a str>,
    ) -> Answer<'a, ()>;

    /// Deletes what is older than `days`, and all but the newest `max_entries`.
    fn prune<'a>(
        &'a self,
        scope: Scope<'a>,
        max_entries: Option<u64>,
        days: Option<u32>,
    ) -> Answer<'a, ()>;
}

/// A call's writes to the one store with a backend that it may write to.
pub struct BackendBatch<'a> {
    pub(crate) backends: &'a dyn Backends,
    pub(crate) scope: Scope<'a>,
    pub(crate) writes: Vec<(&'a str, &'a Write)>,
}

impl BackendBatch<'_> {
    /// Sends the writes. With an `id`, they are made once however often they are sent.
    ///
    /// # Errors
    ///
    /// After any error but [`Error::OutcomeUnknown`], the backend has taken none of the writes.
    pub async fn send(&self, id: Option<&str>) -> Result<()> {
        self.backends.apply(self.scope, self.writes.clone(), id).await
    }

    /// Returns `rest`, which is the result of the rest of a commit whose batch was sent.
    ///
    /// # Errors
    ///
    /// If `rest` is an error, the backend has writes that the files lack, so that error becomes
    /// [`Error::OutcomeUnknown`].
    pub fn settle(&self, rest: Result<()>) -> Result<()> {
        rest.map_err(|error| {
            Error::OutcomeUnknown(format!(
                "the store `{}` has taken the call's writes, but its files and other stores are unchanged: {error}",
                self.scope.store
            ))
        })
    }

    /// A copy that can be stored, so that another machine can send it.
    pub fn to_saved(&self) -> SavedBatch {
        let save = |&(key, write): &(&str, &Write)| {
            let put = write.entry.clone().map(|entry| SavedPut {
                value: entry.value,
                version: entry.version,
                task_id: entry.task_id,
                updated_at: entry.updated_at,
            });
            (key.to_owned(), put, write.expected.clone())
        };
        SavedBatch {
            store: self.scope.store.into(),
            project: self.scope.project.into(),
            writes: self.writes.iter().map(save).collect(),
        }
    }
}

/// A [`BackendBatch`] in a form that can be stored.
#[derive(Clone, Serialize, Deserialize)]
pub struct SavedBatch {
    store: String,
    project: String,
    writes: Vec<(String, Option<SavedPut>, Expected)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedPut {
    value: String,
    version: String,
    task_id: String,
    updated_at: u64,
}

impl SavedBatch {
    /// Sends the writes, which are made once however often they are sent with one `id`.
    ///
    /// # Errors
    ///
    /// As for [`BackendBatch::send`].
    pub async fn send(&self, backends: &dyn Backends, id: &str) -> Result<()> {
        let restore = |(key, put, expected): (String, Option<SavedPut>, Expected)| {
            let entry = put.map(|put| {
                StoreEntry::new(key, put.value, put.version, put.task_id, put.updated_at)
            });
            Write { entry, expected, pruned: false, order: 0 }
        };
        let writes: Vec<Write> = self.writes.iter().cloned().map(restore).collect();
        let keys = self.writes.iter().map(|(key, ..)| key.as_str());
        let scope = Scope { store: &self.store, project: &self.project };
        backends.apply(scope, keys.zip(&writes).collect(), Some(id)).await
    }
}
