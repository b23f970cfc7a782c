//! Removing the objects that no revision reaches, while calls go on in any process.
//!
//! Marking starts from the revisions of one moment. A later revision refers only to objects that
//! one of those reached, or that were written since and so have a higher id. That holds because
//! whoever builds on a revision has the sandbox's lock, and no revision is dropped without that
//! lock. Readers have no such lock, so the sweep waits for those that began before that moment.

use std::{collections::HashSet, sync::Arc, time::Duration};

use rusqlite::{Connection, OptionalExtension};

use crate::{
    Error, Result,
    journal::Journal,
    sqlite::{StateDir, blobs::Blobs, db::Db},
    tree::{Hash, Head, Link, Objects, decode},
    util::{lock_file, open_or_create, within},
};

/// How many objects are examined, or removed, in one database transaction.
const BATCH: usize = 512;

/// A file without a row belongs to a commit in progress, or after this long, to one that crashed.
/// Removing it sooner is safe, but makes the commit write it again while it locks the database.
pub(super) const ORPHANED: Duration = Duration::from_hours(1);

/// The collector's key in the writers' queues. The ids of sandboxes start at 1.
const COLLECTOR: i64 = 0;

/// Marks and sweeps, and returns the bytes that were removed.
pub(super) async fn collect(state: &Arc<StateDir>, orphan_age: Duration) -> Result<u64> {
    let _turn = state.writers.get(COLLECTOR).lock_owned().await;
    let _alone = match &state.dir {
        Some(dir) => {
            let file = open_or_create(&dir.join("locks/collector"));
            Some(lock_file(file.map_err(Error::io("locking the state"))?).await?)
        }
        None => None,
    };
    let mut bytes = remove_orphans(state, orphan_age).await?;
    // These are read before the roots, so that whatever changes in between is left for the next
    // round.
    let (dropped, last_id): (u64, i64) = state.db.read(|conn| {
        let sql = "SELECT dropped, (SELECT ifnull(max(id), 0) FROM objects) FROM tidying";
        Ok(conn.query_row(sql, [], |row| row.try_into())?)
    })?;
    if dropped == 0 {
        // An earlier round may have had no room for this.
        shrink(state)?;
        return Ok(bytes);
    }
    let live = mark(state, state.db.read(roots)?).await?;
    let timeout = state.settings.limits.queue_wait;
    within(
        timeout,
        "the wait for calls that may still read old content",
        state.readers.wait_for_earlier(),
    )
    .await?;
    bytes += sweep(state, &live, last_id).await?;
    state.db.write_to_free(|conn| {
        Ok(conn.execute("UPDATE tidying SET dropped = dropped - ?", [dropped])?)
    })?;
    shrink(state)?;
    Ok(bytes)
}

/// Shrinks the database file. If there is no room to do that, the free pages are used again, and a
/// later round tries again.
fn shrink(state: &StateDir) -> Result<()> {
    match state.db.shrink() {
        Err(error) if Db::is_disk_full(&error) => {
            tracing::warn!("can't shrink state.db until more is removed: {error}");
            Ok(())
        }
        shrunk => shrunk,
    }
}

/// The objects that revisions refer to directly. They are read by one statement, and so at one
/// moment.
fn roots(conn: &Connection) -> Result<HashSet<Link>> {
    let mut select = conn.prepare(
        "SELECT name, head, journal FROM revisions LEFT JOIN sandboxes ON sandboxes.id = sandbox",
    )?;
    let mut rows = select.query([])?;
    let mut roots = HashSet::new();
    while let Some(row) = rows.next()? {
        let (name, head, journal): (Option<String>, Vec<u8>, Option<Vec<u8>>) = row.try_into()?;
        let of_head = decode::<Head>(&head, "a revision").map(|head| roots.extend(head.links()));
        let of_journal = journal.map_or(Ok(()), |journal| {
            roots.extend(decode::<Journal>(&journal, "a journal")?.links());
            Ok(())
        });
        if let Err(error) = of_head.and(of_journal) {
            let name = name.unwrap_or_default();
            tracing::warn!("in the sandbox `{name}`, {error}; remove that sandbox");
        }
    }
    Ok(roots)
}

