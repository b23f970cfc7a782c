//! A file that the walk has come to.

use std::{
    cell::Cell,
    io,
    path::{Path, PathBuf},
};

use toolcell_command::fs;
use toolcell_os::{self as os, FileKind, Metadata};

pub(super) struct Entry<'a> {
    pub(super) path: PathBuf,
    /// The path on the command line that it has been found under.
    pub(super) start: &'a Path,
    pub(super) depth: usize,
    /// For a symlink that is followed, the kind of its target.
    pub(super) kind: FileKind,
    /// Whether it is a symlink that is followed.
    pub(super) is_followed: bool,
    /// Most expressions need only the name and the kind, so this is read on demand.
    metadata: Cell<Option<Metadata>>,
}

impl<'a> Entry<'a> {
    pub(super) fn new(path: PathBuf, start: &'a Path, depth: usize, kind: FileKind) -> Self {
        Self { path, start, depth, kind, is_followed: false, metadata: Cell::new(None) }
    }

    /// Makes a symlink stand for its target, if that exists.
    pub(super) fn follow(&mut self) -> io::Result<()> {
        if self.kind == FileKind::Symlink
            && let Some(target) = self.target()?
        {
            self.kind = target.kind;
            self.is_followed = true;
            self.metadata.set(Some(target));
        }
        Ok(())
    }

    pub(super) fn metadata(&self) -> io::Result<Metadata> {
        let metadata = self.metadata.get().map_or_else(|| os::symlink_metadata(&self.path), Ok)?;
        self.metadata.set(Some(metadata));
        Ok(metadata)
    }

    /// What it leads to. None for a symlink whose target is missing.
    pub(super) fn target(&self) -> io::Result<Option<Metadata>> {
        use io::ErrorKind::{NotADirectory, NotFound};
        if self.kind != FileKind::Symlink {
            return self.metadata().map(Some);
        }
        match os::metadata(&self.path) {
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
            found => found.map(Some),
        }
    }

    /// The text of a symlink that is not followed.
    pub(super) fn link(&self) -> io::Result<Option<Vec<u8>>> {
        if self.kind != FileKind::Symlink {
            return Ok(None);
        }
        Ok(Some(fs::read_link(&self.path)?.into_os_string().into_encoded_bytes()))
    }

    pub(super) fn bytes(&self) -> &[u8] {
        self.path.as_os_str().as_encoded_bytes()
    }

    /// The directory with its slash, which may be empty, and the last name with any slashes after it.
    pub(super) fn split(&self) -> (&[u8], &[u8]) {
        let slash = without_final_slashes(self.bytes()).iter().rposition(|&byte| byte == b'/');
        self.bytes().split_at(slash.map_or(0, |slash| slash + 1))
    }

    /// What `-name` looks at.
    pub(super) fn name(&self) -> &[u8] {
        match without_final_slashes(self.split().1) {
            [] => b"/",
            name => name,
        }
    }
}

fn without_final_slashes(path: &[u8]) -> &[u8] {
    &path[..path.iter().rposition(|&byte| byte != b'/').map_or(0, |last| last + 1)]
}
