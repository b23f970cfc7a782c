//! A named client's memory on disk, so that it outlasts the process.
//!
//! It is a file of postcard pairs, a path and its version, to which processes append without a
//! lock. A failure here fails no call: the process still remembers.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    mem,
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use super::Version;
use crate::{
    path::GuestPath,
    tree::{Hash, encode},
};

/// A log that has grown by this much since it was written whole is written whole again.
const MAX_GROWTH: u64 = 8 << 20;

pub(super) struct Log {
    path: PathBuf,
    /// The inode of the file that has been read so far. Rewriting the log makes a new file.
    inode: u64,
    read: u64,
    /// Its length after this process last wrote it whole.
    compacted: u64,
    /// Whether it ends in part of a pair, after which nothing could be read.
    is_torn: bool,
    unwritten: Vec<u8>,
}

impl Log {
    pub(super) fn new(dir: &Path, client: &str) -> Self {
        let path = dir.join(Hash::of(client.as_bytes()).to_string());
        Self { path, inode: 0, read: 0, compacted: 0, is_torn: false, unwritten: Vec::new() }
    }

    /// The pairs that have been added since the last call.
    pub(super) fn read_new(&mut self) -> Vec<(GuestPath, Option<Version>)> {
        let bytes = self.read_tail().unwrap_or_default();
        let mut pairs = Vec::new();
        let mut rest = bytes.as_slice();
        while let Ok((pair, after)) = postcard::take_from_bytes(rest) {
            pairs.push(pair);
            rest = after;
        }
        self.read += (bytes.len() - rest.len()) as u64;
        self.is_torn = !rest.is_empty();
        pairs
    }

    fn read_tail(&mut self) -> io::Result<Vec<u8>> {
        let meta = fs::metadata(&self.path)?;
        let mut bytes = Vec::new();
        if meta.ino() != self.inode || meta.len() < self.read {
            self.inode = meta.ino();
            self.read = 0;
        }
        if meta.len() > self.read {
            let mut file = File::open(&self.path)?;
            file.seek(SeekFrom::Start(self.read))?;
            file.read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    pub(super) fn push(&mut self, path: &GuestPath, version: Option<&Version>) {
        self.unwritten.extend(encode(&(path, version)));
    }

    /// Appends what was pushed, or writes the log anew from `all` that is remembered.
    pub(super) fn flush<'a, All>(&mut self, all: impl FnOnce() -> All)
    where
        All: Iterator<Item = (&'a GuestPath, &'a Version)>,
    {
        let unwritten = mem::take(&mut self.unwritten);
        if unwritten.is_empty() {
            return;
        }
        let written = if self.is_torn || self.read > self.compacted + MAX_GROWTH {
            for (path, version) in all() {
                self.push(path, Some(version));
            }
            let whole = mem::take(&mut self.unwritten);
            self.replace(&whole)
        } else {
            self.append(&unwritten)
        };
        if let Err(error) = written {
            tracing::warn!("can't save which files a client has read: {error}");
        }
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.read == 0 {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(self.dir())?;
        }
        let mut file = File::options().append(true).create(true).mode(0o600).open(&self.path)?;
        file.write_all(bytes)?;
        let meta = file.metadata()?;
        // If the length is different, another process has appended too, and the next read takes in
        // both appends.
        if meta.len() == self.read + bytes.len() as u64 {
            self.inode = meta.ino();
            self.read = meta.len();
        }
        Ok(())
    }

    fn replace(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut temporary = tempfile::NamedTempFile::new_in(self.dir())?;
        temporary.write_all(bytes)?;
        let meta = temporary.persist(&self.path)?.metadata()?;
        self.inode = meta.ino();
        self.read = meta.len();
        self.compacted = meta.len();
        self.is_torn = false;
        Ok(())
    }

    fn dir(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}
