//! Taking the sandbox's lock in the middle of a call.
//!
//! Nobody can tell beforehand whether a command line will write. So it starts on a snapshot, and
//! waits for nobody until it first writes or uses the network.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::time::timeout;
use toolcell_sandbox::{CallName, Sandbox, Transaction};

use crate::{Error, ErrorKind, Result, call::CallInfo};

/// A running call has permits that the lock's holder may be waiting for. So after this long it gives
/// them up if it can, and starts again as a call that queues for the lock first.
const MAX_WAIT: Duration = Duration::from_millis(250);

pub(crate) struct LateLock {
    sandbox: Sandbox,
    name: Option<CallName>,
    info: Arc<CallInfo>,
    was_too_late: AtomicBool,
}

impl LateLock {
    pub(crate) fn new(sandbox: Sandbox, name: Option<CallName>, info: Arc<CallInfo>) -> Self {
        Self { sandbox, name, info, was_too_late: AtomicBool::new(false) }
    }

    pub(super) async fn take(&self, transaction: &mut Transaction) -> Result<()> {
        let _waiting = self.info.clock.pause();
        let task = Arc::clone(&self.info.task);
        let mut begin = self.sandbox.begin_write_as(self.name.as_ref(), task);
        let writer = match timeout(MAX_WAIT, &mut begin).await {
            Ok(begun) => begun?,
            Err(_) if self.info.has_used_streams() => begin.await?,
            Err(_) => {
                self.was_too_late.store(true, Relaxed);
                return Err(Error::new(ErrorKind::Busy, "another call is writing to the sandbox"));
            }
        };
        let upgraded = self.sandbox.upgrade(transaction, writer).await.map_err(Error::from);
        if upgraded.as_ref().is_err_and(|error| error.kind() == ErrorKind::Conflict) {
            self.was_too_late.store(true, Relaxed);
        }
        upgraded
    }

    pub(super) fn should_restart(&self) -> bool {
        self.was_too_late.load(Relaxed) && !self.info.has_used_streams()
    }
}
