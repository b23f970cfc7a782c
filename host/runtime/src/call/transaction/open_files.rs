//! The open files of all of a call's processes, over a filesystem that knows only paths.
//!
//! An open file is a path that follows renames. A file that is removed while it is open lives on as
//! a copy in `/tmp`, until it is closed. A directory that is removed gets a path that does not exist, so
//! that it is not taken for a later one of the same name.

use std::{
    collections::BTreeSet,
    mem, ptr,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use toolcell_sandbox::{Fs, OpenFileId, Result};

/// Nothing can be made in `/dev`, so this never exists.
const REMOVED_DIRECTORY: &str = "/dev/removed";

/// One opening of a file or a directory.
pub(crate) struct Open {
    /// It has no symlinks.
    path: Mutex<Arc<str>>,
    /// `None` for what the host has opened by itself, such as WASI's preopened directory.
    pub(crate) id: Option<OpenFileId>,
    pub(crate) is_dir: bool,
}

impl Open {
    pub(crate) fn path(&self) -> Arc<str> {
        Arc::clone(&self.path.lock())
    }

    pub(super) fn is_same_file(&self, other: &Self) -> bool {
        ptr::eq(self, other) || self.path() == other.path()
    }
}

/// Where each open file was at some moment.
pub(super) struct Locations(Vec<(Weak<Open>, Arc<str>)>);

impl Locations {
    /// Undoes the effect of the renames and removals since that moment.
    pub(super) fn restore(self) {
        for (open, path) in self.0 {
            if let Some(open) = open.upgrade() {
                *open.path.lock() = path;
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct OpenFiles {
    open: Mutex<Vec<Weak<Open>>>,
    copies: Mutex<Vec<Arc<str>>>,
    /// These are remembered, since a rollback may bring them back.
    removed_copies: Mutex<Vec<Arc<str>>>,
}

impl OpenFiles {
    pub(crate) fn add(&self, path: &str, id: Option<OpenFileId>, is_dir: bool) -> Arc<Open> {
        let added = Arc::new(Open { path: Mutex::new(path.into()), id, is_dir });
        let mut open = self.open.lock();
        open.retain(|other| other.strong_count() > 0);
        open.push(Arc::downgrade(&added));
        added
    }

    /// As [`Fs::mv`]. What is open at and beneath `from` goes along.
    pub(crate) async fn rename(&self, fs: &mut Fs, from: &str, to: &str) -> Result<()> {
        let (Some(source), Some(target)) =
            (self.name_of(fs, from).await, self.name_of(fs, to).await)
        else {
            return fs.mv(from, to).await;
        };
        let replaced =
            if source == target { Vec::new() } else { self.copy_open(fs, &target).await? };
        fs.mv(from, to).await?;
        self.redirect(replaced);
        for open in self.all() {
            let mut path = open.path.lock();
            if let Some(rest) = below(&path, &source) {
                *path = [&target, rest].concat().into();
            }
        }
        Ok(())
    }

    /// As [`Fs::rm`]. The descriptors of what it removes go on working, as those of temporary files must.
    pub(crate) async fn remove(
        &self,
        fs: &mut Fs,
        path: &str,
        recursive: bool,
        force: bool,
    ) -> Result<()> {
        let Some(name) = self.name_of(fs, path).await else {
            return fs.rm(path, recursive, force).await;
        };
        let copies = self.copy_open(fs, &name).await?;
        fs.rm(path, recursive, force).await?;
        self.redirect(copies);
        for dir in self.all().iter().filter(|open| open.id.is_some() && open.is_dir) {
            let mut path = dir.path.lock();
            if below(&path, &name).is_some() {
                *path = REMOVED_DIRECTORY.into();
            }
        }
        Ok(())
    }

    pub(super) fn locations(&self) -> Locations {
        Locations(self.all().iter().map(|open| (Arc::downgrade(open), open.path())).collect())
    }

    /// Returns the paths of all copies, which must be removed before the commit.
    pub(super) fn take_copies(&self) -> Vec<Arc<str>> {
        let mut copies = mem::take(&mut *self.copies.lock());
        copies.append(&mut self.removed_copies.lock());
        copies
    }

    /// `path` with the symlinks before its last name followed. `None` if it can't lead to anything
    /// that is open.
    async fn name_of(&self, fs: &mut Fs, path: &str) -> Option<String> {
        if self.open.lock().is_empty() {
            return None;
        }
        let path = path.trim_end_matches('/');
        let (dir, name) = path.rsplit_once('/').unwrap_or((".", path));
        let dir = fs.resolve(&format!("{dir}/")).await.ok()?;
        Some([dir.trim_end_matches('/'), "/", name].concat())
    }

    /// Copies the files that are open at and beneath `top`. Returns the path of each, and its copy's.
    async fn copy_open(&self, fs: &mut Fs, top: &str) -> Result<Vec<(Arc<str>, Arc<str>)>> {
        let files = self.all().into_iter().filter(|open| open.id.is_some() && !open.is_dir);
        let paths: BTreeSet<_> =
            files.map(|open| open.path()).filter(|path| below(path, top).is_some()).collect();
        let mut copies = Vec::new();
        for path in paths {
            self.remove_closed_copies(fs).await?;
            let copy: Arc<str> = format!("/tmp/.unlinked-{:016x}", rand::random::<u64>()).into();
            fs.cp(&path, &copy, false).await?;
            self.copies.lock().push(Arc::clone(&copy));
            copies.push((path, copy));
        }
        Ok(copies)
    }

    pub(super) fn has_closed_copies(&self) -> bool {
        self.copies.lock().iter().any(|copy| Arc::strong_count(copy) == 1)
    }

    /// Closing a file can't wait for a turn, so its copy goes when a process ends, or when the next
    /// copy is made.
    pub(super) async fn remove_closed_copies(&self, fs: &mut Fs) -> Result<()> {
        let is_closed = |copy: &mut Arc<str>| Arc::strong_count(copy) == 1;
        let closed: Vec<_> = self.copies.lock().extract_if(.., is_closed).collect();
        self.removed_copies.lock().extend(closed.iter().cloned());
        for copy in closed {
            fs.rm(&copy, false, true).await?;
        }
        Ok(())
    }

    fn redirect(&self, copies: Vec<(Arc<str>, Arc<str>)>) {
        for (path, copy) in copies {
            for open in self.all().iter().filter(|open| open.path() == path) {
                *open.path.lock() = Arc::clone(&copy);
            }
        }
    }

    fn all(&self) -> Vec<Arc<Open>> {
        self.open.lock().iter().filter_map(Weak::upgrade).collect()
    }
}

/// What follows `top` in `path`, with its slash, if `path` is `top` or lies beneath it.
fn below<'a>(path: &'a str, top: &str) -> Option<&'a str> {
    path.strip_prefix(top).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}
