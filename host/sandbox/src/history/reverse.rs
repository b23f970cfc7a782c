//! Reversing what a sandbox has written to the host since a revision, while keeping the user's
//! edits.

use std::collections::HashMap;

use super::journal_of;
use crate::{
    Result,
    fs::{Fs, records, reference},
    merge::merge,
    path::GuestPath,
    storage::{StoredRevision, StoredSandbox},
    tree::{Body, Content, Entry, Head, Record, same},
};

/// What becomes of a file where the user's edit overlaps what is taken back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnConflict {
    /// The old version is set to replace the user's.
    Override,
    /// The old version is held in such a way that applying it conflicts.
    Hold,
}

/// What could not be reversed cleanly.
#[derive(Default)]
pub(crate) struct Reversal {
    pub(crate) conflicts: Vec<GuestPath>,
    /// Removed files that the history has no copy of. They stay removed.
    pub(crate) not_kept: Vec<GuestPath>,
}

/// Gives `fs` the files of `target`: that revision's own, and the reverse of the journals since,
/// merged with what the user has done meanwhile.
pub(crate) async fn reverse(
    sandbox: &dyn StoredSandbox,
    fs: &mut Fs,
    target: &StoredRevision,
    latest: u64,
    on_conflict: OnConflict,
) -> Result<Reversal> {
    fs.head = Head { unapplied: false, ..target.head.clone() };
    let since = target.number + 1..=latest;
    let journal = journal_of(sandbox, &mut fs.objects, since).await?;
    let mut reversal = Reversal::default();
    if journal.is_empty() {
        return Ok(reversal);
    }
    for (path, held) in fs.head.table.descendants(&mut fs.objects, &GuestPath::workspace()).await? {
        let mut resolved = held.clone();
        journal.resolve(&mut fs.objects, &mut resolved).await?;
        if resolved != held {
            records::replace(fs, &path, Some(resolved)).await?;
        }
    }
    let held = fs.head.table.clone();
    let writes = journal.records(&mut fs.objects).await?;
    let moved_to: HashMap<_, _> = writes
        .iter()
        .filter_map(|(path, write)| Some((write.now.as_ref()?.host_file()?.inode, path.clone())))
        .collect();
    for (path, write) in writes.into_iter().rev() {
        let untouched = || Record { base: write.base.clone(), now: write.base.clone() };
        let then = held.get(&mut fs.objects, &path).await?.unwrap_or_else(untouched);
        let merged = match &then.now {
            _ if journal.was_edited(&mut fs.objects, &path).await? => None,
            // The revision holds files in this directory, so it is needed even if the user has
            // removed it since.
            Some(dir) if dir.is_dir() && write.base.is_none() => Some(then.now.clone()),
            now => {
                merge(&mut fs.objects, then.base.as_ref(), now.as_ref(), write.base.as_ref())
                    .await?
            }
        };
        let mut conflicts = merged.is_none();
        let mut record = Record { base: write.now, now: merged.unwrap_or(then.now) };
        if !is_idle(fs, &record).await? && !find_referred(fs, &mut record, &moved_to)? {
            reversal.not_kept.push(path.clone());
            record.now = record.base.clone();
        }
        if !is_idle(fs, &record).await? && on_conflict == OnConflict::Override {
            conflicts |= !merge_with_host(fs, &path, &mut record).await?;
        }
        if is_idle(fs, &record).await? {
            leave_to_host(fs, &path, record.now).await?;
            continue;
        }
        if conflicts {
            reversal.conflicts.push(path.clone());
        }
        if conflicts && on_conflict == OnConflict::Hold && record.dirs() == (false, false) {
            // To make an apply conflict, the record gets a base that the host can't have and that
            // nothing merges with.
            let empty = Entry { mode: 0, mtime: 0, body: Body::File(Content::default()) };
            record.base = record.now.is_none().then_some(empty);
        }
        records::put(fs, &path, record).await?;
    }
    reversal.conflicts.reverse();
    reversal.not_kept.reverse();
    Ok(reversal)
}

async fn is_idle(fs: &mut Fs, record: &Record) -> Result<bool> {
    same(&mut fs.objects, record.base.as_ref(), record.now.as_ref()).await
}

/// If a record brings back a file that was never copied, points it to where the host has that file
/// now. Returns false if the host has it no more.
fn find_referred(
    fs: &mut Fs,
    record: &mut Record,
    moved_to: &HashMap<u64, GuestPath>,
) -> Result<bool> {
    let Some(file) = record.now.as_ref().and_then(Entry::host_file).cloned() else {
        return Ok(true);
    };
    for place in moved_to.get(&file.inode).into_iter().chain([&file.path]) {
        let found = reference::host_reference(fs, place)?;
        if found.as_ref().and_then(Entry::host_file).is_some_and(|found| found.is(&file)) {
            record.now = found;
            return Ok(true);
        }
    }
    Ok(false)
}

/// Bases a file's record on what the host has now. Returns false if that overrides an edit.
/// Directories are left to the plan, which knows what is in them.
async fn merge_with_host(fs: &mut Fs, path: &GuestPath, record: &mut Record) -> Result<bool> {
    if record.dirs() != (false, false) || records::host_has(fs, path, record.base.as_ref()).await? {
        return Ok(true);
    }
    let host = reference::host_entry_to_merge(fs, path).await?;
    if host.as_ref().is_some_and(Entry::is_dir) {
        return Ok(true);
    }
    let merged =
        merge(&mut fs.objects, record.base.as_ref(), record.now.as_ref(), host.as_ref()).await?;
    record.base = host;
    let Some(merged) = merged else { return Ok(false) };
    record.now = merged;
    Ok(true)
}

/// Drops the record of a path where the host already has what is wanted. The path keeps a record if
/// there are records beneath it.
async fn leave_to_host(fs: &mut Fs, path: &GuestPath, now: Option<Entry>) -> Result<()> {
    if !fs.head.table.has_children(&mut fs.objects, path).await? {
        return records::forget(fs, path).await;
    }
    let base = now.clone().filter(Entry::is_dir).or(Some(Entry::DIR));
    records::put(fs, path, Record { base, now }).await
}
