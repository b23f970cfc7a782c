//! The interface between a session and whatever makes its runs.

use std::{convert::Infallible, fmt, sync::Arc};

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use toolcell::{Host, Result};

use super::{RunCursor, RunOptions, Services, SessionHandle};
use crate::event::Listener;

/// Makes sessions' runs. The default executor makes each in the process that asks for it.
///
/// A `key` is that of [`Assignment::key`](super::Assignment::key).
#[async_trait]
pub trait Executor: Send + Sync + 'static {
    /// Whether runs are made in the process that asks for them. Only then does that process lock
    /// its sessions against others of its machine, and record the wire.
    fn runs_in_process(&self) -> bool;

    /// Refuses a setup that this executor can't honour. It is called when the
    /// [`Sessions`](crate::Sessions) are built.
    fn check(&self, setup: &Setup<'_>) -> Result<()>;

    /// Has the run made, and moves the cursor to its end. It is called when the thread calls for a
    /// run, and for one session at most once at a time in each process.
    async fn execute(&self, run: &mut RunCursor) -> Result<RunEnd>;

    /// Whether a run is under way that goes on even if no call of [`execute`](Self::execute) waits
    /// for it.
    async fn is_running(&self, key: &str) -> Result<bool>;

    /// Tells such a run, if there is one, that its thread has grown to `length`.
    async fn wake(&self, key: &str, length: u64) -> Result<()>;

    /// Sends the events of a session's runs to a listener, whoever asks for those runs, until the
    /// future is dropped. The future ends only if the session can no longer be read.
    fn watch(&self, watch: Watch) -> BoxFuture<'static, Result<Infallible>>;
}

/// How some [`Sessions`](crate::Sessions) are being set up, for [`Executor::check`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Setup<'a> {
    /// Their host.
    pub host: &'a Host,
    /// Whether a [recording](crate::SessionsBuilder::replay) is to answer in place of the models.
    pub replays: bool,
    /// Whether the environment switches the [wire recorder](crate::Sessions::record_wire) on.
    pub records: bool,
}

/// Whose run has ended when [`Executor::execute`] returns. Unless it is the caller's own, the
/// executor is called again for any message that is still unread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunEnd {
    /// The run that was asked for.
    Own,
    /// A run that was already under way.
    Other,
    /// No run has ended since the cursor's position. The executor was still finishing an earlier
    /// one, and has started none.
    Missed,
}

/// A request to follow a session, for [`Executor::watch`].
pub struct Watch {
    pub(crate) services: Arc<Services>,
    pub(crate) session: SessionHandle,
    pub(crate) listener: Listener,
}

impl Watch {
    /// Opens a cursor at the end of the session's thread, whose events go to the listener.
    pub fn open(self) -> BoxFuture<'static, Result<RunCursor>> {
        Box::pin(async move {
            let options = RunOptions {
                listener: Some(self.listener),
                only_to_end: true,
                ..Default::default()
            };
            RunCursor::load(self.services, self.session, options, None).await
        })
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").field("session", &self.session.id()).finish_non_exhaustive()
    }
}
