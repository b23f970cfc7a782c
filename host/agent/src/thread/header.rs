//! The first entry of a thread, which describes its session.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcell::{Error, ErrorKind, MountMode, Result, Sandbox};

use super::entry::damaged;
use crate::util::hash_name;

/// The format of new threads. A thread of a newer format is neither read nor added to.
/// Format 2 only adds entries and fields, so a thread of format 1 is read as it is.
pub(crate) const FORMAT: u32 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) format: u32,
    /// When the session was made, in milliseconds since 1970.
    pub(crate) time: u64,
    /// Unlike the session's id, this is never reused. Calls and sandboxes are named after it.
    pub(crate) uid: String,
    pub(crate) agent: Arc<str>,
    /// For a subagent, the id of the session that called it.
    pub(crate) parent: Option<String>,
    pub(crate) conversation: String,
    pub(crate) metadata: Value,
    /// The hooks' state at the start.
    pub(crate) state: Value,
    #[serde(rename = "place")]
    pub(crate) sandbox: SandboxChoice,
    /// The user who made the session. An ownership record, if there is one, takes precedence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) owner: Option<String>,
}

/// Which sandbox a session works in.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SandboxChoice {
    /// An existing sandbox, which the session never removes.
    Given {
        name: String,
        /// The sandbox's revision when the session was made.
        revision: u64,
        /// The mode in which the session uses the sandbox's mount.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mode: Option<MountMode>,
    },
    /// A sandbox that is made when a call needs it, empty or as a fork, and removed when a run ends.
    Own { project: Option<String>, fork_of: Option<String> },
}

impl SandboxChoice {
    /// Chooses `sandbox` at its current revision, in the mode of this handle.
    pub(crate) async fn given(sandbox: &Sandbox) -> Result<Self> {
        let mode = sandbox.mount().map(|(_, mode)| mode);
        Ok(Self::Given { name: sandbox.name().into(), revision: sandbox.revision().await?, mode })
    }

    pub(crate) fn is_given(&self) -> bool {
        matches!(self, Self::Given { .. })
    }
}

impl Header {
    pub(crate) fn parse(id: &str, text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let Versioned { format } = serde_json::from_str(text).map_err(damaged(id, 0))?;
        if format > FORMAT {
            let why = format!(
                "the session `{id}` is of format {format}, and this toolcell reads up to {FORMAT}; upgrade it"
            );
            return Err(Error::new(ErrorKind::Storage, why));
        }
        serde_json::from_str(text).map_err(damaged(id, 0))
    }

    /// The key of the record that the host keeps once the session has been shared or assigned.
    pub(crate) fn ownership_key(&self) -> String {
        format!("session/{}", self.uid)
    }

    pub(crate) fn sandbox_name(&self) -> String {
        match &self.sandbox {
            SandboxChoice::Given { name, .. } => name.clone(),
            SandboxChoice::Own { .. } => format!("session-{}", self.uid),
        }
    }

    /// Returns the id of the session that a call of this session gives to a subagent. It follows
    /// from the call, so a run that is resumed finds the subagent again.
    pub(crate) fn subagent_id(&self, turn: u64, call: usize) -> String {
        format!("sub-{}", hash_name((&self.uid, turn, call)))
    }
}
