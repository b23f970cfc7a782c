//! The interface between sandboxes and whatever keeps their data.
//!
//! This crate implements [`Storage`] over SQLite, and `toolcell-cluster` implements it over an S3
//! bucket. Another implementation is opened with [`State::open_with`](crate::State::open_with).
//!
//! A storage keeps two kinds of data.
//!
//! - **Objects** are immutable byte strings, named by their [`struct@Hash`]. They hold files' content and
//!   the trees that lead to it. An [`ObjectStore`] reads them, and they are written as part of a
//!   [`Commit`].
//! - **Records** change: sandboxes and their revisions ([`Catalog`], [`StoredSandbox`]), named calls
//!   ([`CallAttempt`]), spills ([`SpillStore`]), sessions' threads ([`Threads`]), tenants
//!   ([`Accounts`]) and owners ([`Owners`]).
//!
//! A revision's [`Head`] is opaque to a storage, which only serializes it and asks for its
//! [links](Head::links) to collect garbage.
//!
//! Several processes may use one storage at once, and any of them may die at any moment. No method
//! may show one tenant's data to another. A method fails with [`Error::Unavailable`](crate::Error::Unavailable) if trying again
//! may help, and with [`Error::Damaged`](crate::Error::Damaged) if stored data can't be decoded.

mod accounts;
mod backends;
mod calls;
mod commit;
mod empty;
mod entry;
mod owners;
mod sandboxes;
mod spills;
mod tables;
mod threads;

use std::{
    any::Any,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use futures_util::future::BoxFuture;

pub(crate) use self::entry::version_conflict;
pub use self::{
    accounts::{Account, Accounts, Token, UnsavedUsage, Usage},
    backends::{Answer, BackendBatch, BackendFactory, Backends, SavedBatch, Scope},
    calls::{CallAttempt, CallTurn, Recorded},
    commit::{Commit, Label, NewRevision, WriteLock},
    empty::EmptySandbox,
    entry::{Condition, Expected, StoreEntry, StorePage, Write},
    owners::{Owners, Ownership, Share},
    sandboxes::{Catalog, RevisionInfo, SandboxRecord, StoredRevision, StoredSandbox},
    spills::{SpillSink, SpillSource, SpillStore},
    tables::{EntryAge, PAGE_BYTES, StoreTables, TableWrites},
    threads::Threads,
};
use crate::{
    Result,
    settings::Settings,
    util::{detached, off_executor},
};

pub use crate::{
    journal::Journal,
    tree::{
        Hash, Head, Link, List, NewObjects, ObjectSource, ObjectStore, Objects, decode, encode,
    },
    util::{Queues, millis, now_ms},
};

/// Everything that a [`State`](crate::State) keeps.
#[async_trait]
pub trait Storage: Catalog + SpillStore + Threads + Accounts + Owners + Any + Send + Sync {
    /// Where committed objects are read from.
    fn objects(&self) -> &Arc<ObjectSource>;

    /// The settings that the storage was opened with.
    fn settings(&self) -> &Settings {
        self.objects().settings()
    }

    /// A private directory on this machine for temporary files and caches, if there is one.
    fn scratch_dir(&self) -> Option<&Path> {
        self.objects().scratch_dir()
    }

    /// Whether the data outlasts the process.
    fn is_persistent(&self) -> bool;

    /// Whether other machines use the same data. If so, no sandbox may mount a directory.
    fn is_shared(&self) -> bool;

    /// Whether [`WriteLock::commit`] blocks its thread. If so, it is run off the async executor.
    fn blocks_thread(&self) -> bool;

    /// The tables of the stores that have no backend. Without them, every store needs a backend.
    fn store_tables(&self) -> Option<&dyn StoreTables> {
        None
    }

    /// Keeps the garbage collector from removing any object that a revision refers to now, for as
    /// long as the guard lives. A storage that waits long enough before it removes an object needs
    /// no guard.
    ///
    /// # Errors
    ///
    /// Fails if the lock behind the guard can't be taken.
    fn protect_objects(&self) -> Result<Option<ReadGuard>> {
        Ok(None)
    }

    /// Tells the storage how to reach a tenant's store backends outside any call. A storage needs
    /// this if it finishes the commits of machines that are lost.
    fn connect_backends(&self, _factory: BackendFactory) {}

    /// Checks that the storage can be reached and works as it must, as far as opening it has not.
    async fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Removes idle sandboxes, revisions past their retention, whatever has expired, and the
    /// objects that nothing refers to any more.
    async fn collect_garbage(&self) -> Result<Tidied>;

    /// Makes `to` a state directory with a copy of the data at one moment, or makes nothing.
    async fn backup(&self, to: PathBuf) -> Result<()>;

    /// Saves what is buffered and stops background work. It is called once, when the last handle to
    /// the state is dropped, and may block briefly.
    fn close(&self);
}

/// The result of [`Storage::protect_objects`].
pub type ReadGuard = Box<dyn Any + Send + Sync>;

/// What a round of garbage collection removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tidied {
    /// Sandboxes that had been idle for too long.
    pub sandboxes: u64,
    /// Revisions past their retention.
    pub revisions: u64,
    /// The bytes of content that nothing needed any more.
    pub bytes: u64,
}

/// Runs `work` on a task that suits the storage, and to its end even if this future is dropped.
pub(crate) async fn run_to_end<T: Send + 'static>(
    storage: &dyn Storage,
    work: BoxFuture<'static, Result<T>>,
) -> Result<T> {
    if storage.blocks_thread() { off_executor(work).await } else { detached(work).await }
}
