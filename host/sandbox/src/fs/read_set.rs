//! What a transaction has looked at before it takes the write lock.

use std::collections::HashSet;

use crate::{
    path::GuestPath,
    tree::{Entry, Record},
};

/// Beyond this many paths, every change is taken to matter.
const MAX_PATHS: usize = 20_000;

/// The paths that an optimistic transaction depends on.
#[derive(Default)]
pub(crate) struct ReadSet {
    /// Each was read, described or found missing.
    paths: HashSet<GuestPath>,
    listed_dirs: HashSet<GuestPath>,
}

impl ReadSet {
    pub(crate) fn note_path(&mut self, path: &GuestPath) {
        if !self.is_full() && !self.paths.contains(path) {
            self.paths.insert(path.clone());
        }
    }

    pub(crate) fn note_listing(&mut self, dir: &GuestPath) {
        if !self.is_full() {
            self.listed_dirs.insert(dir.clone());
        }
    }

    /// Whether the transaction could have seen something else after this change.
    pub(crate) fn depends_on(&self, path: &GuestPath, change: &Record) -> bool {
        // A listing shows only names and types.
        let type_of =
            |entry: &Option<Entry>| entry.as_ref().map(|entry| entry.metadata().file_type);
        let shows_in_listing = type_of(&change.base) != type_of(&change.now);
        self.is_full()
            || self.paths.contains(path)
            || (shows_in_listing && self.listed_dirs.contains(&path.parent()))
    }

    fn is_full(&self) -> bool {
        self.paths.len() + self.listed_dirs.len() >= MAX_PATHS
    }
}
