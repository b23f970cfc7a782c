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
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use toolcell::{Error, ErrorKind, Host, Member, Result};
use toolcell_agent::Session;

const FORMAT: u32 = 1;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct RunKey {
    pub(super) tenant: Arc<str>,
    /// The session's id.
    pub(super) session: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RunMode {
    /// Answer the messages that are unread, and go on with a run that has not ended.
    Pending,
    /// Also go on with a run that has ended early, with this member's rights.
    Resume(Option<Arc<Member>>),
}

/// A run that has been asked for, and has not ended.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    format: u32,
    pub(super) tenant: Arc<str>,
    pub(super) session: String,
    /// Tells the session from a later one of the same id.
    pub(super) uid: String,
    /// The thread's length when the run was asked for.
    #[serde(rename = "at")]
    pub(super) thread_length: u64,
    #[serde(rename = "wish")]
    pub(super) mode: RunMode,
    /// How often in a row it has been resumed without getting further.
    pub(super) attempts: u32,
}

impl Record {
    pub(super) async fn new(key: RunKey, session: &Session, mode: RunMode) -> Result<Self> {
        Ok(Self {
            format: FORMAT,
            tenant: key.tenant,
            session: key.session,
            uid: session.uid().into(),
            thread_length: session.length().await?,
            mode,
            attempts: 0,
        })
    }

    pub(super) fn key(&self) -> RunKey {
        RunKey { tenant: Arc::clone(&self.tenant), session: self.session.clone() }
    }
}

/// This server's directory, and the lock on it. A host that lives in memory has neither.
pub(crate) struct Journal(Option<(PathBuf, File)>);

impl Journal {
    pub(crate) fn open(host: &Host) -> Result<Self> {
        let Some(dir) = host.local_dir() else { return Ok(Self(None)) };
        let root = dir.join("served");
        let create = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&root)?;
            let _root_lock = lock(&root)?;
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
            let mut temporary = NamedTempFile::new_in(own)?;
            temporary.write_all(&serde_json::to_vec(record)?)?;
            temporary.persist(own.join(file_name(&record.key())))?;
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

    pub(super) fn remove(&self, key: &RunKey) {
        if let Some((own, _)) = &self.0 {
            // If it stays, the next server finds that its session has nothing to do.
            let _ = fs::remove_file(own.join(file_name(key)));
        }
    }

    /// Moves the records of the servers that have stopped into this one's directory.
    pub(super) fn adopt(&self, mut adopted: impl FnMut(Record)) -> io::Result<()> {
        let Some((own, _)) = &self.0 else { return Ok(()) };
        let root = own.parent().unwrap_or(own);
        let _root_lock = lock(root)?;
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
                if !target.exists() && is_complete(&file.path()) {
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
    handle.lock()?;
    Ok(handle)
}

fn file_name(key: &RunKey) -> String {
    let digest = Sha256::digest(format!("{}/{}", key.tenant, key.session));
    format!("{}.json", hex::encode(digest))
}

/// A kill can leave a temporary file, and a power loss an empty one.
fn is_complete(file: &Path) -> bool {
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
