//! A handle to one sandbox.

use std::{
    collections::BTreeMap,
    fmt, fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    Error, Fs, Result, State, Tenant, Transaction, apply, fs::Mounted, lock::WriteLock,
    revision::Revision,
};

/// What becomes of writes to a mounted directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MountMode {
    /// They are held in the sandbox, and the directory stays as it is.
    Held,
    /// They are applied to the directory as each call commits.
    ReadWrite,
    /// They are refused.
    ReadOnly,
}

/// Writes `held`, `rw` or `ro`.
impl fmt::Display for MountMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Held => "held",
            Self::ReadWrite => "rw",
            Self::ReadOnly => "ro",
        })
    }
}

impl MountMode {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        [Self::Held, Self::ReadWrite, Self::ReadOnly]
            .into_iter()
            .find(|mode| mode.to_string() == text)
    }
}

/// A directory of the host, shown at `/workspace`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    /// Its path with symlinks resolved.
    pub dir: PathBuf,
    /// Its absolute path as it was given.
    pub alias: PathBuf,
    /// What becomes of writes.
    pub mode: MountMode,
}

impl Mount {
    /// Finds the directory, and reads nothing in it.
    pub fn new(dir: &Path, mode: MountMode) -> Result<Self> {
        let cannot = |why: &dyn fmt::Display| {
            Error::Invalid(format!("can't mount {}: {why}", dir.display()))
        };
        let real = dir.canonicalize().map_err(|error| cannot(&error))?;
        if !real.is_dir() {
            return Err(cannot(&"it is not a directory"));
        }
        let alias =
            std::path::absolute(dir).map_err(|error| cannot(&error))?.components().collect();
        Ok(Self { dir: real, alias, mode })
    }
}

/// A sandbox. The handle is small, holds no file open, and is cheap to clone.
#[derive(Clone)]
pub struct Sandbox(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub(crate) state: State,
    pub(crate) id: i64,
    pub(crate) tenant: Tenant,
    pub(crate) name: String,
    pub(crate) project: Arc<str>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) mounted: Option<Arc<Mounted>>,
    pub(crate) writers: Arc<tokio::sync::Mutex<()>>,
    pub(crate) lock_file: Option<PathBuf>,
}

impl Sandbox {
    /// Unique within its tenant.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Who it belongs to.
    pub fn tenant(&self) -> &Tenant {
        &self.0.tenant
    }

    /// Whose stores it shares.
    pub fn project(&self) -> &str {
        &self.0.project
    }

    /// The environment that it was made with.
    pub fn env(&self) -> &BTreeMap<String, String> {
        &self.0.env
    }

    /// Its directory, in the mode that this handle was opened with.
    pub fn mount(&self) -> Option<&Mount> {
        self.0.mounted.as_ref().map(|mounted| &mounted.mount)
    }

    /// The state that it was opened from.
    pub fn state(&self) -> &State {
        &self.0.state
    }

    /// Whether it was opened from `state`.
    pub fn belongs_to(&self, state: &State) -> bool {
        Arc::ptr_eq(&self.0.state.0, &state.0)
    }

    /// The number of paths at which it differs from its mounted directory.
    pub fn held(&self) -> Result<u64> {
        Ok(self.latest()?.head.usage.held)
    }

    /// Begins a transaction that reads a snapshot and waits for nobody.
    pub fn begin_read(&self, task: Arc<str>) -> Result<Transaction> {
        Ok(self.begin(self.latest()?, None, task))
    }

    /// Begins a transaction that may write, once those before it have ended.
    pub async fn begin_write(&self, task: Arc<str>) -> Result<Transaction> {
        let mut transaction = self.begin_locked(task).await?;
        let head = &transaction.fs.head;
        // Another handle, in another mode, may have written since this one was opened.
        if let Some(mode @ (MountMode::Held | MountMode::ReadWrite)) = transaction.fs.mount_mode()
            && head.usage.held > 0
            && head.unapplied != (mode == MountMode::ReadWrite)
        {
            return Err(mode_is_fixed(self.name(), head.usage.held));
        }
        if transaction.fs.mount_mode() == Some(MountMode::ReadWrite) {
            apply::remove_drafts(&mut transaction.fs, transaction.lock.as_ref())?;
        }
        Ok(transaction)
    }

    pub(crate) async fn begin_locked(&self, task: Arc<str>) -> Result<Transaction> {
        let patience = self.0.state.0.storage.settings.limits.queue_wait;
        let lock =
            WriteLock::acquire(Arc::clone(&self.0.writers), self.0.lock_file.as_deref(), patience)
                .await?;
        Ok(self.begin(self.latest()?, Some(lock), task))
    }

    fn begin(&self, start: Revision, lock: Option<WriteLock>, task: Arc<str>) -> Transaction {
        let Inner { state, tenant, project, mounted, .. } = &*self.0;
        let fs = Fs::new(state.spills(tenant), mounted.clone(), start.head.clone(), lock.is_some());
        Transaction { fs, stores: state.stores(tenant, Arc::clone(project), task), start, lock }
    }

    pub(crate) fn latest(&self) -> Result<Revision> {
        let latest = self.0.state.0.storage.db.read(|conn| Revision::latest(conn, self.0.id))?;
        latest.ok_or_else(|| Error::NoSandbox(self.0.name.clone()))
    }

    /// Removes the sandbox with all that it holds. Its directory and its project's stores stay.
    pub async fn destroy(&self) -> Result<()> {
        let _alone = self.begin_locked(Arc::default()).await?;
        let id = self.0.id;
        let delete = move |conn: &rusqlite::Connection| {
            conn.execute("DELETE FROM revisions WHERE sandbox = ?", [id])?;
            Ok(conn.execute("DELETE FROM sandboxes WHERE id = ?", [id])?)
        };
        self.0.state.0.storage.write(delete).await?;
        // Whoever still waits on this file finds the sandbox gone.
        drop(self.0.lock_file.as_ref().map(fs::remove_file));
        Ok(())
    }
}

pub(crate) fn mode_is_fixed(name: &str, held: u64) -> Error {
    Error::Conflict(format!(
        "the sandbox `{name}` holds changes to {held} path(s), so its mount's mode can't change: \
         run `toolcell sandbox apply {name}` or `toolcell sandbox rm {name}` first, or name another with --sandbox"
    ))
}
