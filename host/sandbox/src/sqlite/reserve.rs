//! Disk space that is set aside, since even a deletion must first be written to SQLite's log.

use std::{
    io,
    path::{Path, PathBuf},
};

use parking_lot::Mutex;
use rustix::fs::{FallocateFlags, fallocate};

use crate::util::open_or_create;

/// The least that is set aside, and the unit in which the reserve grows.
const UNIT: u64 = 1 << 20;

/// A nearly full disk is asked for this much at a time.
const PIECE: u64 = 64 << 10;

/// The most that is set aside for the pages that one deletion rewrites.
const FOR_DELETING: u64 = 8 << 20;

/// The most that is set aside for copying the log into the database.
const FOR_LOG: u64 = 24 << 20;

/// A file of the state directory that holds nothing but space.
pub(super) struct Reserve {
    path: PathBuf,
    /// What the reserve needs when the log is empty.
    base: u64,
    size: Mutex<Size>,
}

#[derive(Default)]
struct Size {
    wanted: u64,
    /// The number of live [`Released`] guards. The file stays empty while there are any.
    releases: usize,
}

/// Sets the space aside again when it is dropped.
pub(super) struct Released<'a>(&'a Reserve);

impl Reserve {
    /// The reserve beside a database. It allocates nothing yet.
    pub(super) fn beside(database: &Path) -> Self {
        let len = database.metadata().map_or(0, |meta| meta.len());
        Self {
            path: database.with_file_name("reserve"),
            base: UNIT + (len / 4).min(FOR_DELETING),
            size: Mutex::default(),
        }
    }

    /// Grows the reserve to suit a write-ahead log of `log_len` bytes.
    pub(super) fn grow_for(&self, log_len: u64) {
        let wanted = (self.base + log_len.min(FOR_LOG)) / UNIT * UNIT;
        let mut size = self.size.lock();
        if wanted > size.wanted {
            size.wanted = wanted;
            self.fill(&size);
        }
    }

    /// Gives the space to the filesystem for as long as the result lives.
    pub(super) fn release(&self) -> Released<'_> {
        let mut size = self.size.lock();
        size.releases += 1;
        // Another process may have made the reserve larger, and that much must be set aside again
        // afterwards.
        size.wanted = size.wanted.max(self.path.metadata().map_or(0, |meta| meta.len()));
        // If this fails, the write that needed the space reports the full disk.
        let _ = std::fs::File::options().write(true).truncate(true).open(&self.path);
        Released(self)
    }

    fn fill(&self, size: &Size) {
        if size.releases == 0
            && let Err(error) = self.allocate(size.wanted)
        {
            tracing::debug!("can't set aside space in {}: {error}", self.path.display());
        }
    }

    /// Takes as much of `len` as the disk has.
    fn allocate(&self, len: u64) -> io::Result<()> {
        let file = open_or_create(&self.path)?;
        for offset in (file.metadata()?.len()..len).step_by(PIECE as usize) {
            fallocate(&file, FallocateFlags::empty(), offset, PIECE)?;
        }
        Ok(())
    }
}

impl Drop for Released<'_> {
    fn drop(&mut self) {
        let mut size = self.0.size.lock();
        size.releases -= 1;
        self.0.fill(&size);
    }
}
