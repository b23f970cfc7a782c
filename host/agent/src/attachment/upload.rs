//! What is known of a file before it is stored.

/// Describes a file for [`Sessions::attach`](crate::Sessions::attach).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Upload {
    pub(super) file_name: String,
    pub(super) media_type: Option<String>,
    pub(super) member: Option<String>,
    pub(super) conversation: String,
    pub(super) source: Option<String>,
    pub(super) sha256: Option<String>,
}

impl Upload {
    /// The first 255 characters of the name are kept.
    pub fn new(file_name: impl AsRef<str>) -> Self {
        Self { file_name: file_name.as_ref().chars().take(255).collect(), ..Self::default() }
    }

    /// What its sender says that it is. Without this, its name and content are asked.
    pub fn media_type(self, media_type: impl Into<String>) -> Self {
        Self { media_type: Some(media_type.into()), ..self }
    }

    /// The name of the member who sends it. Only their turns can have it.
    pub fn member(self, member: impl Into<String>) -> Self {
        Self { member: Some(member.into()), ..self }
    }

    /// Where it is sent, such as a chat. Only a [session of that](crate::SessionBuilder::conversation) can have it.
    pub fn conversation(self, conversation: impl Into<String>) -> Self {
        Self { conversation: conversation.into(), ..self }
    }

    /// What it is called where it comes from. While an attachment of this member, conversation and
    /// source has its content, that one is returned, and nothing is read or stored.
    pub fn source(self, source: impl Into<String>) -> Self {
        Self { source: Some(source.into()), ..self }
    }

    /// What its SHA-256 must be, in hex.
    pub fn sha256(self, sha256: impl Into<String>) -> Self {
        Self { sha256: Some(sha256.into()), ..self }
    }

    /// A provider refuses an image that is not what it is said to be, so only content makes one.
    pub(super) fn type_of(&self, content: &[u8]) -> String {
        let shown = match content {
            [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1A, b'\n', ..] => Some("image/png"),
            [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] if content.contains(&0) => {
                Some("image/gif")
            }
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
            [b'%', b'P', b'D', b'F', b'-', ..] => Some("application/pdf"),
            _ => None,
        };
        let said = self
            .media_type
            .as_deref()
            .and_then(|said| said.split(';').next())
            .map(|said| said.trim().to_lowercase());
        let is_fit = |said: &String| {
            said.len() <= 127
                && said.contains('/')
                && said.bytes().all(|byte| byte.is_ascii_graphic())
        };
        let said = said.filter(|said| is_fit(said) && said != UNKNOWN && !is_shown(said));
        let is_text = content.starts_with(&[0xFF, 0xFE])
            || content.starts_with(&[0xFE, 0xFF])
            || !content.iter().take(8192).any(|byte| *byte == 0);
        let guess = || match self
            .file_name
            .rsplit('.')
            .next()
            .unwrap_or_default()
            .to_lowercase()
            .as_str()
        {
            _ if !is_text => UNKNOWN,
            "json" => "application/json",
            "xml" => "application/xml",
            "csv" => "text/csv",
            "md" => "text/markdown",
            "html" | "htm" => "text/html",
            _ => "text/plain",
        };
        // Windows calls a CSV file a spreadsheet.
        let said = said.filter(|_| guess() != "text/csv");
        shown.map(String::from).or(said).unwrap_or_else(|| guess().into())
    }
}

const UNKNOWN: &str = "application/octet-stream";

/// Whether a model can be shown a file of this type.
pub(crate) fn is_shown(media_type: &str) -> bool {
    ["image/png", "image/jpeg", "image/webp", "image/gif", "application/pdf"].contains(&media_type)
}
