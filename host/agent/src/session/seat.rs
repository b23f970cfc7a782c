//! Who runs a session: one task at a time, of one process.
//!
//! In `running/` of the state directory, each process that runs sessions holds a lock on one file,
//! and each session that it runs is a symlink to that file. So a thousand sessions take one
//! descriptor, and a process that is killed gives them all up.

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
use toolcell::{Error, ErrorKind, Result};

use crate::{
    thread::Log,
    util::{lock_dir, name_for, random_name, storage},
};

pub(crate) struct Seats {
    /// None for a host that lives in memory.
    dir: Option<PathBuf>,
    /// This process's file, once it has run a session.
    own: Mutex<Option<(String, File)>>,
    by_key: Mutex<HashMap<String, Weak<Seat>>>,
}

/// What this process's handles to one session share.
pub(crate) struct Seat {
    seats: Arc<Seats>,
    key: String,
    turn: Arc<tokio::sync::Mutex<()>>,
    /// Tells the run that the thread has grown.
    pub(crate) news: Notify,
}

/// The right to run a session.
pub(crate) struct Claim {
    link: Option<PathBuf>,
    _turn: OwnedMutexGuard<()>,
}

impl Seats {
    pub(crate) fn new(state_dir: Option<&Path>) -> Arc<Self> {
        let dir = state_dir.map(|dir| dir.join("running"));
        Arc::new(Self { dir, own: Mutex::default(), by_key: Mutex::default() })
    }

    pub(crate) fn of(self: &Arc<Self>, log: &Log) -> Arc<Seat> {
        let (key, mut by_key) = (name_for([&log.tenant, &log.id]), self.by_key.lock());
        by_key.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let seat = Arc::new(Seat {
                seats: Arc::clone(self),
                key: key.clone(),
                turn: Arc::default(),
                news: Notify::new(),
            });
            by_key.insert(key, Arc::downgrade(&seat));
            seat
        })
    }

    /// Returns whether the link is now this process's.
    fn take(&self, dir: &Path, link: &Path) -> io::Result<bool> {
        let (mut own, _alone) = (self.own.lock(), lock_dir(dir)?);
        let name = match &mut *own {
            Some((name, _)) => name,
            None => {
                let dead = fs::read_dir(dir)?
                    .flatten()
                    .map(|entry| entry.path())
                    .filter(|path| !is_held(path));
                dead.for_each(|path| drop(fs::remove_file(path)));
                let name = format!("process-{}", random_name());
                let file = File::create_new(dir.join(&name))?;
                file.lock()?;
                &mut own.insert((name, file)).0
            }
        };
        if is_held(link) {
            return Ok(false);
        }
        drop(fs::remove_file(link));
        symlink(name, link).map(|()| true)
    }
}

fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
}

impl Seat {
    fn link(&self) -> Option<PathBuf> {
        self.seats.dir.as_ref().map(|dir| dir.join(&self.key))
    }

    pub(crate) fn is_taken(&self) -> bool {
        self.turn.try_lock().is_err() || self.link().is_some_and(|link| is_held(&link))
    }

    /// Waits for this process's run, and fails if there is another's.
    pub(crate) async fn claim(&self, id: &str) -> Result<Claim> {
        self.take(Arc::clone(&self.turn).lock_owned().await)?.ok_or_else(|| {
            let why = format!("another process is running the session `{id}`; wait for it, or stop it with `toolcell session cancel {id}`");
            Error::new(ErrorKind::Busy, why)
        })
    }

    /// None if anyone is running it.
    pub(crate) fn try_claim(&self) -> Result<Option<Claim>> {
        Arc::clone(&self.turn).try_lock_owned().map_or(Ok(None), |turn| self.take(turn))
    }

    fn take(&self, turn: OwnedMutexGuard<()>) -> Result<Option<Claim>> {
        let link = self.link();
        let is_ours = match self.seats.dir.as_ref().zip(link.as_ref()) {
            Some((dir, link)) => {
                self.seats.take(dir, link).map_err(storage("can't mark the session as running"))?
            }
            None => true,
        };
        Ok(is_ours.then(|| Claim { link, _turn: turn }))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        drop(self.link.as_ref().map(fs::remove_file));
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut by_key = self.seats.by_key.lock();
        if by_key.get(&self.key).is_some_and(|seat| seat.strong_count() == 0) {
            by_key.remove(&self.key);
        }
    }
}

impl Drop for Seats {
    fn drop(&mut self) {
        if let (Some(dir), Some((name, _))) = (&self.dir, self.own.get_mut()) {
            drop(fs::remove_file(dir.join(name)));
        }
    }
}
