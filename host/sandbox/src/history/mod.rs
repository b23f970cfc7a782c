//! A sandbox's revisions: listing them, comparing them and going back to one.
//!
//! At a revision, a path has what that revision's record says. Without a record it has what the
//! host had at the time. A later journal or record tells what that was, and if none does, it is
//! what the host has today.

mod reverse;
mod rewind;

use std::{
    collections::BTreeSet,
    ops::RangeInclusive,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

pub(crate) use self::{
    reverse::{OnConflict, reverse},
    rewind::rewind_to,
};
use crate::{
    Error, Result,
    change::{Change, significant},
    journal::Journal,
    path::GuestPath,
    storage::{StoredRevision, StoredSandbox},
    tree::{Head, Objects, Record, same},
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
    /// Whether it is a snapshot, which retention keeps.
    pub is_snapshot: bool,
    /// The paths that changed, in the sandbox or on the host, since the revision that is kept
    /// before it. A directory ends in `/`.
    pub changed: Vec<String>,
}

/// What differs between two revisions, as records from the older to the newer. `journal` is that of
/// the revisions after the older. It never reads the host.
async fn compare_heads(
    objects: &mut Objects,
    older: &Head,
    newer: &Head,
    journal: &Journal,
) -> Result<Vec<(GuestPath, Record)>> {
    let mut paths: BTreeSet<_> =
        older.table.differences(&newer.table, objects).await?.into_iter().collect();
    paths.extend(journal.records(objects).await?.into_iter().map(|(path, _)| path));
    let mut changes = Vec::new();
    for path in paths {
        let old = older.table.get(objects, &path).await?;
        let new = newer.table.get(objects, &path).await?;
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

/// The journals of a range of revisions, joined into one.
pub(crate) async fn journal_of(
    sandbox: &dyn StoredSandbox,
    objects: &mut Objects,
    numbers: RangeInclusive<u64>,
) -> Result<Journal> {
    Journal::join(objects, sandbox.journals(numbers).await?).await
}

/// What differs between an older revision and a newer one.
pub(crate) async fn changes_between(
    sandbox: &dyn StoredSandbox,
    objects: &mut Objects,
    older: &StoredRevision,
    newer: &StoredRevision,
) -> Result<Vec<(GuestPath, Record)>> {
    let journal = journal_of(sandbox, objects, older.number + 1..=newer.number).await?;
    compare_heads(objects, &older.head, &newer.head, &journal).await
}

/// The revision with this number.
pub(crate) async fn find_revision(
    sandbox: &dyn StoredSandbox,
    number: u64,
) -> Result<StoredRevision> {
    match sandbox.revision_up_to(number).await? {
        Some(found) if found.number == number => Ok(found),
        _ => Err(Error::NoRevision(sandbox.record().name.clone(), number)),
    }
}

/// Up to `limit` of the revisions that come before the number `before`, newest first.
pub(crate) async fn list_revisions(
    sandbox: &dyn StoredSandbox,
    objects: &mut Objects,
    before: u64,
    limit: usize,
) -> Result<Vec<Revision>> {
    let mut log = Vec::new();
    let mut next = revision_before(sandbox, before).await?;
    while log.len() < limit
        && let Some(revision) = next
    {
        let id = revision.number;
        next = revision_before(sandbox, id).await?;
        let journal = journal_of(sandbox, objects, id..=id).await?;
        let earlier = next.as_ref().map(|earlier| earlier.head.clone()).unwrap_or_default();
        let mut changed = compare_heads(objects, &earlier, &revision.head, &journal).await?;
        changed.extend(journal.records(objects).await?);
        // Retention may have dropped the revision meanwhile.
        let Some(info) = sandbox.describe(id).await? else { continue };
        log.push(Revision {
            id,
            time: UNIX_EPOCH + Duration::from_millis(info.made_at.unsigned_abs()),
            action: info.label.action,
            arguments: info.label.arguments,
            is_snapshot: info.is_pinned,
            changed: significant(changed)
                .iter()
                .map(|(path, record)| Change::new(path, record).path)
                .collect(),
        });
    }
    Ok(log)
}

async fn revision_before(
    sandbox: &dyn StoredSandbox,
    number: u64,
) -> Result<Option<StoredRevision>> {
    match number.checked_sub(1) {
        Some(number) => sandbox.revision_up_to(number).await,
        None => Ok(None),
    }
}
