//! The open files of all of a call's processes, over a filesystem that knows only paths.
//!
//! An open file is a path that follows renames. A file that is removed while it is open lives on as
//! a copy in `/tmp`, until it is closed.

use std::{
    mem, ptr,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use toolcell_sandbox::{Fs, OpenFileId, Result};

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

    /// Renames, and takes along what is open at and beneath `from`.
    pub(crate) async fn rename(&self, fs: &mut Fs, from: &str, to: &str) -> Result<()> {
        let source = name_of(fs, from).await?;
        let target = name_of(fs, to).await?;
        let replaced = if source == target { None } else { self.copy_if_open(fs, &target).await? };
        fs.mv(from, to).await?;
        self.redirect(&target, replaced);
        for open in self.all() {
            let mut path = open.path.lock();
            if let Some(rest) = path.strip_prefix(&source)
                && (rest.is_empty() || rest.starts_with('/'))
            {
                *path = [&target, rest].concat().into();
            }
        }
        Ok(())
    }

    /// Removes a file. Its descriptors go on working, as those of temporary files must.
    pub(crate) async fn unlink(&self, fs: &mut Fs, path: &str) -> Result<()> {
        let name = name_of(fs, path).await?;
        let copy = self.copy_if_open(fs, &name).await?;
        fs.rm(path, false, false).await?;
        self.redirect(&name, copy);
        Ok(())
    }

    /// Returns the paths of all copies, which must be removed before the commit.
    pub(super) fn take_copies(&self) -> Vec<Arc<str>> {
        let mut copies = mem::take(&mut *self.copies.lock());
        copies.append(&mut self.removed_copies.lock());
        copies
    }

    async fn copy_if_open(&self, fs: &mut Fs, path: &str) -> Result<Option<Arc<str>>> {
        if self.files_at(path).is_empty() {
            return Ok(None);
        }
        // Closing a file can't wait for a turn, so this is when the copies of closed files go.
        let is_closed = |copy: &mut Arc<str>| Arc::strong_count(copy) == 1;
        let closed: Vec<_> = self.copies.lock().extract_if(.., is_closed).collect();
        self.removed_copies.lock().extend(closed.iter().cloned());
        for copy in closed {
            fs.rm(&copy, false, true).await?;
        }
        let copy: Arc<str> = format!("/tmp/.unlinked-{:016x}", rand::random::<u64>()).into();
        fs.cp(path, &copy, false).await?;
        self.copies.lock().push(Arc::clone(&copy));
        Ok(Some(copy))
    }

    fn redirect(&self, path: &str, copy: Option<Arc<str>>) {
        let Some(copy) = copy else { return };
        for open in self.files_at(path) {
            *open.path.lock() = Arc::clone(&copy);
        }
    }

    fn files_at(&self, path: &str) -> Vec<Arc<Open>> {
        let mut all = self.all();
        all.retain(|open| !open.is_dir && *open.path() == *path);
        all
    }

    fn all(&self) -> Vec<Arc<Open>> {
        self.open.lock().iter().filter_map(Weak::upgrade).collect()
    }
}

/// `path` with the symlinks before its last name followed.
async fn name_of(fs: &mut Fs, path: &str) -> Result<String> {
    let (dir, name) = path.trim_end_matches('/').rsplit_once('/').unwrap_or_default();
    let dir = fs.resolve(&format!("{dir}/")).await?;
    Ok([dir.trim_end_matches('/'), "/", name].concat())
}
