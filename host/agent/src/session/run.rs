//! Asking for a run.

use std::{fmt, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use tokio::sync::Semaphore;
use toolcell::{Member, Result};

use super::{Input, Intent, Session, authorize, is_person};
use crate::{
    agent::at_least_one,
    event::Event,
    run::{FirstMessage, Outcome, RunOptions, drive},
    util::invalid,
};

/// A run of a session, which starts when it is awaited. It comes from [`Session::run`].
#[must_use = "it does nothing until it is awaited"]
pub struct Run {
    session: Session,
    input: Option<Input>,
    options: RunOptions,
}

impl Run {
    pub(super) fn new(session: Session) -> Self {
        Self { session, input: None, options: RunOptions::default() }
    }

    /// [Sends](Session::send) a message first, but only once it is certain that the run can start.
    pub fn message(mut self, input: impl Into<Input>) -> Self {
        self.input = Some(input.into());
        self
    }

    /// The model for this run and later ones, in place of the agent's. A message's own comes first.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.options.model = Some(model.into());
        self
    }

    /// The limit on turns, in place of the [agent's](crate::Agent::max_turns).
    pub fn max_turns(mut self, turns: u32) -> Self {
        self.options.max_turns = Some(at_least_one(turns));
        self
    }

    /// How long each tool may run, in place of what is configured.
    pub fn call_timeout(mut self, timeout: Duration) -> Self {
        self.options.call_timeout = Some(timeout);
        self
    }

    /// Leaves alone a run that has ended early, unless there is a message to answer. With this, the
    /// run that follows a [`send`](Session::send) can't undo a cancellation that gets there first.
    pub fn only_pending(mut self) -> Self {
        self.options.only_pending = true;
        self
    }

    /// Has each of its calls hold one of these permits while it runs, to limit how many calls
    /// several runs make at once. It applies only to a run that is made in this process.
    pub fn call_permits(mut self, permits: Arc<Semaphore>) -> Self {
        self.options.call_permits = Some(permits);
        self
    }

    /// Notes in the thread that this program will resume the run after a restart. It can then tell
    /// from [`Session::last_starter`] whether someone else has run the session meanwhile.
    pub fn supervised(mut self) -> Self {
        self.options.is_supervised = true;
        self
    }

    /// Says who asks for the run. If it takes up a task that was interrupted, ended early or
    /// copied by a fork, that task goes on with their rights; with `None`, with no member's limits.
    /// Without this, it keeps the rights of its sender. A handle that has a user or a member always
    /// asks with its own member.
    ///
    /// Another's message that no run has begun to answer keeps its sender's rights. So does
    /// another's task under [`only_pending`](Self::only_pending).
    pub fn resumed_by(mut self, member: Option<Arc<Member>>) -> Self {
        self.options.resumer = Some(member);
        self
    }

    /// Receives the run's events, and those of its subagents.
    /// `listener` runs inside the run, and must not block.
    pub fn on_event(mut self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.options.listener = Some(Arc::new(listener));
        self
    }
}

impl IntoFuture for Run {
    type Output = Result<Outcome>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { session, input, mut options } = self;
        Box::pin(async move {
            authorize(&session, Intent::Talk).await?;
            let Session { caller, services, handle } = session.clone();
            if is_person(&caller) {
                options.resumer = Some(caller.member().cloned());
            }
            if let Some(parent) = &handle.header.parent {
                return Err(invalid(format!(
                    "`{}` is a subagent of the session `{parent}`; run that one, or fork this",
                    handle.id()
                )));
            }
            let message = input.map(|input| FirstMessage {
                model: input.sent.model.clone(),
                send: Box::pin(async move { session.send(input).await }),
            });
            let guard = handle.lock.acquire(handle.id()).await?;
            let outcome = drive(services, handle, guard, options, message).await?;
            outcome.ok_or_else(|| invalid("the run has no outcome; this is a bug in toolcell"))
        })
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("session", &self.session).finish_non_exhaustive()
    }
}
