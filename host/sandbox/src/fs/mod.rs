//! The filesystem that one transaction sees: the sandbox's own records over a directory of the
//! host.
//!
//! [`Fs`] holds the state, and each of its operations is a function in one of the modules here. An
//! operation first turns the guest's text into a [`GuestPath`] without symlinks ([`resolve`]), then
//! [`checks`] that it may use that path, and only then reads it or changes its [`records`].

pub(crate) mod checks;
mod confine;
mod filter;
mod handle;
mod host_dir;
pub(crate) mod notes;
pub(crate) mod read;
mod read_set;
mod readonly_mounts;
pub(crate) mod records;
pub(crate) mod reference;
pub(crate) mod resolve;
mod subtree;
mod system_dirs;
pub(crate) mod walk;
mod write;

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use futures_util::future::BoxFuture;

pub use self::{
    confine::PathRules, filter::MountRules, handle::OpenFileId, readonly_mounts::ReadOnlyMounts,
    walk::Walker,
};
pub(crate) use self::{
    filter::PathFilter,
    host_dir::{HostDir, Mounted, host_error},
    read::{BLOCK, Source},
    read_set::ReadSet,
    reference::DIRECTORY_BITS,
};
use crate::{
    Error, Result,
    metadata::{DirEntry, FileType, Metadata, Range},
    mount::MountMode,
    path::GuestPath,
    seen::Accesses,
    settings::Limits,
    spill::Spills,
    tree::{Entry, Head, Objects},
};

/// Something that exists at a path.
#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) meta: Metadata,
    /// The sandbox's own entry. It is `None` if the thing is the host's.
    pub(crate) own: Option<Entry>,
}

impl Node {
    pub(crate) fn is_dir(&self) -> bool {
        self.meta.file_type == FileType::Directory
    }
}

impl From<Entry> for Node {
    fn from(entry: Entry) -> Self {
        Self { meta: entry.metadata(), own: Some(entry) }
    }
}

/// A transaction's files.
///
/// Most methods are the function of the same name in wit/fs.wit, which has their full contract. A
/// method that fails has changed nothing, unless its error must end the transaction.
pub struct Fs {
    pub(crate) objects: Objects,
    pub(crate) head: Head,
    pub(crate) mounted: Option<Arc<Mounted>>,
    /// It is opened on first use and closed with the transaction, so an idle sandbox holds no
    /// handle.
    host: Option<HostDir>,
    readonly: Arc<ReadOnlyMounts>,
    /// The names in `/usr/bin`, in order. Without them, there are no system directories.
    programs: Option<Arc<[String]>>,
    /// The read-only mount that was used last.
    open_readonly: Option<(Arc<Mounted>, HostDir)>,
    pub(crate) open_file: Option<(OpenFileId, Option<GuestPath>, Source)>,
    openings: u64,
    spills: Spills,
    pub(crate) writable: bool,
    /// It is set while an optimistic transaction does not have the write lock.
    pub(crate) read_set: Option<Box<ReadSet>>,
    pub(crate) changed_workspace: bool,
    /// The held files that were read, each with whether the host's copy has changed.
    pub(crate) held_reads: BTreeMap<GuestPath, bool>,
    /// What the call has read and written. It is set for a client's call on a mounted directory.
    pub(crate) accesses: Option<Box<Accesses>>,
    /// The bytes of the host's files that were copied because they were removed or moved.
    copied_to_remove: u64,
    confinement: Option<Box<confine::Confinement>>,
    /// While the transaction is traced, the paths that it has come across, each with whether it was
    /// used or only listed.
    pub(crate) touched: Option<BTreeMap<GuestPath, bool>>,
}

impl Fs {
    pub(crate) fn new(
        spills: Spills,
        mounted: Option<Arc<Mounted>>,
        head: Head,
        writable: bool,
    ) -> Self {
        let objects = Objects::new(Arc::clone(spills.storage.objects()));
        Self {
            objects,
            head,
            mounted,
            host: None,
            readonly: Arc::default(),
            programs: None,
            open_readonly: None,
            open_file: None,
            openings: 0,
            spills,
            writable,
            read_set: None,
            changed_workspace: false,
            held_reads: BTreeMap::new(),
            accesses: None,
            copied_to_remove: 0,
            confinement: None,
            touched: None,
        }
    }

