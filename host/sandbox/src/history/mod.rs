//! A sandbox's revisions: listing, pinning, comparing and going back.
//!
//! At a revision, a path is what that revision's record says. Without a record it is what the host
//! had then, which a later journal or record tells, or else it is the host's as it is today.

mod journal;
mod reverse;
mod rewind;

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

pub(crate) use journal::Journal;
use rusqlite::{Connection, OptionalExtension, params};

use crate::{
    Change, Error, Result, Sandbox,
    diff::significant,
    path::GuestPath,
    remote::sandboxes::{Kept, Top},
    revision::{Head, StoredRevision},
    tree::{Objects, Record, same},
};

/// One revision of a sandbox.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Revision {
    /// Revisions count up from 0.
    pub id: u64,
    /// When it was made.
    pub time: SystemTime,
    /// The tool that made it, or what else did: `create`, `apply`, `rewind` and so on.
    pub action: String,
    /// The start of the arguments.
    pub arguments: String,
    /// Whether it is a snapshot, which retention spares.
    pub is_snapshot: bool,
    /// The paths that changed, in the sandbox or on the host, since the revision that is kept
    /// before it. A directory ends in `/`.
    pub changed: Vec<String>,
}

impl Sandbox {
    /// Up to `limit` revisions, newest first: the newest of all, or those before an id.
    pub async fn log(&self, before: Option<u64>, limit: usize) -> Result<Vec<Revision>> {
        let mut transaction = self.begin_leased(Arc::default()).await?;
        let (objects, id) = (&mut transaction.fs.objects, self.0.id);
        let (mut next, mut log) = (self.before(before.unwrap_or(u64::MAX)).await?, Vec::new());
        while let Some(revision) = next.filter(|_| log.len() < limit) {
            next = self.before(revision.number).await?;
            let journal =
                Journal::of_revisions(objects, id, revision.number..=revision.number).await?;
            let earlier = next.as_ref().map(|earlier| earlier.head.clone()).unwrap_or_default();
            let mut changed = changes(objects, &earlier, &revision.head, &journal).await?;
            changed.extend(journal.records(objects).await?);
            let changed = significant(changed)
                .into_iter()
                .map(|(path, change)| Change::new(&path, &change).path);
            let row = self.describe(revision.number).await?;
            log.extend(row.map(|(at, action, arguments, is_snapshot)| Revision {
                id: revision.number,
                time: UNIX_EPOCH + Duration::from_millis(at),
                action,
                arguments,
                is_snapshot,
                changed: changed.collect(),
            }));
        }
        Ok(log)
    }

    /// A revision's time, action and arguments, and whether it is pinned.
    async fn describe(&self, number: u64) -> Result<Option<(u64, String, String, bool)>> {
        if let Some(remote) = self.remote() {
            let top = remote.top(&self.address()).await?.body;
            let found =
                top.at_most(self.storage(), number).await?.filter(|(found, _)| *found == number);
            return Ok(found.map(|(_, Kept { at, label, .. })| {
                (at.unsigned_abs(), label.action, label.arguments, top.pins.contains(&number))
            }));
        }
        let sql =
            "SELECT at, action, arguments, pinned FROM revisions WHERE sandbox = ? AND number = ?";
        self.storage().db.read(|conn| {
            Ok(conn
                .prepare_cached(sql)?
                .query_row(params![self.0.id, number], |row| row.try_into())
                .optional()?)
        })
    }

    /// Pins the newest revision, and returns its id.
    pub async fn snapshot(&self) -> Result<u64> {
        let alone = self.begin_locked(Arc::default()).await?;
        self.pin(alone.start.number, true).await.map(|()| alone.start.number)
    }

    /// Leaves a snapshot to retention.
    pub async fn unpin(&self, id: u64) -> Result<()> {
        self.pin(self.revision(id).await?.number, false).await
    }

    async fn pin(&self, number: u64, pinned: bool) -> Result<()> {
        if let Some(remote) = self.remote() {
            let pin = |top: &mut Top| {
                _ = if pinned { top.pins.insert(number) } else { top.pins.remove(&number) }
            };
            return remote.amend(&self.address(), pin).await;
        }
        let sandbox = self.0.id;
        let update = move |conn: &Connection| {
            let sql = "UPDATE revisions SET pinned = ? WHERE sandbox = ? AND number = ?";
            Ok(conn.prepare_cached(sql)?.execute(params![pinned, sandbox, number])?)
        };
        self.storage().write(update).await.map(drop)
    }

    /// The newest of the revisions that come before a number.
    async fn before(&self, number: u64) -> Result<Option<StoredRevision>> {
        let (sandbox, Some(number)) = (self.0.id, number.checked_sub(1)) else { return Ok(None) };
        let Some(remote) = self.remote() else {
            return self.storage().db.read(|conn| StoredRevision::at_most(conn, sandbox, number));
        };
        let found = remote.top(&self.address()).await?.body.at_most(self.storage(), number).await?;
        Ok(found.map(|(number, Kept { head, .. })| StoredRevision { sandbox, number, head }))
    }

    pub(crate) async fn revision(&self, number: u64) -> Result<StoredRevision> {
        let found = self.before(number.saturating_add(1)).await?;
        let found = found.filter(|found| found.number == number);
        found.ok_or_else(|| Error::NoRevision(self.name().into(), number))
    }
}

/// What differs between two revisions, as records from the older to the newer, given the journal
/// of those after the older. It never asks the host.
pub(crate) async fn changes(
    objects: &mut Objects,
    older: &Head,
    newer: &Head,
    journal: &Journal,
) -> Result<Vec<(GuestPath, Record)>> {
    let mut paths = BTreeSet::from_iter(older.table.differences(&newer.table, objects).await?);
    paths.extend(journal.records(objects).await?.into_iter().map(|(path, _)| path));
    let mut changes = Vec::new();
    for path in paths {
        let (old, new) =
            (older.table.get(objects, &path).await?, newer.table.get(objects, &path).await?);
        let host = match journal.writes.get(objects, &path).await? {
            Some(write) => write,
            None => {
                let base = old.as_ref().or(new.as_ref()).and_then(|record| record.base.clone());
                Record { now: base.clone(), base }
            }
        };
        let change = Record {
            base: old.map_or(host.base, |old| old.now),
            now: new.map_or(host.now, |new| new.now),
        };
        if !same(objects, change.base.as_ref(), change.now.as_ref()).await? {
            changes.push((path, change));
        }
    }
    Ok(changes)
}
