//! A sandbox's history, and what it holds for its mounted directory.

use std::io::Write;

use toolcell_sandbox::{self as sandbox, Applied, Apply, FileDiff, Revision};

use crate::{Result, Sandbox};

/// Every committed change to a sandbox is a revision, with an id that counts up from 0.
///
/// Only files have a history. Stores are shared by a project, and are never rewound, forked or
/// exported. A mounted directory stays live: a revision pins what the sandbox changed, not what
/// the user edits outside it.
impl Sandbox {
    /// Up to `limit` revisions, newest first: the newest of all, or those `before` an id.
    pub async fn log(&self, before: Option<u64>, limit: usize) -> Result<Vec<Revision>> {
        Ok(Box::pin(self.inner.log(before, limit)).await?)
    }

    /// The id of the newest revision.
    pub async fn revision(&self) -> Result<u64> {
        Ok(self.inner.newest().await?)
    }

    /// Pins the newest revision, so that retention spares it, and returns its id.
    pub async fn snapshot(&self) -> Result<u64> {
        Ok(self.inner.snapshot().await?)
    }

    /// Makes a snapshot an ordinary revision again.
    pub async fn unpin(&self, id: u64) -> Result<()> {
        Ok(self.inner.unpin(id).await?)
    }

    /// Brings back the files of any revision, with their modes and times, as a new revision.
    /// Returns the id to rewind to, to undo that.
    ///
    /// What the sandbox has written to the mounted directory since is taken back too, and the user's
    /// edits are kept. Like any change, that is held until [`apply`](Self::apply), or under `:rw`
    /// written at once. If an edit overlaps it, or the history has not kept a removed file, the
    /// error is a [`Conflict`](crate::ErrorKind::Conflict) and nothing is done.
    /// Files written to the directory get the time of writing, so that builds notice.
    #[doc(alias = "restore")]
    pub async fn rewind(&self, id: u64) -> Result<u64> {
        Ok(Box::pin(self.inner.rewind(id, false)).await?)
    }

    /// As [`rewind`](Self::rewind), but over the user's overlapping edits, which undoing it
    /// brings back, and without the files that the history has not kept.
    pub async fn force_rewind(&self, id: u64) -> Result<u64> {
        Ok(Box::pin(self.inner.rewind(id, true)).await?)
    }

    /// Makes an independent sandbox with these files, this environment and this project, at a cost
    /// that does not depend on their size. A fork of an `:rw` sandbox holds its writes.
    pub async fn fork(&self, name: impl Into<String>) -> Result<Self> {
        Ok(Self::new(&self.host, Box::pin(self.inner.fork(name.into(), None)).await?))
    }

    /// As [`fork`](Self::fork), from an earlier revision.
    pub async fn fork_at(&self, name: impl Into<String>, id: u64) -> Result<Self> {
        Ok(Self::new(&self.host, Box::pin(self.inner.fork(name.into(), Some(id))).await?))
    }

    /// What [`apply`](Self::apply) would do to the mounted directory as it is now; where changes
    /// conflict, what it would do if forced. Without a mount, every file is an addition.
    pub async fn diff(&self) -> Result<Diff> {
        Ok(Diff(self.inner.diff().await?))
    }

    /// What leads from one revision to another, by default the newest.
    pub async fn diff_between(&self, from: u64, to: Option<u64>) -> Result<Diff> {
        Ok(Diff(Box::pin(self.inner.diff_between(from, to)).await?))
    }

    /// Writes held changes to the mounted directory, each file atomically, as a new revision.
    ///
    /// A file that the user has changed too is merged three ways. If changes overlap, nothing is
    /// written and the error is a [`Conflict`](crate::ErrorKind::Conflict) that names the files.
    /// A file that the user saves during the apply is left as it is and stays held, which is a
    /// `Conflict` too. An apply that was interrupted finishes when it is made again.
    pub async fn apply(&self, how: Apply) -> Result<Applied> {
        Ok(Box::pin(self.inner.apply(how)).await?)
    }

    /// Drops what is held at or beneath some paths. Returns the id to rewind to, to undo that.
    pub async fn discard(&self, paths: impl IntoIterator<Item: Into<String>>) -> Result<u64> {
        let paths = Vec::from_iter(paths.into_iter().map(Into::into));
        Ok(Box::pin(self.inner.discard(&paths)).await?)
    }

    /// Writes one checksummed tar, for [`import`](crate::SandboxBuilder::import), with the
    /// environment and every file in sight: the mounted directory's too, but no history.
    /// `out` is used on a thread that may block, and handed back.
    pub async fn export<W: Write + Send + 'static>(&self, out: W) -> Result<W> {
        Ok(Box::pin(self.inner.export(out)).await?)
    }
}

/// The changes between two states of a workspace. `/tmp` is left out.
///
/// It reads one file at a time, and keeps old content from being collected while it lives.
#[derive(Debug)]
pub struct Diff(sandbox::Diff);

impl Diff {
    /// The next change, in path order. Together their patches are one that `git apply` takes.
    pub async fn next(&mut self) -> Result<Option<FileDiff>> {
        Ok(Box::pin(self.0.next()).await?)
    }
}
