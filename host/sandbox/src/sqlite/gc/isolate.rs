//! Keeping one locked or damaged sandbox from holding up the others.

use std::time::Duration;

use crate::{
    Error, Result,
    sqlite::{StateDir, commit::SandboxLock},
};

/// How long a round waits for a sandbox that is being written to.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

/// Takes a sandbox's lock, unless somebody keeps it for long.
pub(super) async fn lock_briefly(state: &StateDir, sandbox: i64) -> Result<SandboxLock> {
    let locked = tokio::time::timeout(LOCK_TIMEOUT, SandboxLock::acquire(state, sandbox)).await;
    locked.map_err(|_| Error::Conflict("a call is writing to it".into()))?
}

/// Logs why a sandbox is left as it is until the next round.
pub(super) fn report(state: &StateDir, sandbox: i64, error: &Error) {
    let name: Result<String> = state.db.read(|conn| {
        let sql = "SELECT name FROM sandboxes WHERE id = ?";
        Ok(conn.query_row(sql, [sandbox], |row| row.get(0))?)
    });
    let name = name.unwrap_or_else(|_| format!("#{sandbox}"));
    tracing::warn!("can't tidy the sandbox `{name}`: {error}");
}
