//! Giving space back: idle sandboxes, old revisions, and the objects that nothing reaches.

mod collect;
mod isolate;
mod prune;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

pub(crate) use collect::ORPHANED;
pub(crate) use isolate::remove_damaged;
use rusqlite::Connection;

use crate::{
    Result, State,
    lock::WriteLock,
    named, remote, spill,
    state::BACKENDS,
    storage::{Storage, off_executor},
    time::{millis, now_ms},
};

/// The least time between two rounds of the janitor's.
const INTERVAL: Duration = Duration::from_mins(10);

/// What a round of tidying removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tidied {
    /// Sandboxes that had been idle for too long.
    pub sandboxes: u64,
    /// Revisions past their retention.
    pub revisions: u64,
    /// The bytes of content that nothing needed any more.
    pub bytes: u64,
}

impl State {
    /// Does now what the janitor does from time to time.
    pub async fn tidy(&self) -> Result<Tidied> {
        let storage = Arc::clone(&self.0.storage);
        if let Some(remote) = self.remote() {
            return Box::pin(remote::collect(remote, &storage)).await;
        }
        off_executor(async move {
            let _room = storage.db.make_room();
            while spill::sweep(&storage)? || named::sweep(&storage)? {}
            run(&storage, Duration::ZERO).await
        })
        .await
    }
}

/// Whether a round is due. If so, no other process will find it to be.
pub(crate) fn claim(storage: &Storage) -> Result<bool> {
    let now = now_ms();
    let is_due = |conn: &Connection| {
        Ok(conn.prepare_cached("SELECT 1 FROM tidying WHERE due_at <= ?")?.exists([now])?)
    };
    let postpone = |conn: &Connection| {
        let sql = "UPDATE tidying SET due_at = ? WHERE due_at <= ?";
        Ok(conn.execute(sql, [now + millis(INTERVAL), now])? > 0)
    };
    Ok(storage.db.read(is_due)? && storage.db.write_to_free(postpone)?)
}

/// One round. It blocks, and may be dropped at any await. Files that no commit has claimed are
/// removed once they are older than `orphan_age`.
pub(crate) async fn run(storage: &Arc<Storage>, orphan_age: Duration) -> Result<Tidied> {
    let (start, mut tidied) = (Instant::now(), Tidied::default());
    let sandboxes: Vec<i64> = storage.db.read(|conn| {
        let mut select = conn.prepare("SELECT id FROM sandboxes")?;
        Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    })?;
    for sandbox in sandboxes {
        if let Err(error) = tidy_sandbox(storage, sandbox, &mut tidied).await {
            isolate::report(storage, sandbox, &error);
        }
        tokio::task::yield_now().await;
    }
    tidied.bytes = collect::collect(storage, orphan_age).await?;

    // A round reads all that is kept, so a large state gets fewer of them.
    let due_at = now_ms().saturating_add(millis(INTERVAL.max(start.elapsed() * 100)));
    storage
        .db
        .write_to_free(|conn| Ok(conn.execute("UPDATE tidying SET due_at = ?", [due_at])?))?;
    Ok(tidied)
}

/// Removes a sandbox that is idle, or prunes its revisions.
async fn tidy_sandbox(storage: &Arc<Storage>, sandbox: i64, tidied: &mut Tidied) -> Result<()> {
    if is_idle(storage, sandbox)? || !prune::expired(storage, sandbox)?.is_empty() {
        // So that no rewind or fork is under way, which would build on what is removed here.
        let _alone = isolate::lock_briefly(storage, sandbox).await?;
        if is_idle(storage, sandbox)? {
            remove(storage, sandbox)?;
            tidied.sandboxes += 1;
        } else {
            tidied.revisions += prune::prune(storage, sandbox).await?;
        }
    }
    Ok(())
}

/// How many milliseconds a sandbox's `used_at` may be behind.
pub(crate) fn use_lag(storage: &Storage) -> i64 {
    let expire_after = storage.settings.retention.expire_after.unwrap_or(Duration::MAX);
    millis(Duration::from_hours(1).min(expire_after / 10))
}

/// A sandbox whose `used_at` is before this has expired.
pub(crate) fn idle_before(storage: &Storage) -> Option<i64> {
    let expire_after = storage.settings.retention.expire_after?;
    Some((now_ms() - use_lag(storage)).saturating_sub(millis(expire_after)))
}

fn is_idle(storage: &Storage, sandbox: i64) -> Result<bool> {
    let Some(cutoff) = idle_before(storage) else { return Ok(false) };
    // A backend's sandbox may be all that there is of its store.
    let sql = format!(
        "SELECT 1 FROM sandboxes WHERE id = ? AND used_at < ? AND tenant NOT LIKE '%{BACKENDS}'"
    );
    storage.db.read(|conn| Ok(conn.prepare_cached(&sql)?.exists([sandbox, cutoff])?))
}

/// Removes a sandbox, whose lock the caller holds.
pub(crate) fn remove(storage: &Storage, sandbox: i64) -> Result<()> {
    storage.db.write_to_free(|conn| {
        conn.execute("DELETE FROM sandboxes WHERE id = ?", [sandbox])?;
        count_dropped(conn, conn.execute("DELETE FROM revisions WHERE sandbox = ?", [sandbox])?)
    })?;
    // Whoever still waits on this file finds the sandbox gone.
    drop(WriteLock::path(storage, sandbox).map(std::fs::remove_file));
    Ok(())
}

fn count_dropped(conn: &Connection, revisions: usize) -> Result<()> {
    conn.prepare_cached("UPDATE tidying SET dropped = dropped + ?")?.execute([revisions])?;
    Ok(())
}
