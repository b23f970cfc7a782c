//! Lets the collector wait for the readers that began before it, without holding up later ones.
//!
//! Readers share a lock on one file. The collector renames that file, so that later readers make
//! a new one, and then waits to have the old one to itself. A reader that dies lets go.

use std::{
    fs::{self, File, TryLockError},
    io, mem,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use tokio::sync::{OwnedRwLockReadGuard, RwLock};

use crate::{
    Error, Result,
    util::{lock_file, open_or_create},
};

pub(super) enum Readers {
    Disk(PathBuf),
    /// The retired lock and the current one, for a state in memory. Readers take the current one.
    Memory(parking_lot::Mutex<[Arc<RwLock<()>>; 2]>),
}

/// While this lives, nothing that a revision referred to when it was taken is collected.
#[expect(dead_code, reason = "each is held for its drop")]
pub(super) enum ReaderLease {
    Disk(File),
    Memory(OwnedRwLockReadGuard<()>),
}

impl Readers {
    pub(super) fn new(dir: Option<&Path>) -> Self {
        dir.map_or_else(
            || Self::Memory(Default::default()),
            |dir| Self::Disk(dir.join("locks/readers")),
        )
    }

    pub(super) fn lease(&self) -> Result<ReaderLease> {
        // An attempt fails only if the collector has just retired its lock.
        loop {
            let lease = match self {
                Self::Disk(path) => share(path).map_err(Error::io("locking the state"))?,
                Self::Memory(locks) => {
                    Arc::clone(&locks.lock()[1]).try_read_owned().ok().map(ReaderLease::Memory)
                }
            };
            if let Some(lease) = lease {
                return Ok(lease);
            }
        }
    }

    /// Returns once every lease that was taken before this call has ended. Only one caller may wait
    /// at a time.
    pub(super) async fn wait_for_earlier(&self) -> Result<()> {
        // An earlier collector may have retired a lock and then given up on it.
        self.wait_for_retired().await?;
        match self {
            Self::Disk(path) => {
                unless_absent(fs::rename(path, path.with_extension("old")))?;
            }
            Self::Memory(locks) => {
                let [retired, current] = &mut *locks.lock();
                *retired = mem::take(current);
            }
        }
        self.wait_for_retired().await
    }

    async fn wait_for_retired(&self) -> Result<()> {
        match self {
            Self::Disk(path) => {
                let retired = path.with_extension("old");
                if let Some(file) = unless_absent(File::open(&retired))? {
                    let _alone = lock_file(file).await?;
                    unless_absent(fs::remove_file(retired))?;
                }
            }
            Self::Memory(locks) => {
                let retired = Arc::clone(&locks.lock()[0]);
                let _alone = retired.write().await;
            }
        }
        Ok(())
    }
}

fn share(path: &Path) -> io::Result<Option<ReaderLease>> {
    let file = open_or_create(path)?;
    match file.try_lock_shared() {
        Ok(()) => Ok((file.metadata()?.nlink() > 0).then_some(ReaderLease::Disk(file))),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn unless_absent<T>(result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(Error::io("waiting for readers")),
    }
}
