//! Asking for a run, and what comes of one.

use std::{fmt, num::NonZeroU32, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use serde::Serialize;
use tokio::sync::Semaphore;
use toolcell::{Member, Result};

use crate::{
    Event, Reason, Session, Usage,
    agent::at_least_one,
    driver::{self, Caller},
    tap::Listener,
    thread::Thread,
    util::invalid,
    wire::Track,
};

/// How a run has ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The id of its session, and so of its thread.
    pub session: String,
    /// Why it has ended.
    pub reason: Reason,
    /// The text of its last answer, if that had any and called no tool. An answer that the model
    /// has gone on with is joined.
    pub message: Option<String>,
    /// Why the last answer stops early, if it does: such as `length` or `refusal`. The run has
    /// then not completed.
    pub cut_short: Option<String>,
    /// Why it has failed, or who has cancelled it if no person has.
    pub error: Option<String>,
    /// How many answers it has had.
    pub turns: u32,
    /// What it has cost, with subagents and summaries.
    pub usage: Usage,
}

impl Outcome {
    /// Of the thread's last run, if that has ended.
    pub(crate) fn of(session: &str, Thread { run, machine, .. }: &Thread) -> Option<Self> {
        let (reason, turns) = (run.reason.filter(|_| machine.is_idle())?, machine.turns());
        let (message, cut_short, error) =
            (run.message.clone(), run.cut_short.clone(), run.error.clone());
        Some(Self {
            session: session.into(),
            reason,
            message,
            cut_short,
            error,
            turns,
            usage: run.usage,
        })
    }
}

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub(crate) input: Option<crate::Input>,
    pub(crate) model: Option<String>,
    pub(crate) max_turns: Option<NonZeroU32>,
    pub(crate) call_timeout: Option<Duration>,
    pub(crate) permits: Option<Arc<Semaphore>>,
    /// Whom a task that the run takes up is to act for, which may be no member.
    pub(crate) resumer: Option<Option<Arc<Member>>>,
    pub(crate) only_pending: bool,
    pub(crate) is_served: bool,
    pub(crate) listener: Option<Listener>,
    pub(crate) caller: Option<Caller>,
    /// A subagent's, in its caller's recording.
    pub(crate) track: Option<Track>,
    /// Only finish a run that is ending.
    pub(crate) only_to_end: bool,
}

impl Options {
    pub(crate) fn to_end() -> Self {
        Self { only_to_end: true, ..Self::default() }
    }
}

/// A run of a session, which starts when it is awaited. It comes from [`Session::run`].
#[must_use = "it does nothing until it is awaited"]
pub struct Run {
    session: Session,
    options: Options,
}

impl Session {
    /// Does what the thread calls for, until the model has no more to do: answers what has been
    /// sent, and goes on with a run that was interrupted or ended early. If nothing is left, it
    /// returns the last outcome again.
    ///
    /// It waits for another run of this process, and is [`Busy`](toolcell::ErrorKind::Busy) beside
    /// that of another. A model's or a hook's failure is an outcome; an error means that the
    /// session could not be run or saved. If the thread has work and the run can't start, its events
    /// say so too. Dropping the future is like killing the process: to end the run,
    /// [`cancel`](Self::cancel) it.
    ///
    /// In a cluster the workers make the run, and this follows it, or the one that is under way.
    /// Dropping the future leaves it running.
    pub fn run(&self) -> Run {
        Run { session: self.clone(), options: Options::default() }
    }
}

impl Run {
    /// [Sends](Session::send) a message first, but only once it is certain that the run can start.
    pub fn message(mut self, input: impl Into<crate::Input>) -> Self {
        self.options.input = Some(input.into());
        self
    }

    /// The model for this run and later ones, in place of the agent's. A message's own comes first.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.options.model = Some(model.into());
        self
    }

    /// In place of the agent's [limit](crate::Agent::max_turns).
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

    /// Has each of its calls take one of these, for a server's quotas.
    #[doc(hidden)]
    pub fn permits(mut self, permits: Arc<Semaphore>) -> Self {
        self.options.permits = Some(permits);
        self
    }

    /// Notes in the thread that a server makes it.
    #[doc(hidden)]
    pub fn served(mut self) -> Self {
        self.options.is_served = true;
        self
    }

    /// Says who asks for the run. If it takes up a task that was interrupted, ended early or
    /// copied by a fork, that task goes on with their rights; with `None`, with no member's limits.
    /// Without this, it keeps the rights of its sender.
    ///
    /// Another's message that no run has begun to answer keeps its sender's rights. So does
    /// another's task under [`only_pending`](Self::only_pending).
    pub fn resumed_by(mut self, member: Option<Arc<Member>>) -> Self {
        self.options.resumer = Some(member);
        self
    }

    /// Hears what happens, in subagents too. `listener` runs inside the run, and must not block.
    pub fn on_event(mut self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.options.listener = Some(Arc::new(listener));
        self
    }
}

impl IntoFuture for Run {
    type Output = Result<Outcome>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { session, options } = self;
        Box::pin(async move {
            if let Some(parent) = &session.header.parent {
                return Err(invalid(format!(
                    "`{}` is a subagent of the session `{parent}`; run that one, or fork this",
                    session.id()
                )));
            }
            let claim = session.seat.claim(session.id()).await?;
            let outcome = driver::drive(session, claim, options).await?;
            outcome.ok_or_else(|| invalid("the run has no outcome; this is a bug in toolcell"))
        })
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("session", &self.session).finish_non_exhaustive()
    }
}
