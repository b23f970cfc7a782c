//! The processes of one tool call or one command, and of everything that those have spawned.

use std::{
    collections::BTreeMap,
    future::poll_fn,
    pin::pin,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    task::Poll,
    time::Duration,
};

use futures_util::{StreamExt, future::BoxFuture, stream::FuturesUnordered};
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, SemaphorePermit};
use toolcell_sandbox::{self as sandbox, Exceeded};

use super::{Descriptor, IoFault, OutputStream, Pid, Printed, Process, Status, signal::{self, SIGKILL}};
use crate::{
    Error, Result,
    call::CallContext,
    policy::Limits,
    wasm::{Engine, MAX_DEPTH},
};

/// A loop may start jobs faster than they end. So at the limit, it waits this long for one to end.
const WAIT_AT_LIMIT: Duration = Duration::from_secs(3);

/// Scripts take 1 for the system's own process, and 0 for none.
const FIRST_ID: Pid = 100;

/// A process can wait for and signal only those of its own group.
pub(crate) struct ProcessGroup {
    /// The tool or command that the group is for.
    pub(crate) leader: Pid,
    allowance: Arc<Allowance>,
    table: Mutex<BTreeMap<Pid, Entry>>,
    /// A process has ended, or has caught a signal.
    changed: Notify,
    /// The processes that [`Self::drive`] has not taken over yet.
    started: Mutex<Vec<BoxFuture<'static, Result<()>>>>,
    printed: OnceLock<Arc<Printed>>,
}

/// What all the groups of one call share.
struct Allowance {
    next_id: AtomicU32,
    /// A permit for each process that may be spawned.
    processes: Semaphore,
    /// A permit for each further instance that the call's place in the pool has room for.
    instances: Semaphore,
}

struct Entry {
    /// Its parent, or after the parent's end its nearest ancestor that still runs.
    ancestor: Pid,
    /// Whether `ancestor` is its parent, and so may wait for it.
    is_child: bool,
    state: State,
}

enum State {
    Running(Arc<Process>),
    Ended(Status),
}

/// Counts as one of the call's processes until it is dropped.
pub(super) struct ProcessPermit(Arc<Allowance>);

impl Drop for ProcessPermit {
    fn drop(&mut self) {
        self.0.processes.add_permits(1);
    }
}

impl ProcessGroup {
    /// The group of an outermost call.
    pub(crate) fn new(limits: &Limits) -> Arc<Self> {
        Self::sharing(Arc::new(Allowance {
            next_id: AtomicU32::new(FIRST_ID),
            processes: Semaphore::new(limits.processes as usize),
            instances: Semaphore::new(MAX_DEPTH as usize - 1),
        }))
    }

    /// The group of a call inside this group's.
    pub(crate) fn nested(&self) -> Arc<Self> {
        Self::sharing(Arc::clone(&self.allowance))
    }

    fn sharing(allowance: Arc<Allowance>) -> Arc<Self> {
        Arc::new(Self {
            leader: allowance.next_id.fetch_add(1, Relaxed),
            allowance,
            table: Mutex::default(),
            changed: Notify::new(),
            started: Mutex::default(),
            printed: OnceLock::new(),
        })
    }

    /// Runs the group's leader, and beside it every process that is spawned, until all have ended.
    /// The first error ends them all.
    pub(crate) async fn drive<T>(&self, leader: impl Future<Output = Result<T>>) -> Result<T> {
        let mut leader = pin!(leader);
        let mut result = None;
        // Most calls spawn nothing, and so allocate nothing here.
        let mut running: Option<FuturesUnordered<_>> = None;
        let _cleanup = ClearOnDrop(self);
        poll_fn(|cx| {
            if result.is_none()
                && let Poll::Ready(ended) = leader.as_mut().poll(cx)
            {
                result = Some(ended?);
            }
            loop {
                for process in self.started.lock().drain(..) {
                    running.get_or_insert_default().push(process);
                }
                match running.as_mut().map(|running| running.poll_next_unpin(cx)) {
                    Some(Poll::Ready(Some(ended))) => ended?,
                    _ if !self.started.lock().is_empty() => {}
                    Some(Poll::Pending) => return Poll::Pending,
                    Some(Poll::Ready(None)) | None => break,
                }
            }
            result.take().map_or(Poll::Pending, |result| Poll::Ready(Ok(result)))
        })
        .await
    }

    /// Waits for room in the engine's pool, for an instance that is not the call's first.
    pub(crate) async fn admit_instance<'a>(&'a self, engine: &'a Engine) -> Result<SemaphorePermit<'a>> {
        tokio::select! {
            biased;
            Ok(permit) = self.allowance.instances.acquire() => Ok(permit),
            permit = engine.admit_process() => permit,
        }
    }

