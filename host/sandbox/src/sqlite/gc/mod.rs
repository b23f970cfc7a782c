//! Giving space back: idle sandboxes, old revisions, and the objects that nothing reaches.

mod collect;
mod isolate;
mod prune;

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use rusqlite::Connection;

use self::collect::ORPHANED;
use super::{
    StateDir,
    commit::SandboxLock,
    sandboxes::{read_log_dir, stored_retention},
};
use crate::{
    Result,
    settings::{Occasion, Retention},
    storage::Tidied,
    tenant::BACKENDS,
    util::{millis, now_ms},
};

/// A client that has seen nothing new for this long is forgotten.
const MAX_IDLE: Duration = Duration::from_hours(30 * 24);

/// The least time between two rounds of the maintenance thread's.
const INTERVAL: Duration = Duration::from_mins(10);

/// Returns whether a round is due. If it is, this postpones the next, so that no other process runs
/// one too.
pub(super) fn claim_round(state: &StateDir) -> Result<bool> {
    let now = now_ms();
    let is_due = |conn: &Connection| {
        Ok(conn.prepare_cached("SELECT 1 FROM tidying WHERE due_at <= ?")?.exists([now])?)
    };
    let postpone = |conn: &Connection| {
        let sql = "UPDATE tidying SET due_at = ? WHERE due_at <= ?";
        Ok(conn.execute(sql, [now + millis(INTERVAL), now])? > 0)
    };
    Ok(state.db.read(is_due)? && state.db.write_to_free(postpone)?)
}

/// Runs one round. It blocks its thread, and may be dropped at any await.
pub(super) async fn run(state: &Arc<StateDir>, occasion: Occasion) -> Result<Tidied> {
    let start = Instant::now();
    let mut tidied = Tidied::default();
    let sandboxes: Vec<i64> = state.db.rows("SELECT id FROM sandboxes", [], |row| row.get(0))?;
    for sandbox in sandboxes {
        if let Err(error) = tidy_sandbox(state, sandbox, occasion, &mut tidied).await {
            isolate::report(state, sandbox, &error);
        }
        tokio::task::yield_now().await;
    }
    // Whoever asks may have a full disk, and can't wait for orphaned files to grow old.
    let orphan_age = if occasion == Occasion::Asked { Duration::ZERO } else { ORPHANED };
    tidied.bytes = collect::collect(state, orphan_age).await?;

    // A round reads all that is kept, so a large state gets fewer of them.
    let due_at = now_ms().saturating_add(millis(INTERVAL.max(start.elapsed() * 100)));
    state.db.write_to_free(|conn| Ok(conn.execute("UPDATE tidying SET due_at = ?", [due_at])?))?;
    Ok(tidied)
}

/// Removes a sandbox that is idle, or prunes its revisions.
async fn tidy_sandbox(
    state: &Arc<StateDir>,
    sandbox: i64,
    occasion: Occasion,
    tidied: &mut Tidied,
) -> Result<()> {
    let in_force = || {
        let stored = state.db.read(|conn| stored_retention(conn, sandbox));
        stored.map(|stored| stored.in_force(state.settings.retention, occasion))
    };
    let retention = in_force()?;
    if is_idle(state, sandbox, retention)? || !prune::expired(state, sandbox, retention)?.is_empty()
    {
        // The lock keeps out a rewind or a fork, which could build on what is removed here.
        let _alone = isolate::lock_briefly(state, sandbox).await?;
        let retention = in_force()?;
        if is_idle(state, sandbox, retention)? {
            remove_sandbox(state, sandbox)?;
            tidied.sandboxes += 1;
        } else {
            tidied.revisions += prune::prune(state, sandbox, retention).await?;
        }
    }
    if let Some(dir) = read_log_dir(state, sandbox) {
        remove_idle_logs(&dir);
    }
    Ok(())
}

fn is_idle(state: &StateDir, sandbox: i64, retention: Retention) -> Result<bool> {
    let Some(cutoff) = retention.idle_before() else { return Ok(false) };
    // A backend's sandbox never expires, since it may hold the only copy of its store.
    let sql = format!(
        "SELECT 1 FROM sandboxes WHERE id = ? AND used_at < ? AND tenant NOT LIKE '%{BACKENDS}'"
    );
    state.db.exists(&sql, [sandbox, cutoff])
}

/// Removes a sandbox, whose lock the caller holds.
pub(super) fn remove_sandbox(state: &StateDir, sandbox: i64) -> Result<()> {
    state.db.write_to_free(|conn| {
        conn.execute("DELETE FROM sandboxes WHERE id = ?", [sandbox])?;
        count_dropped(conn, conn.execute("DELETE FROM revisions WHERE sandbox = ?", [sandbox])?)
    })?;
    if let Some(dir) = read_log_dir(state, sandbox) {
        // Most sandboxes have no such directory.
        let _ = std::fs::remove_dir_all(dir);
    }
    if let Some(path) = SandboxLock::path(state, sandbox) {
        // Whoever still waits on this file finds the sandbox gone. If it stays, it harms nothing.
        let _ = std::fs::remove_file(path);
    }
    Ok(())
}

fn count_dropped(conn: &Connection, revisions: usize) -> Result<()> {
    conn.prepare_cached("UPDATE tidying SET dropped = dropped + ?")?.execute([revisions])?;
    Ok(())
}

/// Removes the logs of a sandbox's idle clients.
fn remove_idle_logs(dir: &Path) {
    for log in std::fs::read_dir(dir).into_iter().flatten().flatten() {
        let idle = log.metadata().and_then(|meta| meta.modified()).map(|time| time.elapsed());
        if matches!(idle, Ok(Ok(idle)) if idle > MAX_IDLE) {
            // The next round tries again.
            let _ = std::fs::remove_file(log.path());
        }
    }
}
