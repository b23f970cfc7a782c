//! Taking turns: in order within a process, and through a file lock or a claim between processes.

use std::{
    collections::HashMap,
    fs::{File, TryLockError},
    hash::Hash,
    path::PathBuf,
    sync::{Arc, Weak},
    time::Duration,
};

use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::{
    CallName, Error, Exceeded, Remote, Result,
    remote::{
        Claim,
        sandboxes::{Address, Top},
    },
    storage::{Storage, open_or_create},
};

pub(crate) const POLL: Duration = Duration::from_millis(2);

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
    /// For a state directory. Closed before the next in the queue goes on.
    pub(crate) file: Option<File>,
    /// For a bucket.
    pub(crate) claim: Option<Claim>,
    /// A claim has its own.
    _turn: Option<OwnedMutexGuard<()>>,
}

const WAIT: &str = "the wait for other writes to the sandbox";

impl WriteLock {
    pub(crate) async fn acquire(storage: &Storage, sandbox: i64) -> Result<Self> {
        let acquire = async {
            let turn = storage.writers.get(sandbox).lock_owned().await;
            let file = match Self::path(storage, sandbox) {
                Some(path) => {
                    let file = open_or_create(&path).map_err(Error::io("locking the sandbox"))?;
                    Some(lock_file(file).await?)
                }
                None => None,
            };
            Ok(Self { file, claim: None, _turn: Some(turn) })
        };
        within(storage.settings.limits.queue_wait, WAIT, acquire).await
    }

    /// The same, unless somebody has it or is waiting for it.
    pub(crate) fn try_acquire(storage: &Storage, sandbox: i64) -> Result<Option<Self>> {
        let Ok(turn) = storage.writers.get(sandbox).try_lock_owned() else { return Ok(None) };
        let file = Self::path(storage, sandbox).map(|path| open_or_create(&path)).transpose();
        let file = file.map_err(Error::io("locking the sandbox"))?;
        if file.as_ref().is_some_and(|file| file.try_lock().is_err()) {
            return Ok(None);
        }
        Ok(Some(Self { file, claim: None, _turn: Some(turn) }))
    }

    /// The same for a sandbox in a bucket, which is returned as it is then.
    pub(crate) async fn claim(
        remote: &Arc<Remote>,
        storage: &Arc<Storage>,
        address: Address,
        name: Option<&CallName>,
    ) -> Result<(Self, Top)> {
        let claim = async {
            let turn = storage.writers.get(address.id).lock_owned().await;
            let (claim, top) = remote.claim(storage, address, name, turn.into()).await?;
            Ok((Self { file: None, claim: Some(claim), _turn: None }, top))
        };
        within(storage.settings.limits.queue_wait, WAIT, claim).await
    }

    pub(crate) fn path(storage: &Storage, sandbox: i64) -> Option<PathBuf> {
        storage.dir.as_ref().map(|dir| dir.join(format!("locks/{sandbox}")))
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
pub(crate) async fn lock_file(file: File) -> Result<File> {
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(POLL).await,
            Err(TryLockError::Error(error)) => return Err(Error::io("taking a lock")(error)),
        }
    }
}
