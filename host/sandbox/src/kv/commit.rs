//! Turning a call's buffered writes into their part of a commit.

use std::sync::Arc;

use super::{Keeper, Stores};
use crate::{
    Error, Result,
    storage::{BackendBatch, TableWrites, run_to_end},
};

/// The writes to the stores that the storage keeps itself.
pub(crate) fn table_writes(stores: &Stores) -> Vec<TableWrites<'_>> {
    let all = stores.buffer.stores().map(|store| (store, stores.settings(store)));
    all.filter(|(_, settings)| !settings.has_backend)
        .map(|(store, settings)| TableWrites {
            tenant: &stores.tenant,
            scope: stores.scope(store),
            writes: stores.buffer.batch(store),
            settings,
        })
        .collect()
}

/// The writes to a store with a backend, if there are any. A batch can't be taken back once it is
/// sent, so this first checks what is likely to stop the rest of the commit.
pub(crate) async fn backend_batch(stores: &Stores) -> Result<Option<BackendBatch<'_>>> {
    let Some(store) = stores.written_backend_store() else { return Ok(None) };
    let Keeper::Backend(backends) = stores.keeper(store)? else { return Ok(None) };
    let scope = stores.scope(store);
    let settings = stores.settings(store);
    if let Some(tables) = stores.storage.store_tables() {
        tables.check(&table_writes(stores)).await?;
    }
    if settings.has_retention() {
        // A prune without limits deletes nothing, and tells whether the backend can prune.
        backends.prune(scope, None, None).await.map_err(|error| match error {
            Error::NotSupported(why) => {
                Error::Backend(format!("{why}, so it can't have `max_entries` or `ttl_days`"))
            }
            error => error,
        })?;
    }
    if !stores.tenant.is_local() {
        stores.storage.note_backend_store(&stores.tenant, scope).await?;
    }
    Ok(Some(BackendBatch { backends, scope, writes: stores.buffer.batch(store) }))
}

/// Commits the writes without any sandbox.
pub(super) async fn alone(stores: Stores) -> Result<()> {
    if stores.buffer.is_empty() {
        return Ok(());
    }
    let storage = Arc::clone(&stores.storage);
    let work = async move {
        let Some(batch) = backend_batch(&stores).await? else {
            return commit_tables(&stores).await;
        };
        batch.send(None).await?;
        batch.settle(commit_tables(&stores).await)?;
        stores.apply_retention(batch.scope.store).await;
        Ok(())
    };
    run_to_end(&*storage, Box::pin(work)).await
}

async fn commit_tables(stores: &Stores) -> Result<()> {
    let writes = table_writes(stores);
    match stores.storage.store_tables() {
        Some(tables) if !writes.is_empty() => tables.commit(&writes).await,
        _ => Ok(()),
    }
}
