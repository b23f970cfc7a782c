//! One transaction, shared by a call, the calls inside it and all of their processes.
//!
//! They take turns, one operation at a time. Each inner call has a [`Scope`], whose writes can be
//! rolled back. A rollback must not undo the writes of a process that runs beside it. So from a
//! scope's first write to its end, nobody outside that scope gets a turn.

mod backlog;
mod late_lock;
mod open_files;

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use futures_util::FutureExt;
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard, Notify};
use toolcell_sandbox::{PathRules, Savepoint, Transaction};

use self::{backlog::Backlog, open_files::Locations};
pub(super) use self::{
    late_lock::{LateLock, Restart},
    open_files::{Open, OpenFiles},
};
use crate::{Error, ErrorKind, Result, net::BeforeNetwork};

pub(crate) type Turn<'a> = MappedMutexGuard<'a, Transaction>;

/// A handle to the transaction, for one scope and with one view of the files.
#[derive(Clone)]
pub(crate) struct SharedTransaction {
    shared: Arc<Shared>,
    /// `None` for the outermost call.
    scope: Option<Arc<Scope>>,
    /// What the plugin's policy confines it to.
    paths: Option<Arc<PathRules>>,
    /// The names in `/usr/bin`. Only commands see the system's directories.
    programs: Option<Arc<[String]>>,
}

struct Shared {
    state: Mutex<State>,
    /// That of the outermost call.
    backlog: Backlog,
    scope_ended: Notify,
    /// It grows whenever a file may have changed.
    version: AtomicU64,
    /// Why the call must not commit, whatever its guests make of that.
    failure: OnceLock<Error>,
    late_lock: Option<Box<LateLock>>,
    open_files: OpenFiles,
}

struct State {
    transaction: Transaction,
    /// The scopes that have written, from the outermost to the innermost.
    savepoints: Vec<(Arc<Scope>, Savepoint, Locations)>,
}

/// The writes of one call inside another.
struct Scope {
    outer: Option<Arc<Scope>>,
    backlog: Backlog,
    /// Whether its writes stay. It is set when the scope ends.
    is_kept: OnceLock<bool>,
}

/// Ends a scope when it is dropped. The scope's writes are rolled back, unless it is kept.
pub(super) struct ScopeGuard(SharedTransaction);

impl ScopeGuard {
    /// The handle for whatever runs in the scope.
    pub(super) fn transaction(&self) -> SharedTransaction {
        self.0.clone()
    }

    pub(super) fn keep(self) {
        self.end(true);
    }

    /// The next turn carries this out, so that it works in `drop` too.
    fn end(&self, is_kept: bool) {
        if self.0.scope.as_ref().is_some_and(|scope| scope.is_kept.set(is_kept).is_ok()) {
            self.0.shared.scope_ended.notify_waiters();
        }
    }
}

impl Drop for ScopeGuard {
    fn drop(&mut self) {
        self.end(false);
    }
}

impl SharedTransaction {
    /// With a `late_lock`, the transaction is an optimistic one.
    pub(super) fn new(transaction: Transaction, late_lock: Option<Box<LateLock>>) -> Self {
        let shared = Arc::new(Shared {
            state: Mutex::new(State { transaction, savepoints: Vec::new() }),
            backlog: Backlog::default(),
            scope_ended: Notify::new(),
            version: AtomicU64::new(0),
            failure: OnceLock::new(),
            late_lock,
            open_files: OpenFiles::default(),
        });
        Self { shared, scope: None, paths: None, programs: None }
    }

    /// A handle for a tool, whose policy may confine it to `paths`.
    pub(super) fn for_tool(self, paths: Option<&Arc<PathRules>>) -> Self {
        Self { paths: paths.cloned(), programs: None, ..self }
    }

    /// A handle for a command, which sees `programs` in `/usr/bin`.
    pub(super) fn for_command(self, programs: &Arc<[String]>) -> Self {
        Self { programs: Some(Arc::clone(programs)), ..self }
    }