    pub(super) async fn admit_process(&self, limits: &Limits) -> Result<(Pid, ProcessPermit)> {
        let processes = &self.allowance.processes;
        let Ok(Ok(permit)) = tokio::time::timeout(WAIT_AT_LIMIT, processes.acquire()).await else {
            let what = "the number of its processes";
            return Err(Error::limit(Exceeded::count(what, limits.processes, "limits.processes")));
        };
        permit.forget();
        let id = self.allowance.next_id.fetch_add(1, Relaxed);
        Ok((id, ProcessPermit(Arc::clone(&self.allowance))))
    }

    pub(super) fn add(&self, process: &Arc<Process>) {
        let state = State::Running(Arc::clone(process));
        self.table.lock().insert(process.id, Entry { ancestor: process.parent, is_child: true, state });
    }

    /// Only the group's own guests call this, so [`Self::drive`] is running and needs no waking.
    pub(super) fn start(&self, process: BoxFuture<'static, Result<()>>) {
        self.started.lock().push(process);
    }

    pub(super) fn note_end(&self, id: Pid, status: Status) {
        let mut table = self.table.lock();
        let Some(Entry { ancestor, is_child, .. }) = table.remove(&id) else { return };
        table.retain(|_, entry| entry.ancestor != id || matches!(entry.state, State::Running(_)));
        for orphan in table.values_mut().filter(|entry| entry.ancestor == id) {
            orphan.ancestor = ancestor;
            orphan.is_child = false;
        }
        if is_child {
            table.insert(id, Entry { ancestor, is_child, state: State::Ended(status) });
        }
        self.changed.notify_waiters();
    }

    /// Waits for the end of one child of `parent`, or of any. Returns `None` if `parent` catches a
    /// signal first. `parent` is `None` for a tool.
    pub(crate) async fn wait(
        &self,
        parent: Option<&Process>,
        child: Option<Pid>,
    ) -> Result<Option<(Pid, Status)>, IoFault> {
        let count_caught = || parent.map(|parent| parent.signals.count_caught());
        let caught = count_caught();
        loop {
            let changed = self.changed.notified();
            let ended = self.reap(parent.map_or(self.leader, |parent| parent.id), child)?;
            if ended.is_some() || count_caught() != caught {
                return Ok(ended);
            }
            changed.await;
        }
    }

    fn reap(&self, parent: Pid, child: Option<Pid>) -> Result<Option<(Pid, Status)>, IoFault> {
        let mut table = self.table.lock();
        let candidates = table.range(child.unwrap_or(Pid::MIN)..=child.unwrap_or(Pid::MAX));
        let mut children =
            candidates.filter(|(_, entry)| entry.is_child && entry.ancestor == parent).peekable();
        children.peek().ok_or(IoFault::NoSuchProcess)?;
        let ended = children.find_map(|(id, entry)| match entry.state {
            State::Ended(status) => Some((*id, status)),
            State::Running(_) => None,
        });
        if let Some((id, _)) = ended {
            table.remove(&id);
        }
        Ok(ended)
    }

    pub(crate) async fn wait_for_all(&self) {
        loop {
            let changed = self.changed.notified();
            if self.table.lock().values().all(|entry| matches!(entry.state, State::Ended(_))) {
                return;
            }
            changed.await;
        }
    }

    pub(crate) fn kill(&self, id: Pid, signal: u8, with_descendants: bool) -> Result<(), IoFault> {
        signal::check(signal).map_err(sandbox::Error::Invalid)?;
        let table = self.table.lock();
        if !table.get(&id).is_some_and(|entry| matches!(entry.state, State::Running(_))) {
            return Err(IoFault::NoSuchProcess);
        }
        // A process has a higher id than its ancestors.
        let mut targets = Vec::new();
        for (other, entry) in table.range(id..) {
            if let State::Running(process) = &entry.state
                && signal != 0
                && (*other == id || (with_descendants && targets.contains(&entry.ancestor)))
            {
                targets.push(*other);
                process.signals.send(signal);
            }
        }
        self.changed.notify_waiters();
        Ok(())
    }

    pub(crate) fn kill_all(&self) {
        for entry in self.table.lock().values() {
            if let State::Running(process) = &entry.state {
                process.signals.send(SIGKILL);
            }
        }
    }

    /// The descriptors of the group's own stdout and stderr.
    pub(crate) fn output(&self, context: &CallContext) -> (Descriptor, Descriptor) {
        let printed = self.printed.get_or_init(|| Printed::new(context).into());
        (Descriptor::output(printed, OutputStream::Stdout), Descriptor::output(printed, OutputStream::Stderr))
    }

    /// `None` if nobody has asked for [`Self::output`].
    pub(crate) fn printed(&self) -> Option<&Printed> {
        self.printed.get().map(Arc::as_ref)
    }
}

/// The futures that have not been taken over refer to their group, and would keep it alive.
struct ClearOnDrop<'a>(&'a ProcessGroup);

impl Drop for ClearOnDrop<'_> {
    fn drop(&mut self) {
        self.0.started.lock().clear();
        self.0.table.lock().clear();
    }
}
