//! One call's view of a sandbox and its stores, and its commit.

mod named;
mod trace;

use std::{collections::BTreeMap, mem, sync::Arc};

use futures_util::future::BoxFuture;

use self::trace::collect_trace;
pub use self::{
    named::CallName,
    trace::{Item, Trace},
};
use crate::{
    Error, Result,
    apply::{Committed, write_through},
    fs::Fs,
    kv::Stores,
    mount::MountMode,
    rebase::rebase,
    seen::{Updates, remember_reads},
    storage::{Label, ReadGuard, Storage, StoredRevision, WriteLock, run_to_end},
    tree::Head,
    util::detached,
    writer::{CallOutcome, Writer},
};

/// A commit up to this size is made on the caller's task, since a hop to another thread costs more.
const MAX_INLINE: u64 = 64 << 10;

/// Files and stores as one call sees them. Dropping it rolls everything back.
pub struct Transaction {
    /// The sandbox's files.
    pub fs: Fs,
    /// The project's stores.
    pub stores: Stores,
    /// The revision that it builds on.
    pub(crate) start: StoredRevision,
    access: Access,
    /// What the call's client knows of the files once this has committed.
    updates: Updates,
}

/// What a transaction holds, to keep the objects that it reads from being collected.
pub(crate) enum Access {
    Read { _guard: Option<ReadGuard> },
    Write(Box<dyn WriteLock>),
}

/// The state of a transaction at one moment. Ending a savepoint also ends those made after it.
#[must_use]
pub struct Savepoint {
    head: Head,
    changed_workspace: bool,
    mark: usize,
}

impl Transaction {
    pub(crate) fn new(fs: Fs, stores: Stores, start: StoredRevision, access: Access) -> Self {
        Self { fs, stores, start, access, updates: Updates::new() }
    }

    /// Takes the revision and the lock of `writer`. Neither may have written anything.
    pub(crate) fn continue_as(&mut self, writer: Self) {
        self.fs.head = writer.fs.head;
        self.fs.writable = true;
        self.fs.open_file = None;
        self.fs.close_host();
        self.start = writer.start;
        self.access = writer.access;
    }

    /// Whether it has the sandbox's write lock.
    pub fn may_write(&self) -> bool {
        matches!(self.access, Access::Write(_))
    }

    /// Whether it has changed a mounted directory in a way that the host won't see yet.
    pub fn holds_changes(&self) -> bool {
        self.fs.changed_workspace
            && self.fs.mount_mode() == Some(MountMode::Held)
            && self.fs.head != self.start.head
    }

    /// Whether committing would write anything.
    pub fn is_dirty(&self) -> bool {
        self.may_write()
            && (!self.stores.buffer.is_empty()
                || self.fs.head != self.start.head
                || self.fs.has_unapplied())
    }

    /// Marks the files and stores as they are now.
    pub fn savepoint(&mut self) -> Savepoint {
        Savepoint {
            mark: self.stores.buffer.mark(),
            head: self.fs.head.clone(),
            changed_workspace: self.fs.changed_workspace,
        }
    }

    /// Keeps what was done since the savepoint.
    pub fn release(&mut self, savepoint: Savepoint) {
        self.stores.buffer.keep(savepoint.mark);
    }

    /// Undoes what was done since the savepoint.
    pub fn roll_back(&mut self, savepoint: Savepoint) {
        self.stores.buffer.undo(savepoint.mark);
        self.fs.head = savepoint.head;
        self.fs.changed_workspace = savepoint.changed_workspace;
        self.fs.open_file = None;
    }

    /// Starts to note each path and key that is used. Store writes get `now` as their time, and
    /// versions that follow from `seed`.
    pub fn start_trace(&mut self, now: u64, seed: u64) {
        self.fs.touched = Some(BTreeMap::new());
        self.stores.start_trace(now, seed);
    }

