//! The lock that allows one landing at a time in a directory, across sandboxes, processes and state
//! directories.

use std::fs::{File, TryLockError};

use super::shutdown::Running;
use crate::{
    Error, Result,
    util::{POLL, within},
    writer::Writer,
};

/// An exclusive `flock` on the mounted directory, and a shared one on each directory above it, so
/// that mounts inside one another take turns too. It makes no file.
pub(crate) struct DirectoryLock {
    _locked: Vec<File>,
    _running: Running,
}

pub(crate) async fn lock_directory(writer: &mut Writer<'_>) -> Result<DirectoryLock> {
    let Some(mounted) = writer.fs.mounted.clone() else {
        return Err(Error::Invalid("the sandbox has no mounted directory".into()));
    };
    let mut dirs: Vec<_> = mounted.mount.dir.ancestors().collect();
    // A backend commits inside the calls of a sandbox that may be mounted above it, so it must not
    // wait for those directories. They can't see the backend's directory anyway.
    if writer.stores.tenant().is_of_backends() {
        dirs.truncate(1);
    }
    let lock_all = async {
        let mut locked = Vec::with_capacity(dirs.len());
        for (height, dir) in dirs.into_iter().enumerate().rev() {
            // A directory that this user can't read can't be one of their mounts.
            let Ok(file) = File::open(dir) else { continue };
            // Some network filesystems can't lock a directory. Each rename is still checked.
            while let Err(TryLockError::WouldBlock) =
                if height == 0 { file.try_lock() } else { file.try_lock_shared() }
            {
                tokio::time::sleep(POLL).await;
            }
            locked.push(file);
        }
        Ok(locked)
    };
    let timeout = writer.fs.limits().queue_wait;
    let locked = within(timeout, "the wait for other writes to the directory", lock_all).await?;
    writer.fs.close_host();
    Ok(DirectoryLock { _locked: locked, _running: Running::begin()? })
}
