//! Which sessions a server is running, kept on disk for the next server.
//!
//! In `served/` of the state directory, each server holds a lock on a directory of its own, with a
//! file for each of its runs. A directory that is not locked is therefore a stopped server's, and
//! nothing is kept of a run that has ended.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use toolcell::{Error, ErrorKind, Host, Result, layers::HostExt};
use toolcell_agent::{Session, layers::SessionExt};

use super::runs::{Key, Wish};
use crate::tenants::digest;

const FORMAT: u32 = 1;

/// A run that has been asked for, and has not ended.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    format: u32,
    pub(super) tenant: Arc<str>,
    pub(super) session: String,
    pub(super) uid: String,
    /// The thread's length when the run was asked for.
    pub(super) at: u64,
    pub(super) wish: Wish,
    /// How often in a row it has been resumed without getting further.
    pub(super) attempts: u32,
}

impl Record {
    pub(super) async fn new((tenant, id): Key, session: &Session, wish: Wish) -> Result<Self> {
        Ok(Self {
            format: FORMAT,
            tenant,
            session: id,
            uid: session.uid().into(),
            at: session.length().await?,
            wish,
            attempts: 0,
        })
    }

    pub(super) fn key(&self) -> Key {
        (Arc::clone(&self.tenant), self.session.clone())
    }
}

/// This server's directory and its lock. A host that lives in memory has none.
pub(super) struct Journal(Option<(PathBuf, File)>);

impl Journal {
    pub(super) fn open(host: &Host) -> Result<Self> {
        let state_dir = host.state().0.remote().map_or(host.state_dir(), |remote| remote.dir());
        let Some(root) = state_dir.map(|dir| dir.join("served")) else { return Ok(Self(None)) };
        let create = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&root)?;
            let _alone = lock(&root)?;
            let own = root.join(format!("{:032x}", rand::random::<u128>()));
            fs::create_dir(&own)?;
            lock(&own).map(|lock| Self(Some((own, lock))))
        };
        create().map_err(|error| {
            Error::new(ErrorKind::Storage, format!("can't write to {}: {error}", root.display()))
        })
    }

    /// A run goes on without its record, so a failure is only logged.
    pub(super) fn write(&self, record: &Record) {
        let Some((own, _)) = &self.0 else { return };
        let write = || {
            let mut draft = NamedTempFile::new_in(own)?;
            draft.write_all(&serde_json::to_vec(record)?)?;
            draft.persist(own.join(file_name(&record.key())))?;
            io::Result::Ok(())
        };
        if let Err(error) = write() {
            tracing::warn!(session = record.session, "a restart may not resume a run: {error}");
        }
    }

    pub(super) fn clear_attempts(&self, record: &mut Record) {
        if record.attempts > 0 {
            record.attempts = 0;
            self.write(record);
        }
    }

    pub(super) fn remove(&self, key: &Key) {
        if let Some((own, _)) = &self.0 {
            // If it stays, the next server finds that its session has nothing to do.
            let _ = fs::remove_file(own.join(file_name(key)));
        }
    }

    /// Moves the records of the servers that have stopped into this one's directory.
    pub(super) fn adopt(&self, mut adopted: impl FnMut(Record)) -> io::Result<()> {
        let Some((own, _)) = &self.0 else { return Ok(()) };
        let root = own.parent().unwrap_or(own);
        let _alone = lock(root)?;
        for server in fs::read_dir(root)? {
            let dir = server?.path();
            let has_stopped =
                dir.is_dir() && File::open(&dir).is_ok_and(|dir| dir.try_lock().is_ok());
            if !has_stopped {
                continue;
            }
            for file in fs::read_dir(&dir)? {
                let file = file?;
                let target = own.join(file.file_name());
                // This server's own record of a session is the newer.
                if !target.exists() && is_whole(&file.path()) {
                    fs::rename(file.path(), &target)?;
                    match read(&target) {
                        Ok(record) => adopted(record),
                        Err(error) => tracing::warn!("can't resume {}: {error}", target.display()),
                    }
                }
            }
            fs::remove_dir_all(dir)?;
        }
        Ok(())
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if let Some((own, _)) = &self.0 {
            // It fails if there are records, which are for the next server.
            let _ = fs::remove_dir(own);
        }
    }
}

fn lock(dir: &Path) -> io::Result<File> {
    let handle = File::open(dir)?;
    handle.lock().map(|()| handle)
}

fn file_name((tenant, session): &Key) -> String {
    format!("{}.json", digest(&format!("{tenant}/{session}")))
}

/// A kill can leave a draft, and a power loss an empty file.
fn is_whole(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "json")
        && file.metadata().is_ok_and(|meta| meta.len() > 0)
}

fn read(file: &Path) -> io::Result<Record> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let bytes = fs::read(file)?;
    match serde_json::from_slice(&bytes)? {
        Versioned { format: ..=FORMAT } => Ok(serde_json::from_slice(&bytes)?),
        Versioned { format } => Err(io::Error::other(format!(
            "it is of format {format}, and this toolcell reads up to {FORMAT}; upgrade it"
        ))),
    }
}