    /// Returns what was used since [`Self::start_trace`].
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] if the files have more than `limit` bytes.
    pub fn end_trace(&mut self, limit: u64) -> BoxFuture<'_, Result<Trace>> {
        Box::pin(collect_trace(&mut self.fs, &mut self.stores, &self.start.head, limit))
    }

    /// Remembers what the call has read as known to its client, whether or not the call commits.
    /// `result` is the text that the client gets.
    pub fn remember_reads<'a>(&'a mut self, result: &'a [&'a [u8]]) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let Some(accesses) = &mut self.fs.accesses else { return Ok(()) };
            remember_reads(accesses, &mut self.fs.objects, result).await
        })
    }

    /// Merges each write with what others have done to its file since the writer saw it, and
    /// returns notes that say so. `result` is the text that the call's client gets.
    ///
    /// # Errors
    ///
    /// [`Error::WriteConflict`] if a write can't be merged.
    pub fn rebase<'a>(&'a mut self, result: &'a [&'a [u8]]) -> BoxFuture<'a, Result<Vec<String>>> {
        // The accesses are taken out, so that the merge's own reads and writes are not noted.
        let Some(accesses) = self.fs.accesses.take_if(|accesses| !accesses.writes.is_empty())
        else {
            return Box::pin(std::future::ready(Ok(Vec::new())));
        };
        Box::pin(async move {
            let rebased = rebase(&mut self.fs, &accesses, result).await;
            self.fs.accesses = Some(accesses);
            let (updates, notes) = rebased?;
            self.updates = updates;
            Ok(notes)
        })
    }

    /// Commits the files, the stores and a named call's outcome together.
    ///
    /// If the future is dropped, the commit either has not begun or goes on to its end.
    ///
    /// # Errors
    ///
    /// Nothing is committed, unless the error is [`Error::OutcomeUnknown`], or for a named call
    /// [`Error::Unavailable`].
    pub fn commit(
        mut self,
        label: Label,
        outcome: Option<(CallName, Vec<u8>)>,
    ) -> BoxFuture<'static, Result<Committed>> {
        if self.is_dirty() {
            return Box::pin(self.commit_changes(label, outcome));
        }
        let Some((name, outcome)) = outcome else {
            return Box::pin(std::future::ready(Ok(Committed::default())));
        };
        let is_inline = self.storage().blocks_thread();
        let work: BoxFuture<'static, Result<Committed>> = Box::pin(async move {
            name.finish(outcome).await?;
            self.remember_writes(&[]);
            Ok(Committed::default())
        });
        // A storage that blocks finishes its one write by itself. Any other may have to retry, which
        // needs a task that keeps the lock and the call's turn.
        if is_inline { work } else { Box::pin(detached(work)) }
    }

    async fn commit_changes(
        mut self,
        label: Label,
        outcome: Option<(CallName, Vec<u8>)>,
    ) -> Result<Committed> {
        let bytes = self.fs.objects.staged_bytes()
            + self.stores.buffer.bytes()
            + outcome.as_ref().map_or(0, |(_, bytes)| bytes.len() as u64);
        if bytes <= MAX_INLINE
            && !self.fs.has_unapplied()
            && self.writer()?.try_save(&label, borrow(&outcome)).await?
        {
            self.remember_writes(&[]);
            return Ok(Committed::default());
        }
        let storage = self.storage();
        let work = async move {
            let backend_store = self.stores.written_backend_store().map(str::to_owned);
            let mut writer = self.writer()?;
            let committed = if writer.must_apply() {
                write_through(&mut writer, &label, borrow(&outcome)).await?
            } else {
                writer.save(&label, borrow(&outcome), None).await?;
                Committed::default()
            };
            self.remember_writes(&committed.dropped);
            if let Some(store) = backend_store {
                self.stores.apply_retention(&store).await;
            }
            Ok(committed)
        };
        run_to_end(&*storage, Box::pin(work)).await
    }

    /// Tells the client's memory of the writes that have committed, but for the `dropped` paths.
    fn remember_writes(&mut self, dropped: &[String]) {
        let Some(accesses) = &self.fs.accesses else { return };
        let mut updates = mem::take(&mut self.updates);
        if !dropped.is_empty() {
            updates.retain(|(path, _)| !dropped.contains(&path.to_string()));
        }
        accesses.memory.update(updates);
    }

    fn storage(&mut self) -> Arc<dyn Storage> {
        Arc::clone(&self.fs.spills().storage)
    }

    pub(crate) fn writer(&mut self) -> Result<Writer<'_>> {
        let Access::Write(lock) = &self.access else {
            return Err(Error::Invalid("the transaction may only read".into()));
        };
        Ok(Writer {
            fs: &mut self.fs,
            stores: &mut self.stores,
            start: &mut self.start,
            lock: &**lock,
            replaced: None,
        })
    }
}

fn borrow(outcome: &Option<(CallName, Vec<u8>)>) -> CallOutcome<'_> {
    outcome.as_ref().map(|(name, bytes)| (name.attempt(), bytes.as_slice()))
}
