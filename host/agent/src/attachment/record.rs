//! The stored description of an attachment.

use serde::{Deserialize, Serialize};
use toolcell::{Error, ErrorKind, Ownership, Result};

use super::{Attachment, AttachmentState, Upload};
use crate::util::{hash_name, now, to_json};

const FORMAT: u32 = 1;

/// How many milliseconds a record outlasts its content, so that a model can be told that the
/// attachment has expired.
const REMEMBERED: u64 = 7 * 24 * 60 * 60 * 1000;

/// All that is stored of an attachment beside its content.
#[derive(Debug, Serialize, Deserialize)]
pub struct AttachmentRecord {
    format: u32,
    pub(super) attachment: Attachment,
    /// A hash of its member and conversation.
    pub(super) scope: String,
    /// A hash of its member alone.
    #[serde(default)]
    uploader: String,
    /// A hash of its member, conversation and session, once it has been sent to a session.
    #[serde(rename = "owner")]
    pub(super) reader: Option<String>,
    /// The user who has uploaded it, and whom they have shared it with.
    #[serde(default)]
    pub(super) ownership: Ownership,
}

impl AttachmentRecord {
    pub(super) fn new(attachment: Attachment, scope: String, upload: &Upload) -> Self {
        let ownership = Ownership { owner: upload.user.clone(), ..Ownership::default() };
        Self {
            format: FORMAT,
            attachment,
            scope,
            uploader: hash_name(&upload.member),
            reader: None,
            ownership,
        }
    }

    /// Reads what [`to_json`](Self::to_json) has written. `id` is only for the error's message.
    ///
    /// # Errors
    ///
    /// [`Storage`](ErrorKind::Storage) if the record is damaged or of a newer format.
    pub fn parse(id: &str, json: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let unreadable =
            |why: String| Error::new(ErrorKind::Storage, format!("the attachment `{id}` {why}"));
        if let Ok(Versioned { format }) = serde_json::from_slice(json)
            && format > FORMAT
        {
            return Err(unreadable(format!(
                "is of format {format}, and this toolcell reads up to {FORMAT}; upgrade it"
            )));
        }
        serde_json::from_slice(json).map_err(|error| unreadable(format!("is damaged: {error}")))
    }

    /// Returns the form to store.
    pub fn to_json(&self) -> String {
        to_json(self)
    }

    /// The attachment that it describes.
    pub fn attachment(&self) -> &Attachment {
        &self.attachment
    }

    /// Whether the content must be kept. It may be deleted once it has expired or been discarded.
    pub fn has_content(&self) -> bool {
        self.attachment.state != AttachmentState::Discarded && self.attachment.expires_at > now()
    }

    /// Whether the record must be kept. It may be deleted a week after the content has expired.
    pub fn is_remembered(&self) -> bool {
        self.attachment.expires_at.saturating_add(REMEMBERED) > now()
    }

    /// An older record has no `uploader`, but outside a conversation its scope identifies the member.
    pub(super) fn is_from(&self, member: Option<&str>) -> bool {
        self.uploader == hash_name(member) || self.scope == hash_name((member, ""))
    }

    /// Returns the file's name as one harmless path component. It never starts with a dot, so no
    /// rule for dot files hides it.
    pub(super) fn safe_name(&self) -> String {
        let name = self.attachment.file_name.rsplit(['/', '\\']).next().unwrap_or_default();
        let name = name.replace(|c: char| !(c.is_alphanumeric() || "._-+".contains(c)), "_");
        let end = &name[name.ceil_char_boundary(name.len().saturating_sub(120))..];
        match end.trim_start_matches(['.', '-']) {
            "" => "file".into(),
            name => name.into(),
        }
    }
}
