//! Looking at a session.

use std::fmt;

use futures_util::future::BoxFuture;
use serde::{Serialize, Serializer};
use serde_json::Value;
use toolcell::Result;

use crate::{
    event::client_json,
    machine::{Effect, Reason},
    message::{ToolCall, Usage},
    run::{Services, SessionHandle},
    thread::{Entry, SandboxChoice, Thread},
};

/// Where a session stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It has not run yet.
    New,
    /// Some process is running it.
    Running,
    /// It waits for a message or an approval.
    Waiting,
    /// Its run was killed or dropped, and the next goes on from there.
    Interrupted,
    /// Its last run has ended.
    Ended(Reason),
}

/// Writes `new`, `running`, `waiting`, `interrupted`, or the reason.
impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::New => f.write_str("new"),
            Self::Running => f.write_str("running"),
            Self::Waiting => f.write_str("waiting"),
            Self::Interrupted => f.write_str("interrupted"),
            Self::Ended(reason) => reason.fmt(f),
        }
    }
}

impl Serialize for Status {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A call that waits for [`Session::approve`](crate::Session::approve) or
/// [`deny`](crate::Session::deny).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Approval {
    /// The id of the session to decide in, which may be a subagent's.
    pub session: String,
    /// The member that the call would be made for.
    pub member: Option<String>,
    /// The call as it would be made.
    #[serde(serialize_with = "client_json")]
    pub call: ToolCall,
}

/// A session at one moment.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Info {
    /// Its id.
    pub id: String,
    /// The name of its agent.
    pub agent: String,
    /// For a subagent, the id of the session that called it.
    pub parent: Option<String>,
    /// Where it stands.
    pub status: Status,
    /// The start of its first message.
    pub title: Option<String>,
    /// The model that a run was last told to use.
    pub model: Option<String>,
    /// The model that the current message asks for, which takes precedence over `model`.
    pub next_model: Option<String>,
    /// The name of the sandbox that it was given.
    pub sandbox: Option<String>,
    /// That sandbox's revision when the session was made, for
    /// [`diff_between`](toolcell::Sandbox::diff_between).
    pub first_revision: Option<u64>,
    /// The turns of all its runs.
    pub turns: u64,
    /// How many messages the model has yet to see.
    pub unread: usize,
    /// What its runs have cost, including subagents and summaries. A fork starts at zero.
    pub usage: Usage,
    /// The calls that wait for approval, its subagents' too.
    pub approvals: Vec<Approval>,
    /// The metadata that it was made with.
    pub metadata: Value,
    /// Its hooks' state.
    pub state: Value,
    /// When it was made, in milliseconds since 1970.
    pub created_at: u64,
    /// When its last entry was added, in milliseconds since 1970.
    pub updated_at: u64,
}

/// Who has started a run, from [`Session::last_starter`](crate::Session::last_starter).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Starter {
    /// A program that marked the run as [supervised](crate::Run::supervised), and made it in its
    /// own process.
    Supervisor,
    /// Any other program, or a cluster's worker.
    Other,
}

pub(super) fn info<'a>(
    services: &'a Services,
    session: &'a SessionHandle,
) -> BoxFuture<'a, Result<Info>> {
    Box::pin(async move {
        // A run that ends while the thread is being loaded must not look interrupted.
        let was_locked = session.lock.is_held();
        let thread = session.load().await?.thread;
        let (is_waiting, approvals) = waits(services, session, &thread).await?;
        let status = match thread.run.reason {
            Some(reason) if thread.machine.is_idle() => Status::Ended(reason),
            None if thread.machine.is_idle() => Status::New,
            _ if is_waiting => Status::Waiting,
            _ if was_locked || session.is_running().await? => Status::Running,
            _ if thread.machine.is_cancelled() => Status::Ended(Reason::Cancelled),
            _ => Status::Interrupted,
        };
        let header = &session.header;
        let (sandbox, first_revision) = match &header.sandbox {
            SandboxChoice::Given { name, revision, .. } => (Some(name.clone()), Some(*revision)),
            SandboxChoice::Own { .. } => (None, None),
        };
        Ok(Info {
            id: session.id().into(),
            agent: header.agent.to_string(),
            parent: header.parent.clone(),
            status,
            approvals,
            next_model: thread.next_turn().1.model,
            title: thread.title,
            model: thread.model,
            sandbox,
            first_revision,
            turns: thread.turn,
            unread: thread.inbox.len(),
            usage: thread.usage,
            metadata: header.metadata.clone(),
            state: thread.state,
            created_at: header.time,
            updated_at: thread.updated,
        })
    })
}

/// Returns whether the session does nothing but wait for input, and the calls that wait for
/// approval. Both take its subagents into account.
async fn waits(
    services: &Services,
    session: &SessionHandle,
    thread: &Thread,
) -> Result<(bool, Vec<Approval>)> {
    let mut approvals = Vec::new();
    for (index, open) in thread.calls.iter().enumerate() {
        if thread.machine.awaits_approval(index) {
            approvals.push(Approval {
                session: session.id().into(),
                member: thread.sender.member.as_ref().map(|member| member.name().into()),
                call: open.call.clone(),
            });
        }
    }
    let mut is_waiting = true;
    for effect in thread.machine.effects() {
        if let Effect::Call(call) = effect
            && let Ok(Some(child)) = services.open_subagent(session, thread.turn, call).await
        {
            let child = info(services, &child).await?;
            approvals.extend(child.approvals);
            is_waiting &= child.status == Status::Waiting;
        } else {
            is_waiting &= effect == Effect::Wait;
        }
    }
    Ok((is_waiting, approvals))
}

pub(super) async fn last_starter(session: &SessionHandle, since: u64) -> Result<Option<Starter>> {
    const PAGE: u64 = 32;
    // Entry 0 is the header.
    let since = since.max(1);
    let mut end = session.log.length().await?;
    while end > since {
        let start = end.saturating_sub(PAGE).max(since);
        for timed in session.log.read(start..end).await?.into_iter().rev() {
            if let Entry::Started { is_supervised, .. } = timed.entry {
                return Ok(Some(if is_supervised { Starter::Supervisor } else { Starter::Other }));
            }
        }
        end = start;
    }
    Ok(None)
}
