//! The entries of a thread, as they are stored. Each is one JSON object.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcell::{Error, ErrorKind, Member};

use crate::{
    attachment::Attachment,
    event::EventKind,
    machine::{Order, Plan, Point, Reason},
    message::{Part, ToolCall, ToolResult, Usage},
    util::hash_name,
};

/// Returns a function that makes the error for an entry that does not parse. The error quotes
/// nothing of the entry, since it may end up in a workflow's history.
pub(super) fn damaged(id: &str, number: u64) -> impl Fn(serde_json::Error) -> Error {
    move |error| {
        let byte = error.column();
        let why = format!("entry {number} of the session `{id}` is damaged at its byte {byte}");
        Error::new(ErrorKind::Storage, why)
    }
}

/// The stored form of every entry after the header.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TimedEntry<E = Entry> {
    /// In milliseconds since 1970.
    pub(crate) time: u64,
    pub(crate) entry: E,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Message(SentMessage),
    Started {
        plan: Plan,
        /// The model that the run was asked to use. Later runs use it too.
        model: Option<String>,
        /// Whether the program has hooks. If so, a program without any must not end the run.
        has_hooks: bool,
        /// Whether the program that starts the run will resume it after a restart.
        #[serde(rename = "is_served", default, skip_serializing_if = "std::ops::Not::not")]
        is_supervised: bool,
    },
    /// A run could not start, or its executor has given up. Its work is left for the next run.
    Aborted {
        error: String,
    },
    /// The session is being removed, and nothing may follow.
    Expired,
    /// From here on, the current task acts for this member.
    Resumed {
        member: Option<Arc<Member>>,
    },
    Hooked(Hooked),
    Answer(Answered),
    /// Tokens that were spent on responses that are not kept, and why the last one has stopped.
    Discarded {
        usage: Usage,
        cut_short: Option<String>,
    },
    /// The model has refused a request that had `read` unread messages in it. The run fails.
    Refused {
        read: usize,
        error: String,
    },
    /// The model has found the context too long.
    Overflowed,
    /// Someone has asked for a summary of the whole context.
    CompactionAsked,
    Compacted {
        summary: String,
        /// How many messages the summary replaces.
        replaces: usize,
        usage: Usage,
    },
    Decided {
        call: usize,
        id: String,
        refusal: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        member: Option<String>,
    },
    Result {
        call: usize,
        result: ToolResult,
        #[serde(default, skip_serializing_if = "Usage::is_zero")]
        usage: Usage,
        /// The sandbox's revision after the call.
        revision: Option<u64>,
        /// As [`Hooked::state`], from the hooks of the calls inside it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        state: Option<[Value; 1]>,
    },
    Failed {
        error: String,
        usage: Usage,
    },
    /// The run is cancelled. The cause is given unless a person has cancelled it.
    Cancelled(Option<String>),
    Ended {
        reason: Reason,
        error: Option<String>,
    },
    Forked {
        from: String,
        turn: u64,
    },
    /// The thread so far, folded, so that loading need not go further back. It is only a cache:
    /// a checkpoint that does not parse is skipped.
    Checkpoint(Value),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SentMessage {
    pub(crate) text: String,
    /// A second message with the same key is not added.
    pub(crate) key: Option<String>,
    pub(crate) member: Option<Arc<Member>>,
    pub(crate) model: Option<String>,
    pub(crate) attachments: Vec<Attachment>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Hooked {
    pub(crate) point: Point,
    pub(crate) wait: bool,
    /// The call as it now is, if it was changed or waits.
    pub(crate) call: Option<ToolCall>,
    pub(crate) refusal: Option<String>,
    pub(crate) result: Option<ToolResult>,
    /// The hooks' new state. It is in a list so that a new state of `null` differs from none.
    pub(crate) state: Option<[Value; 1]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Answered {
    pub(crate) turn: u64,
    pub(crate) model: String,
    /// How many unread messages the request included.
    pub(crate) read: usize,
    pub(crate) parts: Vec<Part>,
    /// One for each call.
    pub(crate) orders: Vec<Order>,
    pub(crate) usage: Usage,
    pub(crate) cut_short: Option<String>,
    pub(crate) is_full: bool,
    /// Whether it has no calls and was cut short, so that the model is asked to go on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_unfinished: bool,
    /// The model's context window, if its provider has reported one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) context_window: Option<u32>,
    /// The sandbox's revision, if the answer has no calls whose results would record it.
    pub(crate) revision: Option<u64>,
}

impl SentMessage {
    /// Hashes the message with the ids of its attachments, to notice a key that is reused.
    pub(crate) fn fingerprint<'a>(
        &self,
        attachments: impl IntoIterator<Item = &'a String>,
    ) -> String {
        hash_name((&self.text, &self.model, attachments.into_iter().collect::<BTreeSet<_>>()))
    }
}

impl Entry {
    pub(crate) fn failed(error: impl ToString) -> Self {
        Self::Failed { error: error.to_string(), usage: Usage::default() }
    }

    pub(crate) fn into_event(self) -> Option<EventKind> {
        Some(match self {
            Self::Message(SentMessage { text, member, attachments, .. }) => EventKind::Message {
                text,
                member: member.map(|member| member.name().into()),
                attachments,
            },
            Self::Started { .. } => EventKind::Started,
            Self::Aborted { error } => {
                EventKind::Ended { reason: Reason::Failed, error: Some(error) }
            }
            Self::Hooked(Hooked { point: Point::End(Reason::Cancelled), .. }) => return None,
            Self::Hooked(Hooked { wait: true, call, .. }) => EventKind::Waiting { call },
            Self::Hooked(Hooked { call: None, result: None, .. }) => return None,
            Self::Hooked(Hooked { call, result, .. }) => EventKind::Changed { call, result },
            Self::Answer(Answered { turn, model, parts, usage, cut_short, .. }) => {
                EventKind::Answer { turn, model, parts, usage, cut_short }
            }
            Self::Compacted { replaces: 0, .. } => return None,
            Self::Compacted { summary, usage, .. } => EventKind::Compacted { summary, usage },
            Self::Decided { id, refusal, member, .. } => {
                EventKind::Decided { call_id: id, approved: refusal.is_none(), member }
            }
            Self::Result { result, usage, .. } => EventKind::Result { result, usage },
            Self::Ended { reason, error } => EventKind::Ended { reason, error },
            Self::Forked { from, turn } => EventKind::Forked { from, turn },
            Self::Overflowed
            | Self::Discarded { .. }
            | Self::Refused { .. }
            | Self::Resumed { .. }
            | Self::Expired
            | Self::CompactionAsked
            | Self::Failed { .. }
            | Self::Cancelled(_)
            | Self::Checkpoint(_) => {
                return None;
            }
        })
    }
}