async fn mark(state: &Arc<StateDir>, roots: HashSet<Link>) -> Result<HashSet<Hash>> {
    let mut objects = Objects::new(Arc::clone(&state.objects));
    let mut pending: Vec<_> = roots.into_iter().collect();
    // The set holds links and not hashes, since a file could have the very bytes of a node.
    let mut seen = HashSet::new();
    while let Some(link) = pending.pop() {
        if seen.insert(link) {
            match objects.links_of(link, &mut pending).await {
                // Nothing can be read through a lost node any more, so its children need not be
                // kept.
                Err(error @ Error::Damaged(_)) if is_lost(state, link.hash()) => {
                    tracing::warn!("{error}");
                }
                found => found?,
            }
            objects.budget.step(0).await;
        }
    }
    Ok(seen.into_iter().map(Link::hash).collect())
}

/// Whether an object that failed to load is damaged for good. It is not if the system only refuses
/// to read its file just now, for lack of descriptors or permission.
fn is_lost(state: &StateDir, hash: Hash) -> bool {
    match state.object_table.read_file(hash) {
        Ok(bytes) => Hash::of(&bytes) != hash,
        Err(error) => error.kind() == std::io::ErrorKind::NotFound,
    }
}

/// Deletes the unmarked objects in order of id. As long as the highest id stays, no new object can
/// get an id that is yet to be swept.
async fn sweep(state: &StateDir, live: &HashSet<Hash>, last_id: i64) -> Result<u64> {
    let mut after = 0;
    let mut bytes = 0;
    loop {
        let mut rows: Vec<(i64, [u8; 32])> = state.db.read(|conn| {
            let sql = format!(
                "SELECT id, hash FROM objects WHERE id > ? AND id <= ? ORDER BY id LIMIT {BATCH}"
            );
            let mut select = conn.prepare_cached(&sql)?;
            Ok(select
                .query_map([after, last_id], |row| row.try_into())?
                .collect::<Result<_, _>>()?)
        })?;
        let Some(&(last, _)) = rows.last() else { return Ok(bytes) };
        after = last;
        rows.retain(|(_, hash)| !live.contains(&Hash(*hash)));
        if !rows.is_empty() {
            bytes += delete_batch(state, &rows)?;
        }
        tokio::task::yield_now().await;
    }
}

/// On a full disk, a batch that does not fit in SQLite's log is deleted in halves.
fn delete_batch(state: &StateDir, rows: &[(i64, [u8; 32])]) -> Result<u64> {
    match state.db.write_to_free(|conn| delete(state, conn, rows)) {
        Err(error) if rows.len() > 1 && Db::is_disk_full(&error) => {
            let (first, second) = rows.split_at(rows.len() / 2);
            Ok(delete_batch(state, first)? + delete_batch(state, second)?)
        }
        deleted => deleted,
    }
}

fn delete(state: &StateDir, conn: &Connection, rows: &[(i64, [u8; 32])]) -> Result<u64> {
    let mut delete =
        conn.prepare_cached("DELETE FROM objects WHERE id = ? RETURNING length(data)")?;
    let mut bytes = 0;
    for &(id, hash) in rows {
        bytes += match delete.query_row([id], |row| row.get(0)).optional()? {
            Some(Some(in_database)) => in_database,
            Some(None) => remove_file(state, &Hash(hash).to_string())?,
            None => 0,
        };
    }
    Ok(bytes)
}

/// It must be called within a database transaction, so that a commit that needs the file waits.
fn remove_file(state: &StateDir, name: &str) -> Result<u64> {
    let bytes = state.object_table.files.open(name).and_then(|blob| blob.len()).unwrap_or(0);
    state.object_table.files.remove(name).map_err(Error::io("removing an object"))?;
    Ok(bytes)
}

async fn remove_orphans(state: &StateDir, age: Duration) -> Result<u64> {
    let mut bytes = 0;
    for (name, meta) in state.object_table.files.all() {
        // A commit can't write a file again while it is still under its temporary name.
        let least_age = if Blobs::is_unfinished(&name) { ORPHANED } else { age };
        let since_written = meta.modified().ok().and_then(|time| time.elapsed().ok());
        if since_written.unwrap_or_default() < least_age {
            continue;
        }
        let is_orphan = |conn: &Connection| {
            let sql = "SELECT 1 FROM objects WHERE hash = unhex(?)";
            Ok(!conn.prepare_cached(sql)?.exists([&name])?)
        };
        if state.db.read(is_orphan)? {
            let remove = |conn: &Connection| {
                if is_orphan(conn)? { remove_file(state, &name) } else { Ok(0) }
            };
            bytes += state.db.write(remove)?;
        }
        tokio::task::yield_now().await;
    }
    Ok(bytes)
}
