//! Keeping the records: what the host had, the directories above, and the quota.

use super::{
    Fs,
    host_dir::host_error,
    notes,
    read::{self, Source, special},
    readonly_mounts, reference,
};
use crate::{
    Error, Result,
    error::Exceeded,
    metadata::{FileType, Metadata},
    path::GuestPath,
    tree::{Body, Entry, MAX_TEXT, Record},
};

pub(crate) async fn get(fs: &mut Fs, path: &GuestPath) -> Result<Option<Record>> {
    fs.head.table.get(&mut fs.objects, path).await
}

/// The record to change at `path`: the existing one, or a new one with what the host has.
pub(crate) async fn to_change(fs: &mut Fs, path: &GuestPath) -> Result<Record> {
    let Some(mut record) = get(fs, path).await? else {
        let base = host_entry(fs, path).await?;
        return Ok(Record { now: base.clone(), base });
    };
    if let Some(now) = record.now.take() {
        record.now = Some(reference::copy_in(fs, path, now).await?);
    }
    Ok(record)
}

/// Like [`to_change`], for a change that keeps none of the file's bytes. Those are copied only
/// if they may be needed for a merge.
pub(crate) async fn to_replace(fs: &mut Fs, path: &GuestPath) -> Result<Record> {
    let Some(mut record) = get(fs, path).await? else {
        let base = reference::host_entry_to_merge(fs, path).await?;
        return Ok(Record { now: base.clone(), base });
    };
    if let Some(base) = record.base.take() {
        record.base = Some(reference::copy_in_if_unchanged(fs, path, base, MAX_TEXT).await?);
    }
    Ok(record)
}

pub(crate) fn host_stat(fs: &mut Fs, path: &GuestPath) -> Result<Option<Metadata>> {
    let Some((host, relative)) = readonly_mounts::host_at(fs, path)? else { return Ok(None) };
    host.stat(relative).map_err(host_error(path))
}

/// A copy of what the host has at `path`.
pub(crate) async fn host_entry(fs: &mut Fs, path: &GuestPath) -> Result<Option<Entry>> {
    fs.objects.budget.step(0).await;
    let Some(meta) = host_stat(fs, path)? else { return Ok(None) };
    let body = match meta.file_type {
        FileType::Directory => Body::Dir,
        FileType::Symlink => Body::Symlink(host_target(fs, path)?.into()),
        FileType::File => {
            let source = read::open_on_host(fs, path.clone())?;
            Body::File(read::import(fs, source).await?)
        }
        FileType::Other => return Err(special(path)),
    };
    Ok(Some(Entry { mode: meta.mode, mtime: meta.mtime, body }))
}

pub(super) fn host_target(fs: &mut Fs, path: &GuestPath) -> Result<String> {
    let (host, relative) =
        readonly_mounts::host_at(fs, path)?.ok_or_else(|| Error::NotFound(path.to_string()))?;
    host.read_link(relative).map_err(host_error(path))
}

/// Whether the host has `entry` at `path`. Times don't count, nor does a directory's mode.
pub(crate) async fn host_has(fs: &mut Fs, path: &GuestPath, entry: Option<&Entry>) -> Result<bool> {
    fs.objects.budget.step(0).await;
    let (meta, entry) = match (host_stat(fs, path)?, entry) {
        (Some(meta), Some(entry)) => (meta, entry),
        (meta, entry) => return Ok(meta.is_none() && entry.is_none()),
    };
    Ok(match (&entry.body, meta.file_type) {
        (Body::Dir, FileType::Directory) => true,
        (Body::Symlink(target), FileType::Symlink) => host_target(fs, path)? == **target,
        (Body::OnHost(file), FileType::File) => {
            reference::host_reference(fs, path)?.is_some_and(|found| {
                found.mode == entry.mode && found.host_file().is_some_and(|found| found.is(file))
            })
        }
        (Body::File(content), FileType::File)
            if (meta.size, meta.mode) == (content.size(), entry.mode) =>
        {
            let on_host = read::open_on_host(fs, path.clone())?;
            on_host.size() == content.size()
                && read::starts_with(fs, &on_host, &Source::Own(content.clone())).await?
        }
        _ => false,
    })
}

