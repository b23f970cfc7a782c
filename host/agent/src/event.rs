//! What happens in a session, for those who show it.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;

use crate::{
    Attachment, File, Part, Reason, Session, ToolCall, ToolResult, Usage, util::now, wire::Track,
};

/// Something that has happened in a session.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// Its place in the thread, for [`Session::events`](crate::Session::events). Ids rise, with
    /// gaps. None for what is only seen live.
    pub id: Option<u64>,
    /// Milliseconds since 1970.
    pub time: u64,
    /// The id of its session, which in a run may be a subagent's.
    pub session: Arc<str>,
    /// The name of that session's agent.
    pub agent: Arc<str>,
    /// What it is.
    #[serde(flatten)]
    pub kind: EventKind,
}

/// The kinds of [`Event`].
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's line tells of its fields")]
pub enum EventKind {
    /// A message has arrived.
    #[non_exhaustive]
    Message { text: String, member: Option<String>, attachments: Vec<Attachment> },
    /// A run has begun, or been taken up again.
    #[non_exhaustive]
    Started,
    /// Live only: a piece of the answer that is being written.
    #[non_exhaustive]
    Text { text: String },
    /// The model has answered. Turns count from 1, through the whole thread.
    #[non_exhaustive]
    Answer { turn: u64, model: String, parts: Vec<Part>, usage: Usage, cut_short: Option<String> },
    /// Live only: a call begins.
    #[non_exhaustive]
    Calling { call: ToolCall },
    /// A call has ended. `usage` is a subagent's.
    #[non_exhaustive]
    Result { result: ToolResult, usage: Usage },
    /// A hook has changed a call's arguments, or its result.
    #[non_exhaustive]
    Changed { call: Option<ToolCall>, result: Option<ToolResult> },
    /// A hook has the session wait: for the approval of `call`, or else for a message.
    #[non_exhaustive]
    Waiting { call: Option<ToolCall> },
    /// Someone has decided on the call of this id.
    #[non_exhaustive]
    Decided { call: String, approved: bool },
    /// From here on the model gets a summary in place of older messages.
    #[non_exhaustive]
    Compacted { summary: String, usage: Usage },
    /// What comes before this was copied from another session.
    #[non_exhaustive]
    Forked { from: String, turn: u64 },
    /// Live only: a retry, or something else that an operator may want to know.
    #[non_exhaustive]
    Notice { text: String },
    /// A run has ended. `error` says why it failed, or who cancelled it if no person did.
    #[non_exhaustive]
    Ended { reason: Reason, error: Option<String> },
}

pub(crate) type Listener = Arc<dyn Fn(Event) + Send + Sync>;

/// Where one session's run reports to.
pub(crate) struct Tap {
    pub(crate) session: Arc<str>,
    pub(crate) agent: Arc<str>,
    pub(crate) listener: Option<Listener>,
    pub(crate) track: Track,
    /// The files that the provider has refused, which are not sent again in this run.
    pub(crate) refused_files: Mutex<Vec<File>>,
}

impl Tap {
    /// One that reports to the same listener.
    pub(crate) fn of(&self, session: &Session) -> Self {
        let (session, agent) = (session.log.id.clone(), session.header.agent.clone());
        Self {
            session,
            agent,
            listener: self.listener.clone(),
            track: self.track.clone(),
            refused_files: Mutex::default(),
        }
    }

    pub(crate) fn tell(
        &self,
        id: Option<u64>,
        time: u64,
        kind: impl FnOnce() -> Option<EventKind>,
    ) {
        if let Some(listener) = &self.listener
            && let Some(kind) = kind()
        {
            listener(Event {
                id,
                time,
                session: self.session.clone(),
                agent: self.agent.clone(),
                kind,
            });
        }
    }

    pub(crate) fn live(&self, kind: impl FnOnce() -> EventKind) {
        self.tell(None, now(), || Some(kind()));
    }

    pub(crate) fn notice(&self, text: String) {
        tracing::info!(session = &*self.session, "{text}");
        self.live(|| EventKind::Notice { text });
    }
}
