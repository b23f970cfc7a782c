//! Stores, as an embedder holds them.

use std::{fmt, sync::Arc};

use toolcell_sandbox::{Condition, StoreEntry, StorePage, Stores};

use crate::{Host, Result, call::Origin, config::SQLITE};

/// One store of one project: JSON text by key. Each write is a transaction of its own, and needs
/// no grant.
#[derive(Clone)]
pub struct Store {
    pub(crate) host: Host,
    pub(crate) project: Arc<str>,
    pub(crate) name: String,
}

impl Store {
    /// The project that it belongs to.
    pub fn project(&self) -> &str {
        &self.project
    }

    /// What keeps it: `sqlite`, or the `backend` that the config gives it.
    pub fn backend(&self) -> &str {
        self.host.shared.backends.of(&self.name).map_or(SQLITE, |(backend, _)| backend)
    }

    /// The value under a key. A stored `null` is a value like any other.
    pub async fn get(&self, key: &str) -> Result<Option<StoreEntry>> {
        Ok(self.begin().get(&self.name, key).await?)
    }

    /// Stores JSON text verbatim, and returns its version. A `condition` that does not hold is a
    /// [`Conflict`](crate::ErrorKind::Conflict).
    pub async fn put(
        &self,
        key: &str,
        json: impl Into<String>,
        condition: Condition,
    ) -> Result<String> {
        let mut stores = self.begin();
        let version = stores.put(&self.name, key, json.into(), condition).await?;
        stores.commit().await?;
        Ok(version)
    }

    /// Deletes a key, and returns whether it was there.
    pub async fn delete(&self, key: &str) -> Result<bool> {
        let mut stores = self.begin();
        let found = stores.delete(&self.name, key).await?;
        stores.commit().await?;
        Ok(found)
    }

    /// Up to `limit` of the keys that start with `prefix`, in byte order, from the `cursor` of the
    /// page before. A page holds at most 1,000, and ends early after 4 MiB of values.
    pub async fn list(
        &self,
        prefix: &str,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<StorePage> {
        Ok(self.begin().list(&self.name, prefix, cursor, limit).await?)
    }

    /// Deletes what was written at least `days` ago, then all but the newest `max_entries`.
    /// Returns how many went.
    pub async fn prune(&self, max_entries: Option<u64>, days: Option<u32>) -> Result<u64> {
        Ok(self.begin().prune_now(&self.name, max_entries, days).await?)
    }

    pub(crate) fn begin(&self) -> Stores {
        let (Host { shared, tenant }, origin) = (&self.host, Arc::new(Origin::new()));
        let mut stores =
            shared.state.stores(tenant, Arc::clone(&self.project), Arc::clone(&origin.task));
        self.host.connect(&mut stores, &origin);
        stores
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store")
            .field("name", &self.name)
            .field("project", &self.project)
            .finish_non_exhaustive()
    }
}
