//! Taking the sandbox's lock in the middle of a call.
//!
//! Nobody can tell beforehand whether a command line will write. So it starts on a snapshot, and
//! waits for nobody until it first writes or uses the network.

use std::{mem, sync::Arc, time::Duration};

use parking_lot::Mutex;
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
}

impl LateLock {
    pub(crate) fn new(sandbox: Sandbox, name: Option<CallName>, info: Arc<CallInfo>) -> Self {
        Self { sandbox, name, info }
    }

    pub(super) async fn take(&self, transaction: &mut Transaction) -> Result<()> {
        let _waiting = self.info.clock.pause();
        let task = Arc::clone(&self.info.task);
        let mut begin = self.sandbox.begin_write_as(self.name.as_ref(), task);
        let writer = match timeout(MAX_WAIT, &mut begin).await {
            Ok(begun) => begun?,
            Err(_) if self.info.restart.ask() => {
                return Err(Error::new(ErrorKind::Busy, "another call is writing to the sandbox"));
            }
            Err(_) => begin.await?,
        };
        let upgraded = self.sandbox.upgrade(transaction, writer).await.map_err(Error::from);
        if upgraded.as_ref().is_err_and(|error| error.kind() == ErrorKind::Conflict) {
            self.info.restart.ask();
        }
        upgraded
    }
}

/// Whether a call starts again. It can't once it has passed output to its caller or has asked a
/// stream for input, and it can do neither once it is to start again.
#[derive(Default)]
pub(crate) struct Restart(Mutex<Decision>);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Decision {
    #[default]
    Open,
    Asked,
    RuledOut,
}

impl Restart {
    /// Returns whether the call will start again.
    fn ask(&self) -> bool {
        self.decide(Decision::Asked)
    }

    /// This comes before each use of the caller's streams.
    pub(crate) fn rule_out(&self) -> Result<()> {
        if !self.decide(Decision::RuledOut) {
            return Err(Error::new(ErrorKind::Busy, "the call is about to start again"));
        }
        Ok(())
    }

    /// Returns whether the call must start again now.
    pub(crate) fn take(&self) -> bool {
        mem::take(&mut *self.0.lock()) == Decision::Asked
    }

    fn decide(&self, wanted: Decision) -> bool {
        let mut decision = self.0.lock();
        if *decision == Decision::Open {
            *decision = wanted;
        }
        *decision == wanted
    }
}
