//! Looking at a session.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::Value;
use toolcell::Result;

use crate::{
    Event, Reason, Session, ToolCall, Usage, Wire,
    driver::id_of,
    machine::Effect,
    thread::{Header, Place},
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

/// A call that waits for [`Session::approve`] or [`Session::deny`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Approval {
    /// The id of the session to tell, which may be a subagent's.
    pub session: String,
    /// Whom it would be made for.
    pub member: Option<String>,
    /// As it would be made.
    #[serde(serialize_with = "crate::event::shown")]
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
    /// The model that the message in hand asks for, which comes before that.
    pub next_model: Option<String>,
    /// The name of the sandbox that it was given.
    pub sandbox: Option<String>,
    /// The revision that this was at then, for [`diff_between`](toolcell::Sandbox::diff_between).
    pub first_revision: Option<u64>,
    /// The turns of all its runs.
    pub turns: u64,
    /// How many messages the model has yet to see.
    pub unread: usize,
    /// What they have cost, with subagents and summaries. A fork starts at none.
    pub usage: Usage,
    /// The calls that wait for approval, its subagents' too.
    pub approvals: Vec<Approval>,
    /// What it was made with.
    pub metadata: Value,
    /// As its hooks have left it.
    pub state: Value,
    /// Milliseconds since 1970.
    pub created_at: u64,
    /// Of its last entry, likewise.
    pub updated_at: u64,
}

impl Session {
    /// Where it stands.
    pub async fn info(&self) -> Result<Info> {
        let was_taken = self.seat.is_taken();
        let (thread, _) = self.log.load(&self.header).await?;
        let (Header { agent, parent, place, metadata, time, .. }, machine) =
            (&*self.header, &thread.machine);
        let waiting =
            thread.calls.iter().enumerate().filter(|(call, _)| machine.awaits_approval(*call));
        let member = thread.sender.member.as_ref().map(|member| member.name().to_owned());
        let mut approvals = Vec::from_iter(waiting.map(|(_, open)| Approval {
            session: self.id().into(),
            member: member.clone(),
            call: open.call.clone(),
        }));
        let mut is_waiting = true;
        for effect in machine.effects() {
            is_waiting &= match effect {
                Effect::Call(call)
                    if let Ok(child) =
                        self.sessions.get(&id_of(&self.header, thread.turn, call)).await =>
                {
                    let child = Box::pin(child.info()).await?;
                    approvals.extend(child.approvals);
                    child.status == Status::Waiting
                }
                effect => effect == Effect::Wait,
            };
        }
        let status = match thread.run.reason {
            Some(reason) if machine.is_idle() => Status::Ended(reason),
            None if machine.is_idle() => Status::New,
            _ if is_waiting => Status::Waiting,
            _ if was_taken || self.is_running().await? => Status::Running,
            _ if machine.is_cancelled() => Status::Ended(Reason::Cancelled),
            _ => Status::Interrupted,
        };
        let (sandbox, first_revision) = match place {
            Place::Given { name, revision, .. } => (Some(name.clone()), Some(*revision)),
            Place::Own { .. } => (None, None),
        };
        Ok(Info {
            id: self.id().into(),
            agent: agent.to_string(),
            parent: parent.clone(),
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
            metadata: metadata.clone(),
            state: thread.state,
            created_at: *time,
            updated_at: thread.updated,
        })
    }

    /// Up to `limit` events, oldest first: from the start, or `after` an [id](Event::id). Turns
    /// that have been compacted are all still there.
    pub async fn events(&self, after: Option<u64>, limit: usize) -> Result<Vec<Event>> {
        let (mut next, mut events) = (after.unwrap_or(0).saturating_add(1), Vec::new());
        while events.len() < limit {
            let page = self
                .log
                .read(next..next.saturating_add((limit - events.len()).min(256) as u64))
                .await?;
            if page.is_empty() {
                // It may have been removed.
                self.log.length().await?;
                break;
            }
            for timed in page {
                let (session, agent) = (self.log.id.clone(), self.header.agent.clone());
                events.extend(timed.entry.into_event().map(|kind| Event {
                    id: Some(next),
                    time: timed.time,
                    session,
                    agent,
                    kind,
                }));
                next += 1;
            }
        }
        Ok(events)
    }

    /// What the [wire recorder](crate::Sessions::record_wire) has of it and its subagents. If it
    /// has nothing, the error is [`NotFound`](toolcell::ErrorKind::NotFound).
    pub async fn wire(&self) -> Result<Wire> {
        let mut root = self.clone();
        while let Some(parent) = &root.header.parent {
            root = self.sessions.get(parent).await?;
        }
        let file = self.sessions.shared.recorder.file(&root.log);
        crate::util::blocking(move || Wire::examine(root.id(), file)).await
    }
}