    pub(super) fn begin_scope(&self) -> ScopeGuard {
        let outer = self.scope.clone();
        let scope = Scope { outer, backlog: Backlog::default(), is_kept: OnceLock::new() };
        ScopeGuard(Self { scope: Some(scope.into()), ..self.clone() })
    }

    /// The transaction, for the host itself while no guest runs.
    pub(crate) fn borrow(&self) -> Result<Turn<'_>> {
        let state = self.shared.state.try_lock().map_err(|_| still_in_use())?;
        Ok(MutexGuard::map(state, |state| &mut state.transaction))
    }

    /// Waits for a turn in which to read.
    pub(super) async fn read(&self) -> Result<Turn<'_>> {
        Ok(self.view(self.wait_for_turn().await?))
    }

    /// Waits for a turn in which to write.
    pub(super) async fn write(&self) -> Result<Turn<'_>> {
        let mut state = self.wait_for_turn().await?;
        self.take_late_lock(&mut state).await?;
        let unsaved: Vec<_> =
            self.scopes().take_while(|scope| !state.is_innermost(scope)).collect();
        for scope in unsaved.into_iter().rev() {
            let savepoint = state.transaction.savepoint();
            state.savepoints.push((Arc::clone(scope), savepoint, self.open_files().locations()));
        }
        self.shared.version.fetch_add(1, Relaxed);
        Ok(self.view(state))
    }

    /// Waits until no operation is under way.
    pub(super) async fn wait_until_idle(&self) {
        if self.shared.state.try_lock().is_err() {
            let _idle = self.shared.state.lock().await;
        }
    }

    /// Takes the sandbox's lock, if the call will need it and does not have it yet. After that the
    /// call is never started again, so this comes before any effect that can't be rolled back.
    pub(super) async fn lock_sandbox(&self) -> Result<()> {
        if self.shared.late_lock.is_none() {
            return Ok(());
        }
        self.take_late_lock(&mut *self.shared.state.lock().await).await
    }

    /// [`Self::lock_sandbox`], for the network to call. It does not keep the transaction alive.
    pub(super) fn before_network(&self) -> Option<BeforeNetwork> {
        self.shared.late_lock.as_ref()?;
        let shared = Arc::downgrade(&self.shared);
        Some(Arc::new(move || {
            let shared = shared.upgrade();
            let lock = async {
                let shared = shared.ok_or_else(|| Error::invalid("the call has ended"))?;
                Self { shared, scope: None, paths: None, programs: None }.lock_sandbox().await
            };
            lock.boxed()
        }))
    }

    /// Adds a write to the backlog, which the next turn carries out first. An `offset` of `None`
    /// appends. The file must have been opened for writing in this scope.
    pub(super) fn write_later(
        &self,
        open: &Arc<Open>,
        offset: Option<u64>,
        bytes: &[u8],
    ) -> Result<()> {
        self.backlog().push(open, offset, bytes, self.paths.as_ref())
    }

    /// Whether a writer should take a turn before it adds more to the backlog.
    pub(super) fn is_backlog_full(&self) -> bool {
        self.backlog().is_full()
    }

    /// A number to pass to [`Self::is_unchanged`] later. Ask for it during a turn.
    pub(super) fn version(&self) -> u64 {
        self.shared.version.load(Relaxed)
    }

    /// Whether a file is certain to be as it was at `version`.
    pub(super) fn is_unchanged(&self, open: &Open, version: u64) -> bool {
        self.version() == version && !self.backlog().has_write_to(open)
    }

    pub(super) fn open_files(&self) -> &OpenFiles {
        &self.shared.open_files
    }

    /// Carries out this scope's backlog. That may take long, since the first write to a large file
    /// of the host copies all of it.
    pub(super) async fn flush(&self) -> Result<()> {
        if !self.backlog().is_empty() {
            let _turn = self.read().await?;
        }
        Ok(())
    }

    /// Removes the copies of the unlinked files that nobody has open any more.
    pub(super) async fn remove_closed_copies(&self) -> Result<()> {
        if self.open_files().has_closed_copies() {
            let mut transaction = self.write().await?;
            transaction.fs.confine(None);
            self.open_files().remove_closed_copies(&mut transaction.fs).await?;
        }
        Ok(())
    }

    /// Brings the transaction up to date once all guests have ended.
    pub(super) async fn finish(&self) -> Result<()> {
        let mut transaction = self.read().await?;
        for copy in self.open_files().take_copies() {
            transaction.fs.rm(&copy, false, true).await?;
        }
        Ok(())
    }

    /// Why the call can't commit, if that is certain already.
    pub(super) fn failure(&self) -> Option<&Error> {
        self.shared.failure.get()
    }

    pub(super) fn take_back(self) -> Result<Transaction> {
        Ok(Arc::into_inner(self.shared).ok_or_else(still_in_use)?.state.into_inner().transaction)
    }

    async fn wait_for_turn(&self) -> Result<MutexGuard<'_, State>> {
        loop {
            let mut state = match self.shared.state.try_lock() {
                Ok(state) => state,
                Err(_) => self.shared.state.lock().await,
            };
            if let Some(failure) = self.failure() {
                return Err(failure.clone());
            }
            if state.savepoints.is_empty() && self.shared.backlog.is_empty() {
                return Ok(state);
            }
            let scope_ended = self.shared.scope_ended.notified();
            Box::pin(self.catch_up(&mut state)).await.map_err(|error| self.fail(error))?;
            if state.savepoints.is_empty() || self.scopes().any(|scope| state.is_innermost(scope)) {
                return Ok(state);
            }
            drop(state);
            scope_ended.await;
        }
    }

    /// Carries out the backlog of the innermost scope, and closes the scopes that have ended.
    async fn catch_up(&self, state: &mut State) -> Result<()> {
        loop {
            let innermost = state.savepoints.last().map(|(scope, ..)| Arc::clone(scope));
            let backlog = innermost.as_ref().map_or(&self.shared.backlog, |scope| &scope.backlog);
            let ending = || innermost.as_ref().and_then(|scope| scope.is_kept.get().copied());
            // A scope that is rolled back may have been cut off in the middle of an operation.
            while ending() != Some(false) && !backlog.is_empty() {
                self.shared.version.fetch_add(1, Relaxed);
                backlog.write_first(&mut state.transaction).await?;
            }
            let Some(is_kept) = ending() else { return Ok(()) };
            let Some((_, savepoint, locations)) = state.savepoints.pop() else { return Ok(()) };
            if is_kept {
                state.transaction.release(savepoint);
            } else {
                state.transaction.roll_back(savepoint);
                locations.restore();
                self.shared.version.fetch_add(1, Relaxed);
            }
        }
    }

    async fn take_late_lock(&self, state: &mut State) -> Result<()> {
        match (&self.shared.late_lock, self.failure()) {
            (_, Some(failure)) => Err(failure.clone()),
            (Some(late_lock), None) if !state.transaction.may_write() => {
                Box::pin(late_lock.take(&mut state.transaction))
                    .await
                    .map_err(|error| self.fail(error))
            }
            _ => Ok(()),
        }
    }

    fn fail(&self, error: Error) -> Error {
        self.shared.failure.get_or_init(|| error).clone()
    }

    fn view<'a>(&self, mut state: MutexGuard<'a, State>) -> Turn<'a> {
        state.transaction.fs.confine(self.paths.as_ref());
        state.transaction.fs.show_system(self.programs.as_ref());
        MutexGuard::map(state, |state| &mut state.transaction)
    }

    /// This handle's scope, and then those around it.
    fn scopes(&self) -> impl Iterator<Item = &Arc<Scope>> {
        std::iter::successors(self.scope.as_ref(), |scope| scope.outer.as_ref())
    }

    fn backlog(&self) -> &Backlog {
        self.scope.as_ref().map_or(&self.shared.backlog, |scope| &scope.backlog)
    }
}

impl State {
    fn is_innermost(&self, scope: &Arc<Scope>) -> bool {
        self.savepoints.last().is_some_and(|(innermost, ..)| Arc::ptr_eq(innermost, scope))
    }
}

fn still_in_use() -> Error {
    Error::new(ErrorKind::Busy, "the call's transaction is in use; this is a bug in toolcell")
}
