//! The lock that lets one task of one process run a session at a time.
//!
//! Within a process it is a mutex. Between processes it is a symlink in `running/` of the state
//! directory: each process that runs sessions holds a file lock on one file there, and each session
//! that it runs is a symlink to that file. So a thousand sessions take one descriptor, and a
//! process that is killed releases them all.

use std::{
    collections::HashMap,
    fs::{self, File},
    io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedMutexGuard};
use toolcell::Result;

use crate::{
    error::SessionError,
    event::Followers,
    thread::Log,
    util::{hash_name, ignore_missing, lock_dir, random_name, storage},
};

/// The locks of all sessions that this process has a handle to.
pub(crate) struct RunLocks {
    /// Without a directory, a lock only excludes the tasks of this process.
    dir: Option<PathBuf>,
    /// The name and the handle of this process's file, once it has run a session.
    process_file: Mutex<Option<(String, File)>>,
    by_key: Mutex<HashMap<String, Weak<RunLock>>>,
}

impl RunLocks {
    pub(crate) fn new(state_dir: Option<&Path>) -> Self {
        let dir = state_dir.map(|dir| dir.join("running"));
        Self { dir, process_file: Mutex::default(), by_key: Mutex::default() }
    }

    pub(super) fn of(self: &Arc<Self>, log: &Log) -> Arc<RunLock> {
        let key = hash_name([&log.tenant, &log.id]);
        let mut by_key = self.by_key.lock();
        if let Some(lock) = by_key.get(&key).and_then(Weak::upgrade) {
            return lock;
        }
        let lock = Arc::new(RunLock {
            locks: Arc::clone(self),
            key: key.clone(),
            mutex: Arc::default(),
            appended: Notify::new(),
            followers: Mutex::default(),
        });
        by_key.insert(key, Arc::downgrade(&lock));
        lock
    }

    /// Points `link` to this process's file. Returns false if a live process has the link.
    fn try_link(&self, dir: &Path, link: &Path) -> io::Result<bool> {
        let mut process_file = self.process_file.lock();
        let _dir_lock = lock_dir(dir)?;
        let (name, _) = match &mut *process_file {
            Some(file) => file,
            None => process_file.insert(create_process_file(dir)?),
        };
        if is_locked(link) {
            return Ok(false);
        }
        ignore_missing(fs::remove_file(link))?;
        symlink(name, link)?;
        Ok(true)
    }
}

/// Makes and locks this process's file, after removing what dead processes have left.
fn create_process_file(dir: &Path) -> io::Result<(String, File)> {
    for entry in fs::read_dir(dir)?.flatten() {
        if !is_locked(&entry.path()) {
            // A leftover that stays does no harm, since nobody holds its lock.
            let _ = fs::remove_file(entry.path());
        }
    }
    let name = format!("process-{}", random_name());
    let file = File::create_new(dir.join(&name))?;
    file.lock()?;
    Ok((name, file))
}

fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
}

impl Drop for RunLocks {
    fn drop(&mut self) {
        if let (Some(dir), Some((name, _))) = (&self.dir, self.process_file.get_mut()) {
            // If this fails, the next process to run a session removes the file.
            let _ = fs::remove_file(dir.join(name));
        }
    }
}

/// One session's lock, with what else this process's handles to that session share.
pub(crate) struct RunLock {
    locks: Arc<RunLocks>,
    key: String,
    mutex: Arc<tokio::sync::Mutex<()>>,
    /// Tells the run that the thread has grown.
    pub(super) appended: Notify,
    /// By the session's uid, so that nobody follows a later session with the same id.
    followers: Mutex<HashMap<String, Arc<Followers>>>,
}

impl RunLock {
    fn link(&self) -> Option<PathBuf> {
        self.locks.dir.as_ref().map(|dir| dir.join(&self.key))
    }

    pub(crate) fn is_held(&self) -> bool {
        self.mutex.try_lock().is_err() || self.link().is_some_and(|link| is_locked(&link))
    }

    /// Waits for a run of this process to end, and fails if another process holds the lock.
    pub(crate) async fn acquire(&self, id: &str) -> Result<RunGuard> {
        let in_process = Arc::clone(&self.mutex).lock_owned().await;
        let guard = self.lock_file(in_process)?;
        Ok(guard.ok_or_else(|| SessionError::RunningElsewhere { session: id.into() })?)
    }

    /// Returns `None` if anyone holds the lock.
    pub(crate) fn try_acquire(&self) -> Result<Option<RunGuard>> {
        match Arc::clone(&self.mutex).try_lock_owned() {
            Ok(in_process) => self.lock_file(in_process),
            Err(_) => Ok(None),
        }
    }

    fn lock_file(&self, in_process: OwnedMutexGuard<()>) -> Result<Option<RunGuard>> {
        let link = self.link();
        if let (Some(dir), Some(link)) = (&self.locks.dir, &link) {
            let is_linked = self.locks.try_link(dir, link);
            if !is_linked.map_err(storage("can't mark the session as running"))? {
                return Ok(None);
            }
        }
        Ok(Some(RunGuard { link, _in_process: in_process }))
    }

    pub(super) fn followers(&self, uid: &str) -> Arc<Followers> {
        Arc::clone(self.followers.lock().entry(uid.into()).or_default())
    }
}

impl Drop for RunLock {
    fn drop(&mut self) {
        let mut by_key = self.locks.by_key.lock();
        if by_key.get(&self.key).is_some_and(|lock| lock.strong_count() == 0) {
            by_key.remove(&self.key);
        }
    }
}

/// The right to run a session, until this is dropped.
pub(crate) struct RunGuard {
    link: Option<PathBuf>,
    _in_process: OwnedMutexGuard<()>,
}

impl Drop for RunGuard {
    fn drop(&mut self) {
        if let Some(link) = &self.link
            && let Err(error) = ignore_missing(fs::remove_file(link))
        {
            tracing::warn!("can't mark a session as no longer running: {error}");
        }
    }
}
