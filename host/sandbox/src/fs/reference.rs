//! Referring to the host's files instead of copying them, so that removing or moving a large tree
//! costs its names and not its bytes.

use std::io;

use cap_std::fs::MetadataExt;

use super::{FileType, Fs, Node, Source, host_error};
use crate::{
    Error, Result,
    diff::MAX_TEXT,
    path::GuestPath,
    tree::{Body, Entry, HostFile, Record},
};

/// A call that removes or moves files copies the first of them, up to this share of the quota
/// (1 MiB by default). A copy outlasts whatever the user does to the original.
const COPIED_SHARE: u64 = 4096;

/// The setgid and sticky bits, which a moved directory keeps.
pub(crate) const DIRECTORY_BITS: u32 = 0o3000;

impl Fs {
    /// All that `lstat` says about a path of the mounted directory.
    pub(crate) fn host_details(
        &mut self,
        path: &GuestPath,
    ) -> Result<Option<cap_std::fs::Metadata>> {
        let Some(relative) = self.on_host(path) else { return Ok(None) };
        match self.host()?.entry(relative).and_then(|(dir, name)| dir.symlink_metadata(name)) {
            Ok(details) => Ok(Some(details)),
            Err(_) if self.host_stat(path)?.is_none() => Ok(None),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(host_error(path)(error)),
        }
    }

    /// A reference to the regular file that the host has at `path`, if it has one.
    pub(crate) fn host_reference(&mut self, path: &GuestPath) -> Result<Option<Entry>> {
        let details = self.host_details(path)?.filter(cap_std::fs::Metadata::is_file);
        Ok(details.map(|details| reference(path, &details)))
    }

    /// As [`Self::host_entry`], but a file that is too large to merge is only referred to.
    pub(crate) async fn host_entry_to_merge(&mut self, path: &GuestPath) -> Result<Option<Entry>> {
        match self.host_stat(path)? {
            Some(meta) if meta.size > MAX_TEXT && meta.file_type == FileType::File => {
                self.host_reference(path)
            }
            Some(_) => self.host_entry(path).await,
            None => Ok(None),
        }
    }

    /// The record to change at a path that is about to be removed or moved.
    pub(super) async fn draft_to_remove(&mut self, path: &GuestPath) -> Result<Record> {
        let mut record = match self.record(path).await? {
            Some(record) => record,
            None => {
                let base = self.host_entry_to_remove(path).await?;
                Record { now: base.clone(), base }
            }
        };
        if record.dirs() == (true, true)
            && let Some(details) = self.host_details(path)?
        {
            for dir in record.base.iter_mut().chain(&mut record.now) {
                dir.mode |= details.mode() & DIRECTORY_BITS;
            }
        }
        Ok(record)
    }

    async fn host_entry_to_remove(&mut self, path: &GuestPath) -> Result<Option<Entry>> {
        self.objects.pace.step(0).await;
        if let Some(details) = self.host_details(path)?.filter(cap_std::fs::Metadata::is_file) {
            let copied = self.copied_to_remove.saturating_add(details.len());
            let fits = copied <= self.limits().sandbox_size / COPIED_SHARE
                && self.check_room(copied, 0).is_ok();
            if !fits || !is_like_its_copy(&details) {
                return Ok(Some(reference(path, &details)));
            }
            self.copied_to_remove = copied;
        }
        self.host_entry(path).await
    }

    /// Where the host has the file that the entry at `path` refers to. That is where it was moved
    /// from, unless the host has made the same move since.
    pub(crate) fn follow_reference(
        &mut self,
        path: &GuestPath,
        file: &HostFile,
    ) -> Result<Option<Entry>> {
        match self.host_reference(path)? {
            Some(here) if here.host_file().is_some_and(|here| here.inode == file.inode) => {
                Ok(Some(here))
            }
            _ => self.host_reference(&file.path),
        }
    }

    /// Opens the regular file that is `node`.
    pub(crate) fn open_node(&mut self, path: &GuestPath, node: &Node) -> Result<Source> {
        match node.own.as_ref().map(|entry| &entry.body) {
            Some(Body::File(content)) => Ok(Source::Own(content.clone())),
            Some(Body::OnHost(file)) => self.open_reference(path, file),
            _ => self.open_on_host(path.clone()),
        }
    }

    fn open_reference(&mut self, path: &GuestPath, file: &HostFile) -> Result<Source> {
        let found = self.follow_reference(path, file)?;
        let Some(found) = found.as_ref().and_then(Entry::host_file) else {
            return Err(Error::Invalid(format!(
                "`{path}` was moved from `{}`, which has since been removed on the host; remove it too, or write it anew",
                file.path
            )));
        };
        self.open_on_host(found.path.clone())
    }

    /// The most bytes of referred files that are copied for the history, or for one file's patch.
    pub(crate) fn copy_limit(&self) -> u64 {
        let limits = self.limits();
        limits.history_copy.min(limits.sandbox_size.saturating_sub(self.head.usage.bytes))
    }

    /// The entry at `path` with its bytes in the sandbox, in place of a reference.
    pub(crate) async fn copy_in(&mut self, path: &GuestPath, entry: Entry) -> Result<Entry> {
        let Body::OnHost(file) = &entry.body else { return Ok(entry) };
        let source = self.open_reference(path, file)?;
        Ok(Entry { body: Body::File(self.import(source).await?), ..entry })
    }

    /// The same for a version that must be exact, such as a base. It stays a reference if the host's
    /// file has changed or gone, or has more than `most` bytes.
    pub(crate) async fn copy_in_if_unchanged(
        &mut self,
        path: &GuestPath,
        entry: Entry,
        most: u64,
    ) -> Result<Entry> {
        let Some(file) = entry.host_file().filter(|file| file.size <= most) else {
            return Ok(entry);
        };
        let found = self.follow_reference(path, file)?;
        if found.as_ref().and_then(Entry::host_file).is_some_and(|found| found.is(file)) {
            return self.copy_in(path, entry).await;
        }
        Ok(entry)
    }
}

fn reference(path: &GuestPath, details: &cap_std::fs::Metadata) -> Entry {
    let mtime = details.mtime().saturating_mul(1_000_000_000).saturating_add(details.mtime_nsec());
    let file = HostFile { path: path.clone(), inode: details.ino(), size: details.len(), mtime };
    Entry { mode: details.mode() & 0o777, mtime, body: Body::OnHost(file) }
}

/// False for a file with more to it than a copy would have: links, setgid, or another owner.
fn is_like_its_copy(details: &cap_std::fs::Metadata) -> bool {
    details.nlink() == 1
        && details.mode() & 0o7000 == 0
        && details.uid() == rustix::process::geteuid().as_raw()
        && details.gid() == rustix::process::getegid().as_raw()
}
