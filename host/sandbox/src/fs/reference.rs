//! Referring to the host's files instead of copying them, so that the cost of removing or moving a
//! large tree depends on its number of files and not on their size.

use std::io;

use cap_std::fs::MetadataExt;

use super::{
    Fs, Node,
    host_dir::host_error,
    read::{self, Source},
    records,
};
use crate::{
    Error, Result,
    metadata::FileType,
    path::GuestPath,
    tree::{Body, Entry, HostFile, MAX_TEXT, Record},
};

/// A call that removes or moves files copies the first of them, up to one part in this many of the
/// quota (1 MiB by default). Unlike a reference, a copy outlasts whatever the user does to the
/// original.
const COPIED_SHARE: u64 = 4096;

/// The setgid and sticky bits, which a moved directory keeps.
pub(crate) const DIRECTORY_BITS: u32 = 0o3000;

/// All that `lstat` says about a path of the mounted directory.
pub(crate) fn host_details(fs: &mut Fs, path: &GuestPath) -> Result<Option<cap_std::fs::Metadata>> {
    let Some(relative) = fs.on_host(path) else { return Ok(None) };
    match fs.host()?.entry(relative).and_then(|(dir, name)| dir.symlink_metadata(name)) {
        Ok(details) => Ok(Some(details)),
        Err(_) if records::host_stat(fs, path)?.is_none() => Ok(None),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(host_error(path)(error)),
    }
}

/// A reference to the regular file that the host has at `path`, if it has one.
pub(crate) fn host_reference(fs: &mut Fs, path: &GuestPath) -> Result<Option<Entry>> {
    let details = host_details(fs, path)?.filter(cap_std::fs::Metadata::is_file);
    Ok(details.map(|details| reference(path, &details)))
}

/// Like [`host_entry`], but a file that is too large to merge is only referred to.
pub(crate) async fn host_entry_to_merge(fs: &mut Fs, path: &GuestPath) -> Result<Option<Entry>> {
    match records::host_stat(fs, path)? {
        Some(meta) if meta.size > MAX_TEXT && meta.file_type == FileType::File => {
            host_reference(fs, path)
        }
        Some(_) => records::host_entry(fs, path).await,
        None => Ok(None),
    }
}

/// The record to change at a path that is about to be removed or moved.
pub(super) async fn to_remove(fs: &mut Fs, path: &GuestPath) -> Result<Record> {
    let mut record = match records::get(fs, path).await? {
        Some(record) => record,
        None => {
            let base = host_entry_to_remove(fs, path).await?;
            Record { now: base.clone(), base }
        }
    };
    if record.dirs() == (true, true)
        && let Some(details) = host_details(fs, path)?
    {
        for dir in record.base.iter_mut().chain(&mut record.now) {
            dir.mode |= details.mode() & DIRECTORY_BITS;
        }
    }
    Ok(record)
}

async fn host_entry_to_remove(fs: &mut Fs, path: &GuestPath) -> Result<Option<Entry>> {
    fs.objects.budget.step(0).await;
    if let Some(details) = host_details(fs, path)?.filter(cap_std::fs::Metadata::is_file) {
        let copied = fs.copied_to_remove.saturating_add(details.len());
        let fits = copied <= fs.limits().sandbox_size / COPIED_SHARE
            && records::check_room(fs, copied, 0).is_ok();
        if !fits || !is_like_its_copy(&details) {
            return Ok(Some(reference(path, &details)));
        }
        fs.copied_to_remove = copied;
    }
    records::host_entry(fs, path).await
}

/// Where the host has the file that the entry at `path` refers to. That is where it was moved
/// from, unless the host has made the same move since.
pub(crate) fn follow_reference(
    fs: &mut Fs,
    path: &GuestPath,
    file: &HostFile,
) -> Result<Option<Entry>> {
    match host_reference(fs, path)? {
        Some(here) if here.host_file().is_some_and(|here| here.inode == file.inode) => {
            Ok(Some(here))
        }
        _ => host_reference(fs, &file.path),
    }
}

/// Opens the regular file that is `node`.
pub(crate) fn open_node(fs: &mut Fs, path: &GuestPath, node: &Node) -> Result<Source> {
    match node.own.as_ref().map(|entry| &entry.body) {
        Some(Body::File(content)) => Ok(Source::Own(content.clone())),
        Some(Body::OnHost(file)) => open_reference(fs, path, file),
        _ => read::open_on_host(fs, path.clone()),
    }
}

fn open_reference(fs: &mut Fs, path: &GuestPath, file: &HostFile) -> Result<Source> {
    let found = follow_reference(fs, path, file)?;
    let Some(found) = found.as_ref().and_then(Entry::host_file) else {
        return Err(Error::Invalid(format!(
            "`{path}` was moved from `{}`, which has since been removed on the host; remove it too, or write it anew",
            file.path
        )));
    };
    read::open_on_host(fs, found.path.clone())
}

/// The most bytes of referred files that are copied for the history, or for one file's patch.
pub(crate) fn copy_limit(fs: &Fs) -> u64 {
    let limits = fs.limits();
    limits.history_copy.min(limits.sandbox_size.saturating_sub(fs.head.usage.bytes))
}

/// The entry at `path` with its bytes in the sandbox, in place of a reference.
pub(crate) async fn copy_in(fs: &mut Fs, path: &GuestPath, entry: Entry) -> Result<Entry> {
    let Body::OnHost(file) = &entry.body else { return Ok(entry) };
    let source = open_reference(fs, path, file)?;
    Ok(Entry { body: Body::File(read::import(fs, source).await?), ..entry })
}

/// Like [`copy_in`], for a version that must be exact, such as a base. The entry stays a reference
/// if the host's file has changed or gone, or has more than `most` bytes.
pub(crate) async fn copy_in_if_unchanged(
    fs: &mut Fs,
    path: &GuestPath,
    entry: Entry,
    most: u64,
) -> Result<Entry> {
    let Some(file) = entry.host_file().filter(|file| file.size <= most) else {
        return Ok(entry);
    };
    let found = follow_reference(fs, path, file)?;
    if found.as_ref().and_then(Entry::host_file).is_some_and(|found| found.is(file)) {
        return copy_in(fs, path, entry).await;
    }
    Ok(entry)
}

fn reference(path: &GuestPath, details: &cap_std::fs::Metadata) -> Entry {
    let mtime = details.mtime().saturating_mul(1_000_000_000).saturating_add(details.mtime_nsec());
    let file = HostFile { path: path.clone(), inode: details.ino(), size: details.len(), mtime };
    Entry { mode: details.mode() & 0o777, mtime, body: Body::OnHost(file) }
}

/// Returns false for a file that has something which a copy would lack: hard links, setgid, or
/// another owner.
fn is_like_its_copy(details: &cap_std::fs::Metadata) -> bool {
    details.nlink() == 1
        && details.mode() & 0o7000 == 0
        && details.uid() == rustix::process::geteuid().as_raw()
        && details.gid() == rustix::process::getegid().as_raw()
}
