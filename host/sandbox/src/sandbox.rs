//! A handle to one sandbox.

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
};

use rusqlite::Connection;

use crate::{
    CallName, Error, Fs, Remote, Result, State, Tenant, Transaction, apply,
    fs::Mounted,
    lock::WriteLock,
    revision::StoredRevision,
    storage::{Lease, Memo, Storage, off_executor},
    tidy,
    time::now_ms,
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

tokio::task_local! {
    /// The sandboxes whose calls the running code is inside.
    static ENTERED: Vec<Sandbox>;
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
    pub(crate) used_at: AtomicI64,
    pub(crate) latest: Memo<Option<StoredRevision>>,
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

    /// The number of paths at which it differs from its mounted directory.
    pub async fn held(&self) -> Result<u64> {
        Ok(self.latest().await?.head.usage.held)
    }

    /// The id of its newest revision.
    pub async fn newest(&self) -> Result<u64> {
        Ok(self.latest().await?.number)
    }

    /// Runs code inside a call, where beginning another transaction would wait for that call.
    pub async fn inside<T>(&self, work: impl Future<Output = T>) -> T {
        let mut entered = ENTERED.try_get().unwrap_or_default();
        entered.push(self.clone());
        ENTERED.scope(entered, work).await
    }

    fn check_outside(&self) -> Result<()> {
        let is_this =
            |other: &Self| other.0.id == self.0.id && Arc::ptr_eq(other.storage(), self.storage());
        match ENTERED.try_with(|entered| entered.iter().any(is_this)) {
            Ok(true) => Err(Error::Invalid(format!(
                "the sandbox `{}` can't be entered from inside one of its calls; use `NativeCall::call`",
                self.name()
            ))),
            _ => Ok(()),
        }
    }

    /// Whether it outlasts the process.
    pub fn is_persistent(&self) -> bool {
        self.storage().dir.is_some() || self.remote().is_some()
    }

    /// Begins a transaction that reads a snapshot and waits for nobody.
    pub async fn begin_read(&self, task: Arc<str>) -> Result<Transaction> {
        self.check_outside()?;
        self.mark_used().await;
        let latest = self.latest().await?;
        if latest.head.table.is_empty() || self.remote().is_some() {
            // It has no objects for the collector to take, or that takes its time.
            return Ok(self.begin(latest, None, None, task));
        }
        self.begin_leased(task).await
    }

    /// As [`Self::begin_read`], for reading any revision.
    pub(crate) async fn begin_leased(&self, task: Arc<str>) -> Result<Transaction> {
        let lease = self.storage().readers.lease()?;
        Ok(self.begin(self.latest().await?, None, Some(lease), task))
    }

    /// Begins a transaction that may write, once those before it have ended.
    pub async fn begin_write(&self, task: Arc<str>) -> Result<Transaction> {
        self.begin_write_as(None, task).await
    }

    /// The same, for a call that may have a name.
    pub async fn begin_write_as(
        &self,
        name: Option<&CallName>,
        task: Arc<str>,
    ) -> Result<Transaction> {
        let mut transaction = self.lock(name, task).await?;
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
        self.lock(None, task).await
    }

    async fn lock(&self, name: Option<&CallName>, task: Arc<str>) -> Result<Transaction> {
        self.check_outside()?;
        if let Some(remote) = self.remote() {
            let (lock, top) =
                Box::pin(WriteLock::claim(remote, self.storage(), self.address(), name)).await?;
            return Ok(self.begin(top.latest(), Some(lock), None, task));
        }
        let lock = WriteLock::acquire(self.storage(), self.0.id).await?;
        self.mark_used().await;
        Ok(self.begin(self.latest().await?, Some(lock), None, task))
    }

    fn begin(
        &self,
        start: StoredRevision,
        lock: Option<WriteLock>,
        lease: Option<Lease>,
        task: Arc<str>,
    ) -> Transaction {
        let Inner { state, tenant, project, mounted, .. } = &*self.0;
        let fs = Fs::new(state.spills(tenant), mounted.clone(), start.head.clone(), lock.is_some());
        let stores = state.stores(tenant, Arc::clone(project), task);
        Transaction { fs, stores, start, lock, _lease: lease, replaced: None }
    }

    /// Keeps the sandbox from expiring. It seldom writes, and a failure fails no call.
    async fn mark_used(&self) {
        let (id, now) = (self.0.id, now_ms());
        if now - self.0.used_at.load(Relaxed) > tidy::use_lag(self.storage()) {
            self.0.used_at.store(now, Relaxed);
            let sql = "UPDATE sandboxes SET used_at = ? WHERE id = ?";
            let update = move |conn: &Connection| Ok(conn.execute(sql, [now, id])?);
            let noted = match self.remote() {
                Some(remote) => {
                    Box::pin(remote.amend(&self.address(), |top| top.used_at = now)).await
                }
                None => self.storage().write(update).await.map(drop),
            };
            if let Err(error) = noted {
                tracing::warn!("can't note the use of the sandbox `{}`: {error}", self.name());
            }
        }
    }

    pub(crate) fn storage(&self) -> &Arc<Storage> {
        &self.0.state.0.storage
    }

    pub(crate) fn remote(&self) -> Option<&Arc<Remote>> {
        self.storage().remote_of(self.tenant())
    }

    pub(crate) async fn latest(&self) -> Result<StoredRevision> {
        if let Some(remote) = self.remote() {
            return Ok(Box::pin(remote.top(&self.address())).await?.body.latest());
        }
        let read = |conn: &Connection| StoredRevision::latest(conn, self.0.id);
        let latest = self.storage().db.remember(&self.0.latest, read)?;
        latest.ok_or_else(|| Error::NoSandbox(self.0.name.clone()))
    }

    /// Removes the sandbox with all that it holds. Its directory and its project's stores stay.
    pub async fn remove(&self) -> Result<()> {
        let mut alone = match self.begin_locked(Arc::default()).await {
            Err(Error::Damaged(_)) if self.remote().is_none() => {
                return tidy::remove_damaged(self.storage(), self.0.id).await;
            }
            begun => begun?,
        };
        if let Some(claim) = alone.claim() {
            return claim.remove_sandbox().await;
        }
        // The directory may be gone, and then so are they.
        drop(apply::remove_drafts(&mut alone.fs, alone.lock.as_ref()));
        off_executor(async move {
            let alone = alone;
            tidy::remove(&alone.fs.objects.storage, alone.start.sandbox)
        })
        .await
    }
}

pub(crate) fn mode_is_fixed(name: &str, held: u64) -> Error {
    Error::Conflict(format!(
        "the sandbox `{name}` holds changes to {held} path(s), so its mount's mode can't change: \
         run `toolcell sandbox apply {name}` or `toolcell sandbox discard {name} .` first, or name another with --sandbox"
    ))
}
