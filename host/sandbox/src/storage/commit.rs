//! Writing to a sandbox.

use std::fs::File;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{
    backends::BackendBatch,
    calls::CallAttempt,
    sandboxes::{StoredRevision, StoredSandbox},
    tables::TableWrites,
};
use crate::{
    Error, Result,
    journal::Journal,
    tree::{Head, NewObjects},
};

/// What a revision is listed as.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    /// The tool that made the revision, or another action such as `apply`.
    pub action: String,
    /// The start of its arguments.
    pub arguments: String,
}

impl Label {
    const MAX_ARGUMENTS: usize = 100;

    /// Keeps only the first hundred bytes of `arguments`.
    pub fn new(action: &str, arguments: &str) -> Self {
        let end = arguments.floor_char_boundary(Self::MAX_ARGUMENTS);
        let more = if end < arguments.len() { "…" } else { "" };
        Self { action: action.into(), arguments: [&arguments[..end], more].concat() }
    }
}

/// A revision that is about to be stored.
#[derive(Clone, Copy)]
pub struct NewRevision<'a> {
    /// One more than the number of the revision before it.
    pub number: u64,
    /// What made it.
    pub label: &'a Label,
    /// The sandbox's own files.
    pub head: &'a Head,
    /// What it writes to a mounted directory, if anything.
    pub journal: Option<&'a Journal>,
}

/// All that one transaction changes.
pub struct Commit<'a> {
    /// The objects that the revisions refer to and the storage may lack.
    pub objects: NewObjects<'a>,
    /// A revision to store just before `revision`. Only a forced apply to a mount has one.
    pub preceding: Option<NewRevision<'a>>,
    /// The sandbox's next revision.
    pub revision: NewRevision<'a>,
    /// The writes to the storage's own [`StoreTables`](crate::storage::StoreTables).
    pub table_writes: Vec<TableWrites<'a>>,
    /// The writes to a store that a backend keeps.
    pub batch: Option<BackendBatch<'a>>,
    /// The named call that this commit ends, and its outcome.
    pub outcome: Option<(&'a dyn CallAttempt, &'a [u8])>,
}

/// The right to write to one sandbox, until it is dropped or its process dies.
///
/// The methods with a default body are an optimisation, or matter only to a storage that allows
/// mounts.
#[async_trait]
pub trait WriteLock: Send + Sync {
    /// The sandbox that is locked.
    fn sandbox(&self) -> &dyn StoredSandbox;

    /// The newest revision at the time when the lock was taken.
    async fn base(&self) -> Result<StoredRevision>;

    /// Makes all of a commit last, or none of it. It runs on a task of its own, so it is never
    /// cancelled. Only a sandbox with a mount commits twice under one lock.
    ///
    /// A backend's batch can't be taken back. So it is [sent](BackendBatch::send) once nothing else
    /// is likely to fail, and the result of the rest goes through [`BackendBatch::settle`].
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`] if a condition of a store's write does not hold, and
    /// [`Error::OutcomeUnknown`] if a part of the commit may have been made.
    async fn commit(&self, commit: &Commit<'_>) -> Result<()>;

    /// Makes a small commit without a batch on the caller's thread, if that takes no waiting.
    /// Returns whether it did.
    ///
    /// # Errors
    ///
    /// As for [`Self::commit`].
    fn try_commit(&self, _commit: &Commit<'_>) -> Result<bool> {
        Ok(false)
    }

    /// Removes the sandbox and its revisions. It runs on a task of its own.
    async fn remove_sandbox(&self) -> Result<()>;

    /// Replaces the head of the newest revision, and its journal if one is given, once what it
    /// held has been written to the mounted directory.
    async fn amend(
        &self,
        _revision: &StoredRevision,
        _journal: Option<&Journal>,
        _objects: NewObjects<'_>,
    ) -> Result<()> {
        Err(Error::NotSupported("this storage has no sandboxes with a mount".into()))
    }

    /// A file that belongs to the sandbox and outlasts a crash. The steps of a write to the mounted
    /// directory are listed in it, and it is empty otherwise.
    fn manifest_file(&self) -> Option<&File> {
        None
    }
}
