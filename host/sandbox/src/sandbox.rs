//! A handle to one sandbox.

use std::{
    collections::BTreeMap,
    fmt, mem,
    path::{Path, PathBuf},
    sync::{Arc, atomic::AtomicI64},
};

use parking_lot::Mutex;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use crate::{
    Error, Purpose, Remote, Result, Retention, State, Tenant, Transaction,
    apply::MAX_CHECKED,
    fs::Mounted,
    revision::StoredRevision,
    seen::{Accesses, Memory},
    storage::{Memo, Storage, off_executor},
    tidy,
};

/// What becomes of writes to a mounted directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
    /// The sandbox that the running hook may only read.
    static REFUSING_WRITES: Sandbox;
    /// The sandboxes whose calls the running code is inside.
    static ENTERED: Vec<Sandbox>;
}

/// A sandbox. The handle is small, holds no file open, and is cheap to clone.
#[derive(Clone)]
pub struct Sandbox(pub(crate) Arc<Inner>, pub(crate) Client);

/// Who reads and writes through a handle, and so whose reads are the base of its writes.
#[derive(Clone)]
pub(crate) enum Client {
    /// The handle and its clones, for as long as they live.
    Own(Arc<Memory>),
    /// Whoever gives this name, in any process.
    Named(Arc<str>),
}

pub(crate) struct Inner {
    pub(crate) state: State,
    pub(crate) id: i64,
    pub(crate) tenant: Tenant,
    pub(crate) name: String,
    pub(crate) project: Arc<str>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) mounted: Option<Arc<Mounted>>,
    pub(crate) used_at: AtomicI64,
    /// What it had stored when this handle last looked.
    pub(crate) retention: Mutex<Retention>,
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
        Box::pin(self.catch_up(MAX_CHECKED)).await?;
        Ok(self.latest().await?.head.usage.held)
    }

    /// The same handle, for a client whose reads are remembered under a name.
    pub fn for_client(&self, name: &str) -> Self {
        Self(Arc::clone(&self.0), Client::Named(name.into()))
    }

    /// Has a transaction note what it reads and writes of the mounted directory, for the client of
    /// that name, or else for this handle's.
    pub fn watch(&self, transaction: &mut Transaction, client: Option<&str>, purpose: Purpose) {
        let accesses = self.memory(client).map(|memory| Accesses::new(memory, purpose));
        transaction.fs.accesses = accesses.map(Box::new);
    }

    /// Has the client of `fork` know the files as this handle's client does, without the changes
    /// made after the revision `at` that it was forked from.
    pub async fn copy_reads_to(&self, fork: &Self, at: Option<u64>) -> Result<()> {
        let Some((own, other)) = self.memory(None).zip(fork.memory(None)) else { return Ok(()) };
        own.copy_to(&other);
        let Some(at) = at else { return Ok(()) };
        let mut transaction = self.begin_leased(Arc::default()).await?;
        let mut changes = transaction.changes_since(&self.revision(at).await?).await?;
        changes.iter_mut().for_each(|(_, change)| mem::swap(&mut change.base, &mut change.now));
        other.follow(&mut transaction.fs.objects, changes).await
    }

    /// None where no write can reach a user's files.
    pub(crate) fn memory(&self, client: Option<&str>) -> Option<Arc<Memory>> {
        if self.mount()?.mode == MountMode::ReadOnly {
            return None;
        }
        let storage = self.storage();
        let named = |name: &str| storage.memories.get(storage.dir.as_deref(), self.0.id, name);
        Some(match (client, &self.1) {
            (Some(name), _) => named(name),
            (None, Client::Named(name)) => named(name),
            (None, Client::Own(memory)) => Arc::clone(memory),
        })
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

    pub(crate) fn check_outside(&self) -> Result<()> {
        match ENTERED.try_with(|entered| entered.iter().any(|other| self.is(other))) {
            Ok(true) => Err(Error::Invalid(format!(
                "the sandbox `{}` can't be entered from inside one of its calls; use `NativeCall::call`",
                self.name()
            ))),
            _ => Ok(()),
        }
    }

    /// Runs a hook that a call waits for. It may read the last revision, but a write would wait for
    /// that call in turn.
    pub async fn refusing_writes<T>(&self, hook: impl Future<Output = T>) -> T {
        REFUSING_WRITES.scope(self.clone(), hook).await
    }

    pub(crate) fn check_may_lock(&self) -> Result<()> {
        self.check_outside()?;
        match REFUSING_WRITES.try_with(|other| self.is(other)) {
            Ok(true) => Err(Error::Invalid(format!(
                "the sandbox `{}` can't be changed while one of its calls waits for this hook; check `Context::outer_call` first",
                self.name()
            ))),
            _ => Ok(()),
        }
    }

    fn is(&self, other: &Self) -> bool {
        other.0.id == self.0.id && Arc::ptr_eq(other.storage(), self.storage())
    }

    /// Whether it outlasts the process.
    pub fn is_persistent(&self) -> bool {
        self.storage().dir.is_some() || self.remote().is_some()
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
        let mut alone = match self.lock_as_it_is(None, Arc::default()).await {
            Err(Error::Damaged(_)) if self.remote().is_none() => {
                return tidy::remove_damaged(self.storage(), self.0.id).await;
            }
            begun => begun?,
        };
        if let Some(claim) = alone.claim() {
            return claim.remove_sandbox().await;
        }
        off_executor(async move {
            if alone.fs.mounted.is_some() {
                // The directory may be gone, and then so is whatever a crash has left in it.
                let _ = alone.recover().await;
            }
            tidy::remove(&alone.fs.objects.storage, alone.start.sandbox)
        })
        .await
    }
}

pub(crate) fn mode_is_fixed(name: &str, held: u64) -> Error {
    Error::Conflict(format!(
        "the sandbox `{name}` holds changes to {held} path(s), so it can't be written to in another mode: \
         run `toolcell sandbox apply {name}` or `toolcell sandbox discard {name} .` first, or name another with --sandbox"
    ))
}
