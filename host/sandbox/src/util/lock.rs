//! Waiting for locks.

use std::{
    fs::{File, TryLockError},
    time::Duration,
};

use crate::{Error, Result, error::Exceeded};

/// How often a file lock is tried again.
pub(crate) const POLL: Duration = Duration::from_millis(2);

/// Bounds a wait by `timeout`, which is `limits.queue_wait`. `what` names the wait in the error.
pub(crate) async fn within<T>(
    timeout: Duration,
    what: &str,
    wait: impl Future<Output = Result<T>>,
) -> Result<T> {
    let busy = |_| Error::Busy(Exceeded::time(what, timeout, "limits.queue_wait"));
    tokio::time::timeout(timeout, wait).await.map_err(busy)?
}

/// Takes an exclusive lock. It polls, because a thread that blocks on a file lock can't be cancelled.
pub(crate) async fn lock_file(file: File) -> Result<File> {
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(POLL).await,
            Err(TryLockError::Error(error)) => return Err(Error::io("taking a lock")(error)),
        }
    }
}
