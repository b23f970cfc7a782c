//! What the session says of the attachments in sight.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use toolcell_sdk::{
    Result, fs,
    store::{self, Condition},
};

pub(crate) const STORE: &str = "attachments";
const INDEX: &str = "/attachments/index.json";

#[derive(Default, Deserialize)]
pub(crate) struct Index {
    /// Stands for the member and the conversation.
    pub(crate) scope: String,
    pub(crate) attachments: Vec<Attachment>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Attachment {
    pub(crate) id: String,
    pub(crate) file_name: String,
    pub(crate) media_type: String,
    pub(crate) size: u64,
    pub(crate) sha256: String,
    pub(crate) state: String,
    expires_at: String,
    /// None once its content is gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) path: Option<String>,
}

impl Index {
    pub(crate) fn read() -> Result<Self> {
        match fs::exists(INDEX)? {
            true => Ok(serde_json::from_slice(&fs::read(INDEX)?)?),
            false => Ok(Self::default()),
        }
    }

    pub(crate) fn find(&self, id: &str) -> Result<&Attachment> {
        let found = self.attachments.iter().find(|attachment| attachment.id == id.trim());
        Ok(found.ok_or_else(|| {
            format!("there is no attachment `{id:.100}`; attachment_list gives the ids")
        })?)
    }
}

impl Attachment {
    pub(crate) fn path(&self) -> Result<&str> {
        let why = if self.state == "discarded" { "was discarded" } else { "has expired" };
        let gone = || format!("the attachment `{}` {why}; ask the user to send it again", self.id);
        Ok(self.path.as_deref().ok_or_else(gone)?)
    }

    pub(crate) fn content(&self) -> Result<Vec<u8>> {
        let bytes = fs::read(self.path()?)?;
        match self.is(&bytes) {
            true => Ok(bytes),
            false => Err(format!(
                "the attachment `{}` is damaged; ask the user to send it again",
                self.id
            )
            .into()),
        }
    }

    pub(crate) fn is(&self, bytes: &[u8]) -> bool {
        String::from_iter(Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")))
            == self.sha256
    }

    /// Tells the session of its new state.
    pub(crate) fn mark(&self, state: &str) -> Result<()> {
        store::put(
            STORE,
            &format!("state/{}", self.id),
            &format!("{state:?}"),
            &Condition::Always,
        )?;
        Ok(())
    }
}
