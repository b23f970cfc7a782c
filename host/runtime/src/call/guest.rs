//! The host's side of one instance, which all of its imports share.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing)]

use std::sync::Arc;

use tokio::sync::MappedMutexGuard;
use toolcell_sandbox::{self as sandbox, Fs};
use wasmtime::component::{ResourceTable, ResourceTableError};

use super::{
    process::Process,
    transaction::Turn,
    wasi::{self, Capture, STDERR_TAIL, Wasi},
};
use crate::{
    Error, ErrorKind, Result,
    call::CallContext,
    net::Egress,
    plugin::Plugin,
    policy::{Access, Limits, Permission},
    wasm::Limiter,
};

/// The most walkers, and the most spill writers, that may be open at once. Each holds memory or a file.
const MAX_OPEN: usize = 16;

pub(super) struct Guest {
    pub(super) plugin: Arc<Plugin>,
    pub(super) limiter: Limiter,
    pub(super) limits: Arc<Limits>,
    /// `None` while the plugin describes itself, and while a backend is idle.
    pub(super) context: Option<CallContext>,
    pub(super) table: ResourceTable,
    pub(super) open_walkers: usize,
    pub(super) open_writers: usize,
    pub(super) wasi: Wasi,
    /// These two are made on first use, which most calls never get to.
    capture: Option<Capture>,
    egress: Option<Arc<Egress>>,
}

impl Guest {
    pub(super) fn new(
        plugin: Arc<Plugin>,
        limits: Arc<Limits>,
        limiter: Limiter,
        context: Option<CallContext>,
    ) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(limits.handles as usize);
        Self {
            plugin,
            limiter,
            limits,
            context,
            table,
            open_walkers: 0,
            open_writers: 0,
            wasi: Wasi::default(),
            capture: None,
            egress: None,
        }
    }

    pub(super) fn context(&self) -> Result<&CallContext> {
        self.context.as_ref().ok_or_else(outside_a_call)
    }

    /// `None` unless the guest runs as a command.
    pub(super) fn process(&self) -> Option<&Process> {
        self.context.as_ref()?.process.as_deref()
    }

    /// Waits for a turn on the transaction, if the call's grant covers `permission`.
    pub(super) async fn granted(&mut self, permission: Permission<'_>) -> Result<Turn<'_>, Fault> {
        let context = self.context()?;
        context.granted(permission).await
    }

    pub(super) async fn files(
        &mut self,
        access: Access,
    ) -> Result<MappedMutexGuard<'_, Fs>, Fault> {
        let context = self.context()?;
        context.files(access).await
    }

    /// The fault for an answer that would not fit into the guest's memory.
    pub(super) fn too_large(&self, what: &str) -> Fault {
        Fault::Failed(sandbox::Error::TooLarge(self.limiter.exceeded(what)))
    }

    /// `None` outside a call.
    pub(super) fn egress(&mut self) -> Option<Arc<Egress>> {
        let context = self.context.as_ref()?;
        Some(Arc::clone(self.egress.get_or_insert_with(|| context.egress().into())))
    }

    pub(super) fn capture(&mut self) -> &Capture {
        self.capture.get_or_insert_with(|| Capture::new(self.limits.log.0))
    }

    /// Logs what has been captured, and starts its limit anew.
    pub(super) fn log_output(&self) {
        if let Some(capture) = &self.capture {
            capture.log(&self.plugin.name);
        }
    }

    /// The end of stderr, where a panic leaves its message. A process that has been spawned has
    /// shown its stderr to somebody already.
    pub(super) fn stderr_tail(&self) -> Option<String> {
        let of_leader = || {
            let group = &self.context.as_ref()?.group;
            if self.process()?.id != group.leader {
                return None;
            }
            wasi::tail(&group.printed()?.end_of_stderr(2 * STDERR_TAIL))
        };
        self.capture.as_ref().and_then(Capture::stderr_tail).or_else(of_leader)
    }

    /// The last refusal that the guest got only as an error code.
    pub(super) fn last_refusal(&self) -> Option<String> {
        self.capture.as_ref()?.last_refusal()
    }

    /// A line with the last refusal. It is empty if there was none, or if the guest has `said` the
    /// reason itself.
    pub(super) fn refusal(&self, said: &str) -> String {
        match self.last_refusal() {
            Some(why) if !said.contains(&why) => format!("\n({why})"),
            _ => String::new(),
        }
    }
}

impl Drop for Guest {
    /// A guest that runs out of time is dropped without a word, and its output is wanted most then.
    fn drop(&mut self) {
        self.log_output();
    }
}

pub(super) fn outside_a_call() -> Error {
    Error::new(ErrorKind::Trap, "it used a capability, and those are available only during a call")
}

pub(super) fn check_open(count: usize, what: &str) -> Result<(), Fault> {
    if count >= MAX_OPEN {
        let exceeded =
            sandbox::Exceeded::count(format!("the number of open {what}"), MAX_OPEN, "fixed");
        return Err(Fault::Failed(sandbox::Error::TooLarge(exceeded)));
    }
    Ok(())
}

/// Why a host function did not succeed. `?` hands the guest an error, unless the call can't go on.
#[expect(unreachable_pub, reason = "the generated traits name it")]
pub enum Fault {
    Failed(sandbox::Error),
    Denied(String),
    Trap(wasmtime::Error),
}

impl From<sandbox::Error> for Fault {
    fn from(error: sandbox::Error) -> Self {
        use sandbox::Error::{Backend, Damaged, Database, Io, Quota, Unavailable};
        match error {
            // The guest must not be able to carry on, and commit, after one of these.
            Quota(_) | Backend(_) | Damaged(_) | Database(_) | Io { .. } | Unavailable(_) => {
                Error::from(error).into()
            }
            _ => Self::Failed(error),
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Trap(error.into())
    }
}

impl From<ResourceTableError> for Fault {
    fn from(error: ResourceTableError) -> Self {
        Self::Trap(error.into())
    }
}