    /// Reads `len` bytes from `offset`. It returns `None` and reads nothing if that would be more
    /// than `most` bytes.
    pub fn read<'a>(
        &'a mut self,
        path: &'a str,
        offset: u64,
        len: u64,
        most: u64,
    ) -> BoxFuture<'a, Result<Option<Range>>> {
        Box::pin(read::read(self, path, offset, len, most))
    }

    /// Describes what `path` leads to.
    pub fn stat<'a>(&'a mut self, path: &'a str) -> BoxFuture<'a, Result<Metadata>> {
        Box::pin(read::stat(self, path))
    }

    /// Describes `path` itself.
    pub fn lstat<'a>(&'a mut self, path: &'a str) -> BoxFuture<'a, Result<Metadata>> {
        Box::pin(read::lstat(self, path))
    }

    /// Whether `path` leads to something that is not hidden.
    pub fn exists<'a>(&'a mut self, path: &'a str) -> BoxFuture<'a, Result<bool>> {
        Box::pin(read::exists(self, path))
    }

    /// A symlink's target.
    pub fn readlink<'a>(&'a mut self, path: &'a str) -> BoxFuture<'a, Result<String>> {
        Box::pin(read::readlink(self, path))
    }

    /// Names the held files that this transaction has read and the user has changed on the host.
    pub fn stale_reads(&self) -> Option<String> {
        read::stale_reads(self)
    }

    /// Opens a file or directory. Returns its id, its path without symlinks, and its metadata.
    pub fn open_path<'a>(
        &'a mut self,
        text: &'a str,
    ) -> BoxFuture<'a, Result<(OpenFileId, String, Metadata)>> {
        Box::pin(handle::open_path(self, text))
    }

    /// Describes what was opened, and is now at `path`.
    pub fn stat_opened<'a>(
        &'a mut self,
        opening: OpenFileId,
        path: &'a str,
    ) -> BoxFuture<'a, Result<Metadata>> {
        Box::pin(handle::stat_opened(self, opening, path))
    }

    /// Reads up to `len` bytes of what was opened, and is now at `path`.
    pub fn read_opened<'a>(
        &'a mut self,
        opening: OpenFileId,
        path: &'a str,
        offset: u64,
        len: u64,
    ) -> BoxFuture<'a, Result<Vec<u8>>> {
        Box::pin(handle::read_opened(self, opening, path, offset, len))
    }

    /// Lists a directory.
    pub fn readdir<'a>(&'a mut self, path: &'a str) -> BoxFuture<'a, Result<Vec<DirEntry>>> {
        Box::pin(walk::readdir(self, path))
    }

    /// Starts a walk of at most `depth` levels.
    pub fn walk<'a>(&'a mut self, path: &'a str, depth: usize) -> BoxFuture<'a, Result<Walker>> {
        Box::pin(walk::walk(self, path, depth))
    }

    /// Up to `limit` further entries of a walk.
    pub fn walk_on<'a>(
        &'a mut self,
        walker: &'a mut Walker,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<DirEntry>>> {
        Box::pin(walk::walk_on(self, walker, limit))
    }

    /// Creates a file, or replaces its content.
    pub fn write<'a>(&'a mut self, path: &'a str, bytes: Bytes) -> BoxFuture<'a, Result<()>> {
        Box::pin(write::write(self, path, bytes))
    }

    /// Like [`Self::write`], but it first makes the directories above the file.
    pub fn write_with_parents<'a>(
        &'a mut self,
        path: &'a str,
        bytes: Bytes,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(write::write_with_parents(self, path, bytes))
    }

    /// Overwrites a file from `offset`, or without one appends to it.
    pub fn write_at<'a>(
        &'a mut self,
        path: &'a str,
        offset: Option<u64>,
        bytes: Bytes,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(write::write_at(self, path, offset, bytes))
    }

    /// Like [`Self::write_at`], for a file that is open for writing. Its mode no longer matters.
    pub fn write_opened<'a>(
        &'a mut self,
        path: &'a str,
        offset: Option<u64>,
        bytes: Bytes,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(write::write_opened(self, path, offset, bytes))
    }

    /// Cuts a file to `size`, or extends it with zeros.
    pub fn truncate<'a>(&'a mut self, path: &'a str, size: u64) -> BoxFuture<'a, Result<()>> {
        Box::pin(write::truncate(self, path, size))
    }

    /// Makes a directory.
    pub fn mkdir<'a>(&'a mut self, path: &'a str, recursive: bool) -> BoxFuture<'a, Result<()>> {
        Box::pin(write::mkdir(self, path, recursive))
    }

    /// Makes `path` a symlink to `target`.
    pub fn symlink<'a>(&'a mut self, target: &'a str, path: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(write::symlink(self, target, path))
    }

    /// Sets the permission bits.
    pub fn chmod<'a>(&'a mut self, path: &'a str, mode: u32) -> BoxFuture<'a, Result<()>> {
        Box::pin(write::chmod(self, path, mode))
    }

    /// Sets the modification time.
    pub fn set_mtime<'a>(&'a mut self, path: &'a str, mtime: i64) -> BoxFuture<'a, Result<()>> {
        Box::pin(write::set_mtime(self, path, mtime))
    }

    /// Fails if a write to the file would fail.
    pub fn check_file_writable<'a>(&'a mut self, path: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(write::check_file_writable(self, path))
    }

    /// Removes a path.
    pub fn rm<'a>(
        &'a mut self,
        path: &'a str,
        recursive: bool,
        force: bool,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(subtree::rm(self, path, recursive, force))
    }

    /// Renames a path.
    pub fn mv<'a>(&'a mut self, from: &'a str, to: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(subtree::mv(self, from, to))
    }

    /// Copies a file or a tree.
    pub fn cp<'a>(
        &'a mut self,
        from: &'a str,
        to: &'a str,
        recursive: bool,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(subtree::cp(self, from, to, recursive))
    }

    /// The absolute path that `path` leads to.
    pub fn resolve<'a>(&'a mut self, path: &'a str) -> BoxFuture<'a, Result<String>> {
        Box::pin(resolve::resolve(self, path))
    }

    /// What follows the mounted directory's host path in `text`.
    pub fn dealias<'a>(&self, text: &'a str) -> Option<&'a str> {
        resolve::dealias(self, text)
    }

    /// Confines the next operations to these rules, or with `None` lifts the confinement.
    pub fn confine(&mut self, rules: Option<&Arc<PathRules>>) {
        confine::confine(self, rules)
    }

    /// Shows these read-only mounts beside `/workspace` and `/tmp`.
    pub fn show(&mut self, readonly: Arc<ReadOnlyMounts>) {
        readonly_mounts::show(self, readonly)
    }

    /// Shows `/dev`, and `/usr/bin` with these names, which must be in order. `None` hides both.
    pub fn show_system(&mut self, programs: Option<&Arc<[String]>>) {
        self.programs = programs.cloned();
    }

    /// Fails if the storage has been unavailable during this transaction. It is for code that skips
    /// the files that it can't read.
    pub fn check_reached(&self) -> Result<()> {
        self.objects.outage.clone().map_or(Ok(()), |why| Err(Error::Unavailable(why)))
    }

    /// The tenant's spills, which are outside the transaction.
    pub fn spills(&mut self) -> &mut Spills {
        &mut self.spills
    }

    pub(crate) fn limits(&self) -> &Limits {
        self.objects.limits()
    }

    pub(crate) fn mount_mode(&self) -> Option<MountMode> {
        self.mounted.as_ref().map(|mounted| mounted.mount.mode)
    }

    /// Whether changes are held that must be written to a `:rw` directory.
    pub(crate) fn has_unapplied(&self) -> bool {
        self.mount_mode() == Some(MountMode::ReadWrite) && self.head.usage.held > 0
    }

    /// Where `path` lies in the host's directory, if it does.
    pub(crate) fn on_host<'a>(&self, path: &'a GuestPath) -> Option<&'a str> {
        self.mounted.as_ref().and(path.in_workspace())
    }

    /// Drops the handles on the host's directories, which may have been renamed or replaced.
    pub(crate) fn close_host(&mut self) {
        self.host = None;
    }

    pub(crate) fn host(&mut self) -> Result<&mut HostDir> {
        match (&mut self.host, &self.mounted) {
            (Some(host), _) => Ok(host),
            (none, Some(mounted)) => Ok(none.insert(mounted.open()?)),
            (_, None) => Err(Error::Invalid("the sandbox has no mounted directory".into())),
        }
    }
}
