//! The host's side of one instance, which all of its imports share.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing)]

use std::sync::Arc;

use tokio::sync::{MappedMutexGuard, MutexGuard};
use toolcell_sandbox::{self as sandbox, Fs, Transaction};
use wasmtime::component::{ResourceTable, ResourceTableError};

use super::wasi::{Capture, Wasi};
use crate::{
    Error, ErrorKind, Result,
    call::{CallContext, Process},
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

    /// The transaction, if the call's grant covers `permission`.
    pub(super) fn granted(
        &mut self,
        permission: Permission<'_>,
    ) -> Result<MutexGuard<'_, Transaction>, Fault> {
        let context = self.context()?;
        context.grant.check(permission).map_err(Fault::Denied)?;
        context.caller.check_share(permission).map_err(Fault::Denied)?;
        let mut transaction = context.transaction.borrow()?;
        transaction.fs.confine(context.grant.paths());
        Ok(transaction)
    }

    pub(super) fn files(&mut self, access: Access) -> Result<MappedMutexGuard<'_, Fs>, Fault> {
        Ok(MutexGuard::map(self.granted(Permission::Files(access))?, |transaction| {
            &mut transaction.fs
        }))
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
        let (limit, key) = match self.process() {
            Some(_) => (self.limits.result.0, "limits.result"),
            None => (self.limits.log.0, "limits.log"),
        };
        self.capture.get_or_insert_with(|| Capture::new(limit, key))
    }

    /// Returns stdout and stderr, and starts them and their limit anew.
    pub(super) fn take_output(&self) -> (Vec<u8>, Vec<u8>) {
        self.capture.as_ref().map(Capture::take).unwrap_or_default()
    }

    /// Logs what a tool has printed. A command's output is its result, and is not logged.
    pub(super) fn log_output(&self) {
        if let Some(capture) = &self.capture
            && self.process().is_none()
        {
            capture.log(&self.plugin.name);
        }
    }

    /// The end of stderr, where a panic leaves its message.
    pub(super) fn stderr_tail(&self) -> Option<String> {
        self.capture.as_ref()?.stderr_tail()
    }

    /// A line with the last refusal that the guest got only as an error code. It is empty if there
    /// was none, or if the guest has `said` the reason itself.
    pub(super) fn refusal(&self, said: &str) -> String {
        match self.capture.as_ref().and_then(Capture::last_refusal) {
            Some(why) if !said.contains(&why) => format!("\n({why})"),
            _ => String::new(),
        }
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
