//! What happens in a session, for those who show it.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::{Attachment, Part, Reason, ToolCall, ToolResult, Usage};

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
    /// Live only: the answer starts again. Drop the `Text` that has come since the last `Answer`.
    #[non_exhaustive]
    Restarted,
    /// The model has answered. Turns count from 1, through the whole thread.
    #[non_exhaustive]
    Answer {
        turn: u64,
        model: String,
        #[serde(serialize_with = "shown")]
        parts: Vec<Part>,
        usage: Usage,
        cut_short: Option<String>,
    },
    /// Live only: a call begins.
    #[non_exhaustive]
    Calling {
        #[serde(serialize_with = "shown")]
        call: ToolCall,
    },
    /// A call has ended. `usage` is a subagent's.
    #[non_exhaustive]
    Result {
        #[serde(serialize_with = "shown")]
        result: ToolResult,
        usage: Usage,
    },
    /// A hook has changed a call's arguments, or its result.
    #[non_exhaustive]
    Changed {
        #[serde(serialize_with = "shown")]
        call: Option<ToolCall>,
        #[serde(serialize_with = "shown")]
        result: Option<ToolResult>,
    },
    /// A hook has the session wait: for the approval of `call`, or else for a message.
    #[non_exhaustive]
    Waiting {
        #[serde(serialize_with = "shown")]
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

/// The JSON that clients get. It is apart from the types' own, which is how threads are stored.
pub(crate) trait Shown {
    fn json(&self) -> Value;
}

pub(crate) fn shown<S: Serializer>(value: &impl Shown, serializer: S) -> Result<S::Ok, S::Error> {
    value.json().serialize(serializer)
}

impl Shown for Part {
    fn json(&self) -> Value {
        match self {
            Self::Text(text) => json!({ "type": "text", "text": text }),
            Self::File(file) => {
                json!({ "type": "file", "name": file.name, "media_type": file.media_type, "base64": file.base64 })
            }
            Self::Call(call) => json!({ "type": "call", "call": call.json() }),
            Self::Result(result) => json!({ "type": "result", "result": result.json() }),
            Self::Opaque { api, value } => json!({ "type": "opaque", "api": api, "value": value }),
        }
    }
}

impl Shown for ToolCall {
    fn json(&self) -> Value {
        json!({ "id": self.id, "tool": self.tool, "arguments": self.arguments })
    }
}

impl Shown for ToolResult {
    fn json(&self) -> Value {
        json!({ "id": self.id, "parts": self.parts.json(), "is_error": self.is_error })
    }
}

impl<T: Shown> Shown for Vec<T> {
    fn json(&self) -> Value {
        self.iter().map(T::json).collect()
    }
}

impl<T: Shown> Shown for Option<T> {
    fn json(&self) -> Value {
        self.as_ref().map(T::json).into()
    }
}
