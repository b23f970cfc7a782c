//! What is asked of one run.

use std::{num::NonZeroU32, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use toolcell::Member;

use super::SessionHandle;
use crate::{
    attachment::TurnAttachments,
    event::{Followers, Listener},
    wire_log::WireLog,
};

#[derive(Clone, Default)]
pub(crate) struct RunOptions {
    pub(crate) model: Option<String>,
    pub(crate) max_turns: Option<NonZeroU32>,
    pub(crate) call_timeout: Option<Duration>,
    pub(crate) call_permits: Option<Arc<Semaphore>>,
    /// If set, a task that the run takes up acts for this member, or for no member.
    pub(crate) resumer: Option<Option<Arc<Member>>>,
    pub(crate) only_pending: bool,
    /// The run only finishes one that is already ending, and starts nothing new.
    pub(crate) only_to_end: bool,
    pub(crate) is_supervised: bool,
    pub(crate) listener: Option<Listener>,
    /// It is set if the session is run as a subagent.
    pub(crate) caller: Option<Caller>,
    /// A subagent reports to its caller's followers, and into its caller's recording.
    pub(crate) reports_to: Option<(Arc<Followers>, WireLog)>,
    /// Whether another process may be performing the same effect at the same time.
    pub(crate) may_overlap: bool,
}

/// What a subagent inherits from the turn that calls it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Caller {
    pub(super) depth: u8,
    pub(super) model: Option<String>,
    /// The tools that need approval in the caller need it in the subagent too.
    pub(super) approve: Option<Arc<[String]>>,
    pub(super) attachments: Option<TurnAttachments>,
}

/// Describes a run to another process, which opens it with
/// [`Sessions::open_run`](crate::Sessions::open_run).
///
/// It has ids and settings, and no content. Its serialised form is a stored format, which later
/// versions will read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub(crate) tenant: String,
    pub(crate) session: String,
    pub(crate) uid: String,
    at: u64,
    model: Option<String>,
    max_turns: Option<NonZeroU32>,
    call_timeout: Option<Duration>,
    pub(crate) caller: Option<Caller>,
    only_to_end: bool,
}

impl Assignment {
    pub(super) fn new(session: &SessionHandle, options: &RunOptions, at: u64) -> Self {
        Self {
            tenant: session.log.tenant.to_string(),
            session: session.id().into(),
            uid: session.header.uid.clone(),
            at,
            model: options.model.clone(),
            max_turns: options.max_turns,
            call_timeout: options.call_timeout,
            caller: options.caller.clone(),
            only_to_end: options.only_to_end,
        }
    }

    /// Identifies the session among those of all tenants, and is never reused.
    pub fn key(&self) -> String {
        session_key(&self.tenant, &self.session, &self.uid)
    }

    /// The name of the session's tenant.
    pub fn tenant(&self) -> &str {
        &self.tenant
    }

    /// The session's [uid](crate::Session::uid).
    pub fn uid(&self) -> &str {
        &self.uid
    }

    /// The length of the thread when the run was asked for.
    pub fn asked_at(&self) -> u64 {
        self.at
    }

    pub(crate) fn options(&self, listener: Listener) -> RunOptions {
        RunOptions {
            model: self.model.clone(),
            max_turns: self.max_turns,
            call_timeout: self.call_timeout,
            caller: self.caller.clone(),
            only_to_end: self.only_to_end,
            listener: Some(listener),
            may_overlap: true,
            ..RunOptions::default()
        }
    }
}

pub(super) fn session_key(tenant: &str, id: &str, uid: &str) -> String {
    format!("{tenant}/{id}/{uid}")
}
