//! What a call returns.

use toolcell_sandbox::Exceeded;

use crate::{
    Error, ErrorKind, Result, capability::bindings::toolcell::plugin::types, config::Limits,
};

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

    /// For a guest that has called another tool.
    pub(crate) fn into_guest(self) -> Vec<types::Content> {
        Vec::from_iter(self.content.into_iter().map(|block| match block {
            Content::Text(text) => types::Content::Text(text),
            Content::Json(json) => types::Content::Json(json),
            Content::File { name, media_type, bytes } => {
                types::Content::File(types::File { name, media_type, bytes })
            }
            Content::Note(note) => types::Content::Note(note),
        }))
    }

    /// Takes a guest's result, if it keeps to the contract.
    pub(crate) fn from_guest(blocks: Vec<types::Content>, limits: &Limits) -> Result<Self> {
        let content = Vec::from_iter(blocks.into_iter().map(|block| match block {
            types::Content::Text(text) => Content::Text(text),
            types::Content::Json(json) => Content::Json(json),
            types::Content::File(types::File { name, media_type, bytes }) => {
                Content::File { name, media_type, bytes }
            }
            types::Content::Note(note) => Content::Note(note),
        }));
        Self::new(content).check(limits)
    }

    pub(crate) fn size(&self) -> usize {
        self.content.iter().map(Content::size).sum()
    }

    pub(crate) fn check(self, limits: &Limits) -> Result<Self> {
        check_size(self.size(), limits)?;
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

pub(crate) fn check_size(size: usize, limits: &Limits) -> Result<()> {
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
