//! The events of a session, for programs that display it.

mod json;
mod sink;

use std::sync::Arc;

use serde::Serialize;

pub use self::sink::Listener;
pub(crate) use self::{
    json::client_json,
    sink::{EventSink, Followers},
};
use crate::{
    attachment::Attachment,
    machine::Reason,
    message::{Part, ToolCall, ToolResult, Usage},
};

/// Something that has happened in a session.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// Its place in the thread, for [`Session::events`](crate::Session::events). Ids rise, with
    /// gaps. An event that is only seen live has none.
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
#[expect(missing_docs, reason = "each variant's comment describes its fields")]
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
    /// Live only: the answer starts again. Drop the `Text` that has come since the last `Answer`.
    #[non_exhaustive]
    Restarted,
    /// The model has answered. Turns count from 1, through the whole thread.
    #[non_exhaustive]
    Answer {
        turn: u64,
        model: String,
        #[serde(serialize_with = "client_json")]
        parts: Vec<Part>,
        usage: Usage,
        cut_short: Option<String>,
    },
    /// Live only: a call begins.
    #[non_exhaustive]
    Calling {
        #[serde(serialize_with = "client_json")]
        call: ToolCall,
    },
    /// A call has ended. `usage` is a subagent's.
    #[non_exhaustive]
    Result {
        #[serde(serialize_with = "client_json")]
        result: ToolResult,
        usage: Usage,
    },
    /// A hook has changed a call's arguments, or its result.
    #[non_exhaustive]
    Changed {
        #[serde(serialize_with = "client_json")]
        call: Option<ToolCall>,
        #[serde(serialize_with = "client_json")]
        result: Option<ToolResult>,
    },
    /// A hook has the session wait: for the approval of `call`, or else for a message.
    #[non_exhaustive]
    Waiting {
        #[serde(serialize_with = "client_json")]
        call: Option<ToolCall>,
    },
    /// Someone has decided on a call. `member` is who, unless it was in no member's name.
    #[non_exhaustive]
    Decided { call_id: String, approved: bool, member: Option<String> },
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
