//! Keeping one locked or damaged sandbox from holding up the others.

use std::{sync::Arc, time::Duration};

use crate::{
    Error, Result,
    lock::WriteLock,
    storage::{Storage, off_executor},
};

/// How long a round waits for a sandbox that is being written to.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

/// Takes a sandbox's lock, unless somebody keeps it for long.
pub(super) async fn lock_briefly(storage: &Storage, sandbox: i64) -> Result<WriteLock> {
    let locked = tokio::time::timeout(LOCK_TIMEOUT, WriteLock::acquire(storage, sandbox)).await;
    locked.map_err(|_| Error::Conflict("a call is writing to it".into()))?
}

/// Logs why a sandbox is left as it is until the next round.
pub(super) fn report(storage: &Storage, sandbox: i64, error: &Error) {
    let name: Result<String> = storage.db.read(|conn| {
        let sql = "SELECT name FROM sandboxes WHERE id = ?";
        Ok(conn.query_row(sql, [sandbox], |row| row.get(0))?)
    });
    let name = name.unwrap_or_else(|_| format!("#{sandbox}"));
    tracing::warn!("can't tidy the sandbox `{name}`: {error}");
}

/// Removes a sandbox whose newest revision can't be read.
pub(crate) async fn remove_damaged(storage: &Arc<Storage>, sandbox: i64) -> Result<()> {
    let lock = WriteLock::acquire(storage, sandbox).await?;
    let storage = Arc::clone(storage);
    off_executor(async move {
        let _alone = lock;
        super::remove(&storage, sandbox)
    })
    .await
}
