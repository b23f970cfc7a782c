//! Dropping the revisions that retention no longer covers.

use std::{ops::Range, sync::Arc};

use rusqlite::params;

use super::count_dropped;
use crate::{
    Result,
    journal::Journal,
    settings::Retention,
    sqlite::{StateDir, revisions},
    tree::{Objects, encode},
    util::{millis, now_ms},
};

/// Consecutive revisions to drop. The end of the range is the kept revision that follows them.
pub(super) struct Run {
    numbers: Range<u64>,
    /// Whether the kept revision before them is revision 0, and that is not a snapshot.
    follows_first: bool,
}

pub(super) fn expired(state: &StateDir, sandbox: i64, retention: Retention) -> Result<Vec<Run>> {
    let revisions: Vec<(u64, i64, bool)> = state.db.read(|conn| {
        let sql = "SELECT number, at, pinned FROM revisions WHERE sandbox = ? ORDER BY number";
        let mut select = conn.prepare_cached(sql)?;
        Ok(select.query_map([sandbox], |row| row.try_into())?.collect::<Result<_, _>>()?)
    })?;
    let cutoff = retention.keep_for.map_or(i64::MIN, |time| now_ms().saturating_sub(millis(time)));
    let surplus =
        (revisions.len() as u64).saturating_sub(retention.keep_revisions.unwrap_or(u64::MAX));
    let mut runs: Vec<Run> = Vec::new();
    for (index, &[(number, _, pinned), (next, replaced_at, _)]) in
        (0..).zip(revisions.array_windows())
    {
        if number == 0 || pinned || (index >= surplus && replaced_at > cutoff) {
            continue;
        }
        match runs.last_mut().filter(|run| run.numbers.end == number) {
            Some(run) => run.numbers.end = next,
            None => runs.push(Run {
                numbers: number..next,
                follows_first: matches!(revisions[..index as usize], [(0, _, false)]),
            }),
        }
    }
    Ok(runs)
}

/// Drops the expired revisions, and returns how many there were. The caller holds the sandbox's
/// lock.
pub(super) async fn prune(
    state: &Arc<StateDir>,
    sandbox: i64,
    retention: Retention,
) -> Result<u64> {
    let mut count = 0;
    for Run { numbers: Range { start, end }, follows_first } in expired(state, sandbox, retention)?
    {
        // What they wrote to the host is handed on to the next revision's journal.
        let mut objects = Objects::new(Arc::clone(&state.objects));
        let journals = revisions::journals(&state.db, sandbox, start..=end)?;
        let mut journal = Journal::join(&mut objects, journals).await?;
        if follows_first {
            // Nobody has asked for revision 0 to be kept, so it must not keep every file that was
            // ever replaced.
            journal.shrink_to(&mut objects, state.settings.limits.history_copy).await?;
        }
        let new_objects = objects.seal(journal.tables_mut().into()).await?;
        state.object_table.write_files(&new_objects)?;
        count += state.db.write(|conn| {
            state.object_table.insert(conn, &new_objects)?;
            let sql = "UPDATE revisions SET journal = ? WHERE sandbox = ? AND number = ?";
            let journal = Some(&journal).filter(|journal| !journal.is_empty()).map(encode);
            conn.execute(sql, params![journal, sandbox, end])?;
            let sql = "DELETE FROM revisions WHERE sandbox = ? AND number >= ? AND number < ?";
            let dropped = conn.execute(sql, params![sandbox, start, end])?;
            count_dropped(conn, dropped).map(|()| dropped as u64)
        })?;
    }
    Ok(count)
}
