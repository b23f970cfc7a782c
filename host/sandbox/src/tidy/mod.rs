//! Giving space back: idle sandboxes, old revisions, and the objects that nothing reaches.

mod collect;
mod isolate;
mod prune;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use collect::ORPHANED;
pub(crate) use isolate::remove_damaged;
use rusqlite::{Connection, OptionalExtension};

use crate::{
    Result, Retention, State,
    lock::WriteLock,
    named, remote,
    retention::Occasion,
    seen, spill,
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
            run(&storage, Occasion::Asked).await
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

/// One round. It blocks, and may be dropped at any await.
pub(crate) async fn run(storage: &Arc<Storage>, occasion: Occasion) -> Result<Tidied> {
    let (start, mut tidied) = (Instant::now(), Tidied::default());
    let sandboxes: Vec<i64> = storage.db.read(|conn| {
        let mut select = conn.prepare("SELECT id FROM sandboxes")?;
        Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    })?;
    for sandbox in sandboxes {
        if let Err(error) = tidy_sandbox(storage, sandbox, occasion, &mut tidied).await {
            isolate::report(storage, sandbox, &error);
        }
        tokio::task::yield_now().await;
    }
    // Whoever asks may have a full disk, and can't wait for unclaimed files to grow old.
    let orphan_age = if occasion == Occasion::Asked { Duration::ZERO } else { ORPHANED };
    tidied.bytes = collect::collect(storage, orphan_age).await?;

    // A round reads all that is kept, so a large state gets fewer of them.
    let due_at = now_ms().saturating_add(millis(INTERVAL.max(start.elapsed() * 100)));
    storage
        .db
        .write_to_free(|conn| Ok(conn.execute("UPDATE tidying SET due_at = ?", [due_at])?))?;
    Ok(tidied)
}

/// Removes a sandbox that is idle, or prunes its revisions.
async fn tidy_sandbox(
    storage: &Arc<Storage>,
    sandbox: i64,
    occasion: Occasion,
    tidied: &mut Tidied,
) -> Result<()> {
    let in_force = || {
        let stored = storage.db.read(|conn| stored_retention(conn, sandbox));
        stored.map(|stored| stored.in_force(storage.settings.retention, occasion))
    };
    let retention = in_force()?;
    if is_idle(storage, sandbox, retention)?
        || !prune::expired(storage, sandbox, retention)?.is_empty()
    {
        // So that no rewind or fork is under way, which would build on what is removed here.
        let _alone = isolate::lock_briefly(storage, sandbox).await?;
        let retention = in_force()?;
        if is_idle(storage, sandbox, retention)? {
            remove(storage, sandbox)?;
            tidied.sandboxes += 1;
        } else {
            tidied.revisions += prune::prune(storage, sandbox, retention).await?;
        }
    }
    if let Some(dir) = &storage.dir {
        seen::remove_old_logs(dir, sandbox);
    }
    Ok(())
}

pub(crate) fn stored_retention(conn: &Connection, sandbox: i64) -> Result<Retention> {
    let mut select = conn.prepare_cached("SELECT retention FROM sandboxes WHERE id = ?")?;
    Ok(Retention::from_json(select.query_row([sandbox], |row| row.get(0)).optional()?.flatten()))
}

/// How many milliseconds a sandbox's `used_at` may be behind.
pub(crate) fn use_lag(expire_after: Option<Duration>) -> i64 {
    millis(Duration::from_hours(1).min(expire_after.unwrap_or(Duration::MAX) / 10))
}

/// A sandbox whose `used_at` is before this has expired.
pub(crate) fn idle_before(Retention { expire_after, .. }: Retention) -> Option<i64> {
    Some((now_ms() - use_lag(expire_after)).saturating_sub(millis(expire_after?)))
}

fn is_idle(storage: &Storage, sandbox: i64, retention: Retention) -> Result<bool> {
    let Some(cutoff) = idle_before(retention) else { return Ok(false) };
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
    if let Some(dir) = &storage.dir {
        seen::remove_logs(dir, sandbox);
    }
    // Whoever still waits on this file finds the sandbox gone.
    drop(WriteLock::path(storage, sandbox).map(std::fs::remove_file));
    Ok(())
}

fn count_dropped(conn: &Connection, revisions: usize) -> Result<()> {
    conn.prepare_cached("UPDATE tidying SET dropped = dropped + ?")?.execute([revisions])?;
    Ok(())
}
