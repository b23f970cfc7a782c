//! Locking a sandbox, and committing to it in one database transaction.

use std::{fs::File, path::PathBuf, sync::Arc};

use async_trait::async_trait;
use tokio::sync::OwnedMutexGuard;

use super::{StateDir, calls::Attempt, db::Blocking, gc, revisions, sandboxes::SandboxRow, stores};
use crate::{
    Error, Result,
    journal::Journal,
    storage::{Commit, StoredRevision, StoredSandbox, WriteLock},
    tree::NewObjects,
    util::{lock_file, open_or_create},
};

/// A place in this process's queue for a sandbox, and a file lock against other processes.
pub(super) struct SandboxLock {
    /// It is declared first, so that it is closed before the next in the queue goes on.
    file: Option<File>,
    _turn: OwnedMutexGuard<()>,
}

impl SandboxLock {
    pub(super) async fn acquire(state: &StateDir, sandbox: i64) -> Result<Self> {
        let turn = state.writers.get(sandbox).lock_owned().await;
        let file = match Self::open(state, sandbox)? {
            Some(file) => Some(lock_file(file).await?),
            None => None,
        };
        Ok(Self { file, _turn: turn })
    }

    /// Takes the lock only if nobody has it or waits for it.
    pub(super) fn try_acquire(state: &StateDir, sandbox: i64) -> Result<Option<Self>> {
        let Ok(turn) = state.writers.get(sandbox).try_lock_owned() else { return Ok(None) };
        let file = Self::open(state, sandbox)?;
        if file.as_ref().is_some_and(|file| file.try_lock().is_err()) {
            return Ok(None);
        }
        Ok(Some(Self { file, _turn: turn }))
    }

    pub(super) fn path(state: &StateDir, sandbox: i64) -> Option<PathBuf> {
        state.dir.as_ref().map(|dir| dir.join(format!("locks/{sandbox}")))
    }

    fn open(state: &StateDir, sandbox: i64) -> Result<Option<File>> {
        let Some(path) = Self::path(state, sandbox) else { return Ok(None) };
        open_or_create(&path).map(Some).map_err(Error::io("locking the sandbox"))
    }
}

pub(super) struct LockedSandbox {
    pub(super) sandbox: Arc<SandboxRow>,
    pub(super) lock: SandboxLock,
}

impl LockedSandbox {
    /// Saves all of a commit but its batch. Returns false if that would block and may not.
    fn save(&self, commit: &Commit<'_>, mode: Blocking) -> Result<bool> {
        let state = &self.sandbox.state;
        state.object_table.write_files(&commit.objects)?;
        let saved = state.db.try_write(mode, |conn| {
            if let Some((attempt, outcome)) = commit.outcome {
                Attempt::downcast(attempt)?.row.save(conn, Some(outcome))?;
            }
            stores::apply(conn, &commit.table_writes)?;
            state.object_table.insert(conn, &commit.objects)?;
            if let Some(preceding) = &commit.preceding {
                revisions::insert(conn, self.sandbox.id, preceding)?;
            }
            revisions::insert(conn, self.sandbox.id, &commit.revision)
        })?;
        if saved.is_some() {
            self.sandbox.remember_latest(&commit.revision);
        }
        Ok(saved.is_some())
    }
}

#[async_trait]
impl WriteLock for LockedSandbox {
    fn sandbox(&self) -> &dyn StoredSandbox {
        &*self.sandbox
    }

    async fn base(&self) -> Result<StoredRevision> {
        self.sandbox.read_latest()
    }

    async fn commit(&self, commit: &Commit<'_>) -> Result<()> {
        let save = || self.save(commit, Blocking::Allowed).map(|_| ());
        let Some(batch) = &commit.batch else { return save() };
        match commit.outcome {
            Some((attempt, _)) => Attempt::downcast(attempt)?.send(batch).await?,
            None => batch.send(None).await?,
        }
        batch.settle(save())
    }

    fn try_commit(&self, commit: &Commit<'_>) -> Result<bool> {
        self.save(commit, Blocking::Never)
    }

    async fn remove_sandbox(&self) -> Result<()> {
        gc::remove_sandbox(&self.sandbox.state, self.sandbox.id)
    }

    async fn amend(
        &self,
        revision: &StoredRevision,
        journal: Option<&Journal>,
        objects: NewObjects<'_>,
    ) -> Result<()> {
        let state = &self.sandbox.state;
        state.object_table.write_files(&objects)?;
        state.db.write(|conn| {
            state.object_table.insert(conn, &objects)?;
            revisions::update(conn, self.sandbox.id, revision, journal)
        })
    }

    fn manifest_file(&self) -> Option<&File> {
        self.lock.file.as_ref()
    }
}
