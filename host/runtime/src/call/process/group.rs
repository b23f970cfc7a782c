//! The processes of one tool call or one command, and of everything that those have spawned.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    task::Poll,
    time::Duration,
};

use futures_util::{
    StreamExt,
    future::{BoxFuture, Either},
    stream::FuturesUnordered,
};
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, SemaphorePermit};
use toolcell_sandbox::{self as sandbox, Exceeded, Tenant};

use super::{
    Descriptor, IoFault, OutputStream, Pid, Printed, Process, Status,
    signal::{self, SIGKILL},
    table::ProcessTable,
};
use crate::{
    Error, Result,
    call::CallContext,
    policy::Limits,
    wasm::{Engine, Limiter, OWN_INSTANCES, SharedSlot},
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
    table: Mutex<ProcessTable>,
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

/// One of the call's own slots in the pool, or a shared one.
type InstancePermit<'a> = Either<SemaphorePermit<'a>, SharedSlot<'a>>;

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
            instances: Semaphore::new(OWN_INSTANCES as usize - 1),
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
    pub(crate) async fn admit_instance<'a>(
        &'a self,
        engine: &'a Engine,
        tenant: &'a Tenant,
    ) -> Result<InstancePermit<'a>> {
        tokio::select! {
            biased;
            Ok(permit) = self.allowance.instances.acquire() => Ok(Either::Left(permit)),
            slot = engine.admit_process(tenant) => slot.map(Either::Right),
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
        self.table.lock().add(process);
    }

    /// Only the group's own guests call this, so [`Self::drive`] is running and needs no waking.
    pub(super) fn start(&self, process: BoxFuture<'static, Result<()>>) {
        self.started.lock().push(process);
    }

    pub(super) fn note_end(&self, id: Pid, status: Status) {
        self.table.lock().note_end(id, status);
        self.changed.notify_waiters();
    }

    /// Waits for the end of one child of `parent`, or of any. Returns `None` if `parent` catches a
    /// signal first. `parent` is `None` for a tool.
    pub(crate) async fn wait(
        &self,
        parent: Option<&Process>,
        child: Option<Pid>,
    ) -> Result<Option<(Pid, Status)>, IoFault> {
        let parent_id = parent.map_or(self.leader, |parent| parent.id);
        loop {
            let changed = self.changed.notified();
            let ended = self.table.lock().reap(parent_id, child)?;
            if ended.is_some() || parent.is_some_and(|parent| parent.signals.interrupts_wait()) {
                return Ok(ended);
            }
            changed.await;
        }
    }

    pub(crate) async fn wait_for_all(&self) {
        loop {
            let changed = self.changed.notified();
            if self.table.lock().running().next().is_none() {
                return;
            }
            changed.await;
        }
    }

    pub(crate) fn kill(&self, id: Pid, signal: u8, with_descendants: bool) -> Result<(), IoFault> {
        signal::check(signal).map_err(sandbox::Error::Invalid)?;
        let mut targets = self.table.lock().family(id);
        if targets.is_empty() {
            return Err(IoFault::NoSuchProcess);
        }
        if !with_descendants {
            targets.truncate(1);
        }
        if signal != 0 {
            for process in targets {
                process.signals.send(signal);
            }
            self.changed.notify_waiters();
        }
        Ok(())
    }

    pub(crate) fn kill_all(&self) {
        for process in self.table.lock().running() {
            process.signals.send(SIGKILL);
        }
    }

    /// The descriptors of the group's own stdout and stderr.
    pub(crate) fn output(
        &self,
        context: &CallContext,
        limiter: &Limiter,
    ) -> (Descriptor, Descriptor) {
        let printed = self.printed.get_or_init(|| Printed::new(context, limiter).into());
        (
            Descriptor::output(printed, OutputStream::Stdout),
            Descriptor::output(printed, OutputStream::Stderr),
        )
    }

    /// `None` if nobody has asked for [`Self::output`].
    pub(crate) fn printed(&self) -> Option<&Printed> {
        self.printed.get().map(Arc::as_ref)
    }
}

/// Processes refer to their group and to the transaction, and must not keep those alive.
struct ClearOnDrop<'a>(&'a ProcessGroup);

impl Drop for ClearOnDrop<'_> {
    fn drop(&mut self) {
        self.0.started.lock().clear();
        *self.0.table.lock() = ProcessTable::default();
    }
}
