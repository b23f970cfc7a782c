//! What a call returns.

use toolcell_sandbox::Exceeded;

use crate::{Error, ErrorKind, Result, policy::Limits};

/// One block of a result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// Text.
    Text(String),
    /// Valid JSON, exactly as the tool wrote it.
    Json(String),
    /// An image, a PDF or other bytes.
    File {
        /// As the tool gave it. Don't use it as a path.
        name: String,
        /// Such as `image/png`.
        media_type: String,
        /// The file itself.
        bytes: Vec<u8>,
    },
    /// A remark about the data, such as where to read on.
    Note(String),
}

impl Content {
    fn size(&self) -> usize {
        match self {
            Self::Text(text) | Self::Json(text) | Self::Note(text) => text.len(),
            Self::File { name, media_type, bytes } => name.len() + media_type.len() + bytes.len(),
        }
    }
}

/// The result of a call that has committed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// Its blocks, in order.
    pub content: Vec<Content>,
    /// The ref of the spill that holds its text, if that was too large for a model.
    pub spill: Option<String>,
}

impl Output {
    /// The text and JSON blocks, each starting on a new line. Notes and files are left out.
    pub fn text(&self) -> String {
        let mut all = String::new();
        for content in &self.content {
            if let Content::Text(text) | Content::Json(text) = content {
                push_block(&mut all, text);
            }
        }
        all
    }

    /// The notes.
    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.content.iter().filter_map(|content| match content {
            Content::Note(note) => Some(note.as_str()),
            _ => None,
        })
    }

    /// The result of a [`NativeTool`](crate::NativeTool).
    pub fn new(content: Vec<Content>) -> Self {
        Self { content, spill: None }
    }

    pub(crate) fn size(&self) -> usize {
        self.content.iter().map(Content::size).sum()
    }

    pub(crate) fn check(self, limits: &Limits) -> Result<Self> {
        check_result_size(self.size(), limits)?;
        let broken = |why: String| Err(Error::new(ErrorKind::Trap, why));
        for block in &self.content {
            match block {
                Content::Json(json)
                    if let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(json) =>
                {
                    return broken(format!("it returned JSON that does not parse: {error}"));
                }
                Content::File { media_type, .. } if !is_media_type(media_type) => {
                    return broken(format!(
                        "it returned a file of the type {media_type:.100?}, which is not like image/png"
                    ));
                }
                _ => {}
            }
        }
        Ok(self)
    }
}

impl From<String> for Output {
    fn from(text: String) -> Self {
        Self::new(vec![Content::Text(text)])
    }
}

impl From<&str> for Output {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<serde_json::Value> for Output {
    fn from(json: serde_json::Value) -> Self {
        Self::new(vec![Content::Json(json.to_string())])
    }
}

/// What a command left when it had run to its end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExecOutput {
    /// 0 for success.
    pub exit_code: u8,
    /// All of it, as it was written.
    pub stdout: Vec<u8>,
    /// All of it, and then a line for each thing that toolcell has done to the writes, such as
    /// merging one with the user's edit.
    pub stderr: Vec<u8>,
    /// The other notes that a tool's result would have, such as that the changes are held.
    pub notes: Vec<String>,
}

/// A failure that a tool reports itself.
pub(crate) enum ToolFailure {
    InvalidArguments(String),
    Other(String),
}

pub(crate) fn check_result_size(size: usize, limits: &Limits) -> Result<()> {
    if size as u64 > limits.result.0 {
        return Err(Error::limit(Exceeded::bytes("its result", limits.result.0, "limits.result")));
    }
    Ok(())
}

pub(crate) fn push_block(all: &mut String, text: &str) {
    if !all.is_empty() && !all.ends_with('\n') {
        all.push('\n');
    }
    all.push_str(text);
}

fn is_media_type(text: &str) -> bool {
    let printable = text.len() <= 255 && text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    printable
        && text
            .split_once('/')
            .is_some_and(|(kind, subtype)| !kind.is_empty() && !subtype.is_empty())
}
