//! What is known of a file before it is stored.

/// Describes a file for [`Sessions::attach`](crate::Sessions::attach).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Upload {
    pub(crate) file_name: String,
    pub(super) media_type: Option<String>,
    pub(super) member: Option<String>,
    /// The user of the handle that it is uploaded through.
    pub(crate) user: Option<String>,
    pub(super) conversation: String,
    pub(super) source: Option<String>,
    pub(super) sha256: Option<String>,
}

impl Upload {
    /// The first 255 characters of the name are kept.
    pub fn new(file_name: impl AsRef<str>) -> Self {
        Self { file_name: file_name.as_ref().chars().take(255).collect(), ..Self::default() }
    }

    /// The media type that its sender has declared. By default it is guessed from the name and the
    /// content.
    pub fn media_type(self, media_type: impl Into<String>) -> Self {
        Self { media_type: Some(media_type.into()), ..self }
    }

    /// The name of the member who sends it. Only their turns can have it.
    pub fn member(self, member: impl Into<String>) -> Self {
        Self { member: Some(member.into()), ..self }
    }

    /// Where it is sent, such as a chat. Only a session of the same
    /// [conversation](crate::SessionBuilder::conversation) can have it.
    pub fn conversation(self, conversation: impl Into<String>) -> Self {
        Self { conversation: conversation.into(), ..self }
    }

    /// The file's id at its origin. If an attachment of the same member, conversation and source
    /// still has its content, that attachment is returned, and nothing is read or stored.
    pub fn source(self, source: impl Into<String>) -> Self {
        Self { source: Some(source.into()), ..self }
    }

    /// What its SHA-256 must be, in hex.
    pub fn sha256(self, sha256: impl Into<String>) -> Self {
        Self { sha256: Some(sha256.into()), ..self }
    }

    /// Decides on the media type. A provider refuses an image or a PDF that is not what it claims
    /// to be, so those types are taken only from the content.
    pub(super) fn type_of(&self, content: &[u8]) -> String {
        if let Some(detected) = detect(content) {
            return detected.into();
        }
        let guessed = guess(&self.file_name, content);
        match self.declared_type() {
            // Windows declares a CSV file to be a spreadsheet.
            Some(declared) if guessed != "text/csv" => declared,
            _ => guessed.into(),
        }
    }

    fn declared_type(&self) -> Option<String> {
        let declared = self.media_type.as_deref()?.split(';').next()?.trim().to_lowercase();
        let is_valid = declared.len() <= 127
            && declared.contains('/')
            && declared.bytes().all(|byte| byte.is_ascii_graphic());
        (is_valid && declared != UNKNOWN && !is_shown(&declared)).then_some(declared)
    }
}

/// Recognises an image or a PDF by its first bytes.
fn detect(content: &[u8]) -> Option<&'static str> {
    match content {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1A, b'\n', ..] => Some("image/png"),
        [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] if content.contains(&0) => {
            Some("image/gif")
        }
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        [b'%', b'P', b'D', b'F', b'-', ..] => Some("application/pdf"),
        _ => None,
    }
}

/// Guesses the type of a text file from its extension.
fn guess(file_name: &str, content: &[u8]) -> &'static str {
    let is_utf16 = content.starts_with(&[0xFF, 0xFE]) || content.starts_with(&[0xFE, 0xFF]);
    if !is_utf16 && content.iter().take(8192).any(|byte| *byte == 0) {
        return UNKNOWN;
    }
    match file_name.rsplit('.').next().unwrap_or_default().to_lowercase().as_str() {
        "json" => "application/json",
        "xml" => "application/xml",
        "csv" => "text/csv",
        "md" => "text/markdown",
        "html" | "htm" => "text/html",
        _ => "text/plain",
    }
}

const UNKNOWN: &str = "application/octet-stream";

/// Whether a model can be shown a file of this type.
pub(crate) fn is_shown(media_type: &str) -> bool {
    ["image/png", "image/jpeg", "image/webp", "image/gif", "application/pdf"].contains(&media_type)
}
