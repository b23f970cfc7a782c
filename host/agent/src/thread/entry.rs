//! The entries of a thread, as they are stored. Each is one JSON object.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcell::{Error, ErrorKind, Member, MountMode, Result, Sandbox};

use crate::{
    Attachment, EventKind, Part, Reason, ToolCall, ToolResult, Usage,
    machine::{Order, Plan, Point},
    util::name_for,
};

/// The first entry names it. A thread of a newer one is neither read nor added to.
/// Format 2 only adds entries and fields, and so reads format 1 as it is.
pub(crate) const FORMAT: u32 = 2;

/// The first entry.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) format: u32,
    /// Milliseconds since 1970.
    pub(crate) time: u64,
    /// Unlike its id, never another session's. Its calls and its own sandbox are named after this.
    pub(crate) uid: String,
    pub(crate) agent: Arc<str>,
    pub(crate) parent: Option<String>,
    pub(crate) conversation: String,
    pub(crate) metadata: Value,
    pub(crate) state: Value,
    pub(crate) place: Place,
}

/// A session's sandbox.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Place {
    /// With the revision that it was at, and the mode that the session has its mount in.
    Given {
        name: String,
        revision: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mode: Option<MountMode>,
    },
    /// Made when a call needs it, empty or as a fork, and removed when a run ends.
    Own { project: Option<String>, fork_of: Option<String> },
}

impl Place {
    /// A sandbox as it is now, in the mode of this handle.
    pub(crate) async fn given(sandbox: &Sandbox) -> Result<Self> {
        let mode = sandbox.mount().map(|(_, mode)| mode);
        Ok(Self::Given { name: sandbox.name().into(), revision: sandbox.revision().await?, mode })
    }
}

impl Header {
    pub(crate) fn parse(id: &str, text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        match serde_json::from_str(text).map_err(damaged(id, 0))? {
            Versioned { format: ..=FORMAT } => serde_json::from_str(text).map_err(damaged(id, 0)),
            Versioned { format } => Err(Error::new(
                ErrorKind::Storage,
                format!(
                    "the session `{id}` is of format {format}, and this toolcell reads up to {FORMAT}; upgrade it"
                ),
            )),
        }
    }

    /// None for a sandbox of its own, or without a mount.
    pub(crate) fn mode(&self) -> Option<MountMode> {
        match self.place {
            Place::Given { mode, .. } => mode,
            Place::Own { .. } => None,
        }
    }

    pub(crate) fn sandbox_name(&self) -> String {
        match &self.place {
            Place::Given { name, .. } => name.clone(),
            Place::Own { .. } => format!("session-{}", self.uid),
        }
    }
}

/// It quotes nothing of the entry, since it may end up in a workflow's history.
pub(crate) fn damaged(id: &str, number: u64) -> impl Fn(serde_json::Error) -> Error {
    move |error| {
        Error::new(
            ErrorKind::Storage,
            format!(
                "entry {number} of the session `{id}` is damaged at its byte {}",
                error.column()
            ),
        )
    }
}

/// Every later entry.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Timed {
    pub(crate) time: u64,
    pub(crate) entry: Entry,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Message(Sent),
    Started {
        plan: Plan,
        /// The model that was asked for, which later runs keep to.
        model: Option<String>,
        /// Whether the program has hooks, without which the run should not be ended.
        has_hooks: bool,
        /// Whether a server makes the run, and so takes it up again after a restart.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_served: bool,
    },
    /// A run could not start, or in a cluster go on. What it had to do is left for the next.
    Aborted {
        error: String,
    },
    /// The session is being removed, and nothing may follow.
    Expired,
    /// From here on, the task in hand acts for this member.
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
    /// The model has refused a request that had so many unread messages in it. The run fails.
    Refused {
        read: usize,
        error: String,
    },
    /// The model has found the context too long.
    Overflowed,
    /// Someone wants all that has been said summarised.
    CompactionAsked,
    Compacted {
        summary: String,
        /// How many messages it stands for.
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
        /// Of the sandbox, after the call.
        revision: Option<u64>,
        /// As [`Hooked::state`], from the hooks of the calls inside it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        state: Option<[Value; 1]>,
    },
    Failed {
        error: String,
        usage: Usage,
    },
    /// With the cause, unless that is a person.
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
    /// one that does not parse is passed over.
    Checkpoint(Value),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Sent {
    pub(crate) text: String,
    /// What makes it arrive once only.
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
    /// In a list, so that a new state of `null` differs from none.
    pub(crate) state: Option<[Value; 1]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Answered {
    pub(crate) turn: u64,
    pub(crate) model: String,
    /// How many of the messages that were unread it has seen.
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
    /// The model's, if its provider has told it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) context_window: Option<u32>,
    /// Of the sandbox, if the answer has no calls to tell it.
    pub(crate) revision: Option<u64>,
}

impl Sent {
    /// Stands for what it says, given the ids of its attachments.
    pub(crate) fn fingerprint<'a>(
        &self,
        attachments: impl IntoIterator<Item = &'a String>,
    ) -> String {
        name_for((&self.text, &self.model, BTreeSet::from_iter(attachments)))
    }
}

impl Entry {
    pub(crate) fn failed(error: impl ToString) -> Self {
        Self::Failed { error: error.to_string(), usage: Usage::default() }
    }

    pub(crate) fn into_event(self) -> Option<EventKind> {
        Some(match self {
            Self::Message(Sent { text, member, attachments, .. }) => EventKind::Message {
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
