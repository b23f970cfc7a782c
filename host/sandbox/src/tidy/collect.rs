//! Removing the objects that no revision reaches, while calls go on in any process.
//!
//! Marking starts from one moment's revisions. A later revision refers only to objects that one of
//! those reached, or that were written since and so have a higher id: whoever builds on a revision
//! holds the sandbox's lock, without which no revision is dropped. Readers hold no such lock, so
//! the sweep waits for those that began before that moment.

use std::{collections::HashSet, sync::Arc, time::Duration};

use rusqlite::{Connection, OptionalExtension};

use crate::{
    Error, Result,
    history::Journal,
    lock::{lock_file, within},
    revision::Head,
    storage::{Storage, open_or_create},
    tree::{Hash, Link, Objects, decode},
};

/// Objects looked at, or removed, in one database transaction.
const BATCH: usize = 512;

/// A file without a row is part of a commit in progress, or after this long, of one that crashed.
pub(crate) const ORPHANED: Duration = Duration::from_hours(1);

/// The key of the collector's turn among those of the sandboxes, whose ids start at 1.
const COLLECTOR: i64 = 0;

/// Returns the bytes removed.
pub(super) async fn collect(storage: &Arc<Storage>, orphan_age: Duration) -> Result<u64> {
    let _turn = storage.writers.get(COLLECTOR).lock_owned().await;
    let _alone = match &storage.dir {
        Some(dir) => {
            let file = open_or_create(&dir.join("locks/collector"));
            Some(lock_file(file.map_err(Error::io("locking the state"))?).await?)
        }
        None => None,
    };
    let mut bytes = remove_orphans(storage, orphan_age).await?;
    // In this order, so that whatever changes between the two is left for the next round.
    let (dropped, last_id): (u64, i64) = storage.db.read(|conn| {
        let sql = "SELECT dropped, (SELECT ifnull(max(id), 0) FROM objects) FROM tidying";
        Ok(conn.query_row(sql, [], |row| row.try_into())?)
    })?;
    if dropped == 0 {
        return Ok(bytes);
    }
    let live = mark(storage, storage.db.read(roots)?).await?;
    let patience = storage.settings.limits.queue_wait;
    within(
        patience,
        "the wait for calls that may still read old content",
        storage.readers.outwait(),
    )
    .await?;
    bytes += sweep(storage, &live, last_id).await?;
    storage
        .db
        .write(|conn| Ok(conn.execute("UPDATE tidying SET dropped = dropped - ?", [dropped])?))?;
    storage.db.shrink()?;
    Ok(bytes)
}

/// One statement, and so one moment.
fn roots(conn: &Connection) -> Result<HashSet<Link>> {
    let mut select = conn.prepare("SELECT head, journal FROM revisions")?;
    let (mut rows, mut roots) = (select.query([])?, HashSet::new());
    while let Some(row) = rows.next()? {
        let (head, journal): (Vec<u8>, Option<Vec<u8>>) = row.try_into()?;
        roots.extend(decode::<Head>(&head, "a revision")?.table.links());
        if let Some(journal) = journal {
            let mut journal: Journal = decode(&journal, "a journal")?;
            roots.extend(journal.tables_mut().into_iter().flat_map(|table| table.links()));
        }
    }
    Ok(roots)
}

async fn mark(storage: &Arc<Storage>, roots: HashSet<Link>) -> Result<HashSet<Hash>> {
    let (mut objects, mut pending) = (Objects::new(Arc::clone(storage)), Vec::from_iter(roots));
    // By link, since a file could hold the very bytes of a node.
    let mut seen = HashSet::new();
    while let Some(link) = pending.pop() {
        if seen.insert(link) {
            objects.links_of(link, &mut pending).await?;
            objects.pace.step(0).await;
        }
    }
    Ok(seen.into_iter().map(Link::hash).collect())
}

/// In order of id: while the highest stays, no new object gets an id that is yet to be swept.
async fn sweep(storage: &Storage, live: &HashSet<Hash>, last_id: i64) -> Result<u64> {
    let (mut after, mut bytes) = (0, 0);
    loop {
        let mut rows: Vec<(i64, [u8; 32])> = storage.db.read(|conn| {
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
            bytes += storage.db.write(|conn| delete(storage, conn, &rows))?;
        }
        tokio::task::yield_now().await;
    }
}

fn delete(storage: &Storage, conn: &Connection, rows: &[(i64, [u8; 32])]) -> Result<u64> {
    let mut delete =
        conn.prepare_cached("DELETE FROM objects WHERE id = ? RETURNING length(data)")?;
    let mut bytes = 0;
    for &(id, hash) in rows {
        bytes += match delete.query_row([id], |row| row.get(0)).optional()? {
            Some(Some(in_database)) => in_database,
            Some(None) => remove_file(storage, &Hash(hash).to_string())?,
            None => 0,
        };
    }
    Ok(bytes)
}

/// Only within a database transaction, which a commit that needs the file would wait for.
fn remove_file(storage: &Storage, name: &str) -> Result<u64> {
    let bytes = storage.chunks.open(name).and_then(|blob| blob.len()).unwrap_or(0);
    storage.chunks.remove(name).map_err(Error::io("removing an object"))?;
    Ok(bytes)
}

async fn remove_orphans(storage: &Storage, age: Duration) -> Result<u64> {
    let mut bytes = 0;
    for name in storage.chunks.older_than(age.max(ORPHANED)) {
        let is_orphan = |conn: &Connection| {
            let sql = "SELECT 1 FROM objects WHERE hash = unhex(?)";
            Ok(!conn.prepare_cached(sql)?.exists([&name])?)
        };
        if storage.db.read(is_orphan)? {
            let remove = |conn: &Connection| {
                if is_orphan(conn)? { remove_file(storage, &name) } else { Ok(0) }
            };
            bytes += storage.db.write(remove)?;
        }
        tokio::task::yield_now().await;
    }
    Ok(bytes)
}
