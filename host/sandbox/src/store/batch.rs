//! A call's writes to one store, as they are kept until its backend has them.

use serde::{Deserialize, Serialize};

use super::{Backends, Expected, Scope, StoreEntry, Stores, Write};
use crate::{Error, Result};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Batch {
    store: String,
    project: String,
    writes: Vec<(String, Option<Put>, Expected)>,
}

/// An entry's value, version, task and time.
type Put = (String, String, String, u64);

impl Batch {
    /// However often this is done with one `id`, the writes are made once.
    pub(crate) async fn send(&self, backends: &dyn Backends, id: &str) -> Result<()> {
        let writes = Vec::from_iter(self.writes.iter().cloned().map(|(key, put, expected)| {
            let entry = put.map(|(value, version, task_id, updated_at)| StoreEntry {
                key,
                value,
                version,
                task_id,
                updated_at,
            });
            Write { entry, expected, pruned: false, order: 0 }
        }));
        let keys = self.writes.iter().map(|(key, ..)| key.as_str());
        let scope = Scope { store: &self.store, project: &self.project };
        backends.apply(scope, keys.zip(&writes).collect(), Some(id)).await
    }
}

impl Stores {
    /// What [`Self::send`] would send.
    pub(crate) async fn batch(&self) -> Result<Option<Batch>> {
        let Some((_, Scope { store, project })) = self.ready_backend().await? else {
            return Ok(None);
        };
        let writes =
            self.buffer.batch(store).into_iter().map(|(key, Write { entry, expected, .. })| {
                let put = entry
                    .clone()
                    .map(|entry| (entry.value, entry.version, entry.task_id, entry.updated_at));
                (key.into(), put, expected.clone())
            });
        Ok(Some(Batch { store: store.into(), project: project.into(), writes: writes.collect() }))
    }

    /// Sends a backend its batch as a cluster does, for a check of the backend.
    pub async fn commit_once(&self, id: &str) -> Result<()> {
        let local =
            || Error::NotSupported("it is for a cluster, whose stores have a backend".into());
        self.send_once(&self.batch().await?.ok_or_else(local)?, id).await
    }

    pub(crate) async fn send_once(&self, batch: &Batch, id: &str) -> Result<()> {
        let unreachable =
            || Error::Backend(format!("the store `{}` can't be reached from here", batch.store));
        batch.send(self.backends.as_deref().ok_or_else(unreachable)?, id).await
    }
}
