//! Taking turns: in order within a process, and through a file lock between processes.

use std::{
    collections::HashMap,
    fs::{File, TryLockError},
    hash::Hash,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::Duration,
};

use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::{Error, Exceeded, Result, storage::open_or_create};

/// One fair queue for each key that is in use.
pub(crate) struct Queues<K>(parking_lot::Mutex<HashMap<K, Weak<Mutex<()>>>>);

impl<K> Default for Queues<K> {
    fn default() -> Self {
        Self(parking_lot::Mutex::default())
    }
}

impl<K: Hash + Eq> Queues<K> {
    pub(crate) fn get(&self, key: K) -> Arc<Mutex<()>> {
        let mut queues = self.0.lock();
        if let Some(queue) = queues.get(&key).and_then(Weak::upgrade) {
            return queue;
        }
        // Sweeping when the map is about to grow, and leaving it half empty, keeps that amortised.
        if queues.len() == queues.capacity() {
            queues.retain(|_, queue| queue.strong_count() > 0);
            let live = queues.len();
            queues.reserve(live);
        }
        let queue = Arc::default();
        queues.insert(key, Arc::downgrade(&queue));
        queue
    }
}

/// The right to write to one sandbox, until it is dropped or its process dies.
pub(crate) struct WriteLock {
    /// None for state in memory. Closed before the next in the queue goes on.
    pub(crate) file: Option<File>,
    _turn: OwnedMutexGuard<()>,
}

impl WriteLock {
    pub(crate) fn path(state_dir: &Path, sandbox: i64) -> PathBuf {
        state_dir.join(format!("locks/{sandbox}"))
    }

    pub(crate) async fn acquire(
        queue: Arc<Mutex<()>>,
        path: Option<&Path>,
        patience: Duration,
    ) -> Result<Self> {
        let acquire = async {
            let turn = queue.lock_owned().await;
            let file = match path {
                Some(path) => {
                    Some(lock_file(path).await.map_err(Error::io("locking the sandbox"))?)
                }
                None => None,
            };
            Ok(Self { file, _turn: turn })
        };
        within(patience, "the wait for other writes to the sandbox", acquire).await
    }
}

/// Bounds a wait by `limits.queue_wait`.
pub(crate) async fn within<T>(
    patience: Duration,
    what: &str,
    wait: impl Future<Output = Result<T>>,
) -> Result<T> {
    let busy = |_| Error::Busy(Exceeded::time(what, patience, "limits.queue_wait"));
    tokio::time::timeout(patience, wait).await.map_err(busy)?
}

/// Polls, since a thread that is blocked on a file lock can't be called back.
async fn lock_file(path: &Path) -> std::io::Result<File> {
    let file = open_or_create(path)?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(2)).await,
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}
