//! The calls that a chat has been asked to approve.

use serde::{Deserialize, Serialize};
use toolcell::{Host, Result};

use super::{conversation::ChatQueue, records::Records};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Question {
    #[serde(rename = "lane")]
    pub(crate) queue: ChatQueue,
    /// The session that makes the call, which may be a subagent's.
    pub(crate) session: String,
    pub(crate) call_id: String,
    pub(crate) tool: String,
    /// `None` if the arguments are sent as a file.
    pub(crate) arguments: Option<String>,
    /// The ids of the chat and of the message with the buttons, once that is sent.
    pub(crate) message: Option<(i64, i64)>,
}

impl Question {
    pub(crate) fn is_about(&self, session: &str, call_id: &str) -> bool {
        self.session == session && self.call_id == call_id
    }
}

/// The open questions, each under a random key that its buttons carry.
pub(crate) struct Questions {
    pub(crate) records: Records<Question>,
}

impl Questions {
    pub(crate) async fn open(host: &Host) -> Result<Self> {
        Ok(Self { records: Records::open(host, "approvals").await? })
    }

    pub(crate) async fn in_queue(&self, queue: ChatQueue) -> Result<Vec<(String, Question)>> {
        let mut all = self.records.all().await?;
        all.retain(|(_, question)| question.queue == queue);
        Ok(all)
    }
}