/// Whether somebody else has made the change that a record holds on the host.
pub(crate) async fn host_has_caught_up(
    fs: &mut Fs,
    path: &GuestPath,
    record: &Record,
) -> Result<bool> {
    if record.base == record.now {
        return Ok(false);
    }
    let found = host_stat(fs, path)?;
    if let Some(dir) = record.now.as_ref().filter(|now| now.is_dir()) {
        let is_new =
            record.base.as_ref().is_none_or(|base| !base.is_dir() || base.mode != dir.mode);
        return Ok(is_new
            && found.is_some_and(|found| {
                (found.file_type, found.mode) == (FileType::Directory, dir.permissions())
            }));
    }
    Ok(found != record.base.as_ref().map(Entry::metadata)
        && host_has(fs, path, record.now.as_ref()).await?
        && !host_has(fs, path, record.base.as_ref()).await?)
}

/// Stores a changed record.
pub(crate) async fn put(fs: &mut Fs, path: &GuestPath, mut record: Record) -> Result<()> {
    notes::touch(fs, path, true);
    fs.changed_workspace |= path.in_workspace().is_some();
    let was_dir = get(fs, path).await?.and_then(|old| old.now).filter(Entry::is_dir);
    if record.base.is_none() && was_dir.is_some() && !record.now.as_ref().is_some_and(Entry::is_dir)
    {
        // The host may have gained the same directory since. Its files are hidden by records
        // of their own, which need one above them.
        if fs.head.table.has_children(&mut fs.objects, path).await? {
            record.base = was_dir;
        }
    }
    let idle = match &record.now {
        _ if record.base != record.now => false,
        Some(entry) if entry.is_dir() => !fs.head.table.has_children(&mut fs.objects, path).await?,
        Some(entry) => entry.host_file().is_some() || host_has(fs, path, Some(entry)).await?,
        None => true,
    };
    if idle {
        return forget(fs, path).await;
    }
    let mut above = path.parent();
    while !above.is_fixed() && get(fs, &above).await?.is_none() {
        let meta = host_stat(fs, &above)?.filter(|meta| meta.file_type == FileType::Directory);
        let dir = meta.map_or(Entry::DIR, |Metadata { mode, mtime, .. }| Entry {
            mode,
            mtime,
            body: Body::Dir,
        });
        replace(fs, &above, Some(Record::parent_only(dir))).await?;
        above = above.parent();
    }
    replace(fs, path, Some(record)).await
}

/// Drops a record, and those of the directories that were there only for it.
pub(crate) async fn forget(fs: &mut Fs, path: &GuestPath) -> Result<()> {
    replace(fs, path, None).await?;
    let mut above = path.parent();
    while get(fs, &above).await?.is_some_and(|record| record.is_parent_only())
        && !fs.head.table.has_children(&mut fs.objects, &above).await?
    {
        replace(fs, &above, None).await?;
        above = above.parent();
    }
    Ok(())
}

/// This is the only place where the table changes, so that the usage always matches it.
pub(crate) async fn replace(fs: &mut Fs, path: &GuestPath, new: Option<Record>) -> Result<()> {
    fs.objects.budget.step(0).await;
    fs.open_file = None;
    let on_host = fs.on_host(path).is_some();
    let weigh = |record: &Option<Record>| match record {
        Some(record) if !record.is_parent_only() => (record.size(), 1),
        _ => (0, 0),
    };
    let (old_bytes, old_entries) = weigh(&get(fs, path).await?);
    let (bytes, entries) = weigh(&new);
    check_room(fs, bytes.saturating_sub(old_bytes), u64::saturating_sub(entries, old_entries))?;
    let usage = &mut fs.head.usage;
    usage.bytes = usage.bytes.saturating_sub(old_bytes).saturating_add(bytes);
    usage.entries = usage.entries.saturating_sub(old_entries) + entries;
    if on_host {
        usage.held = usage.held.saturating_sub(old_entries) + entries;
    }
    fs.head.table.set(&mut fs.objects, path, new).await
}

/// Refuses growth past the quota. A sandbox that is over it can still shrink.
pub(crate) fn check_room(fs: &Fs, bytes: u64, entries: u64) -> Result<()> {
    let usage = &fs.head.usage;
    let limits = fs.limits();
    if bytes > limits.sandbox_size.saturating_sub(usage.bytes) {
        let exceeded =
            Exceeded::bytes("the sandbox's content", limits.sandbox_size, "limits.sandbox_size");
        return Err(Error::Quota(exceeded));
    }
    if entries > limits.sandbox_entries.saturating_sub(usage.entries) {
        let what = "the number of files in the sandbox";
        return Err(Error::Quota(Exceeded::count(
            what,
            limits.sandbox_entries,
            "limits.sandbox_entries",
        )));
    }
    Ok(())
}
