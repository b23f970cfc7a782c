//! What is said to a model and by it, in no provider's terms.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, value::RawValue};
use toolcell::{Content, Output};

/// Who a [`Message`] is from. Tools' results come as the user's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// A person, or tools.
    User,
    /// The model.
    Assistant,
}

/// One message of a model's context.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// Who it is from.
    pub role: Role,
    /// Its blocks, in order.
    pub parts: Vec<Part>,
}

impl Message {
    pub(crate) fn user(parts: Vec<Part>) -> Self {
        Self { role: Role::User, parts }
    }

    /// Its text blocks, each starting on a new line.
    pub fn text(&self) -> String {
        text_of(&self.parts)
    }

    /// Its blocks, with those of each result in the result's place.
    pub(crate) fn leaves(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().flat_map(|part| match part {
            Part::Result(result) => &result.parts[..],
            part => std::slice::from_ref(part),
        })
    }
}

/// One block of a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// Text.
    Text(String),
    /// An image, a PDF or other bytes.
    File(File),
    /// The model's wish to use a tool.
    Call(ToolCall),
    /// What came of one.
    Result(ToolResult),
    /// Something that an API wants back unchanged, such as signed thinking. Others never get it.
    Opaque {
        /// Such as `openai`, `openai-responses` or `anthropic`, or a name of your own.
        api: String,
        /// The block.
        value: Value,
    },
}

impl Part {
    /// A guess that errs on the high side for prose.
    pub(crate) fn tokens(&self) -> u64 {
        let of = |bytes: usize| bytes as u64 / 4 + 4;
        match self {
            Self::Text(text) => of(text.len()),
            Self::File(_) => 1500,
            Self::Call(call) => of(call.arguments.len()),
            Self::Result(result) => result.parts.iter().map(Self::tokens).sum(),
            Self::Opaque { value, .. } => of(value.to_string().len()),
        }
    }
}

pub(crate) fn text_of(parts: &[Part]) -> String {
    let texts = parts.iter().filter_map(|part| match part {
        Part::Text(text) => Some(text.as_str()),
        _ => None,
    });
    Vec::from_iter(texts).join("\n")
}

/// A file in a message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct File {
    /// As its sender gave it. Don't use it as a path.
    pub name: String,
    /// Such as `image/png`.
    pub media_type: String,
    /// Its content, in the form that model APIs take.
    pub base64: Arc<str>,
}

impl File {
    pub(crate) fn new(name: String, media_type: String, bytes: &[u8]) -> Self {
        Self { name, media_type, base64: BASE64_STANDARD.encode(bytes).into() }
    }

    pub(crate) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

/// A model's wish to use a tool.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// The model's, unless that was missing or taken: a session makes it unique in the context.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// As the model wrote them, which need not be JSON.
    pub arguments: String,
    /// Whether its arguments have been found not to be whole.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_broken: bool,
    /// What an OpenAI-compatible server has sent with it and wants back.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub(crate) extra: Map<String, Value>,
}

impl ToolCall {
    /// Strictly: half a surrogate pair would have every later request refused.
    pub(crate) fn is_whole(&self) -> bool {
        serde_json::from_str::<Value>(&self.arguments).is_ok()
    }

    /// The arguments as a JSON object, or an empty one if they are none: no API takes anything
    /// else in a history.
    pub fn object(&self) -> &RawValue {
        let parsed = serde_json::from_str::<&RawValue>(&self.arguments).ok();
        parsed
            .filter(|raw| !self.is_broken && raw.get().starts_with('{'))
            .or_else(|| serde_json::from_str("{}").ok())
            .unwrap_or(RawValue::NULL)
    }
}

/// What a model is told of a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// The call's.
    pub id: String,
    /// Text and files.
    pub parts: Vec<Part>,
    /// Whether the call failed, or was not made.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
}

impl ToolResult {
    pub(crate) fn new(id: &str, result: toolcell::Result<Output>) -> Self {
        let part = |content| match content {
            Content::File { name, media_type, bytes } => {
                Some(Part::File(File::new(name, media_type, &bytes)))
            }
            Content::Text(text) | Content::Json(text) | Content::Note(text) => {
                Some(Part::Text(text))
            }
            _ => None,
        };
        match result {
            Ok(output) => Self {
                id: id.into(),
                parts: output.content.into_iter().filter_map(part).collect(),
                is_error: false,
            },
            Err(error) => Self::error(id, error.to_string()),
        }
    }

    pub(crate) fn error(id: &str, why: String) -> Self {
        Self { id: id.into(), parts: vec![Part::Text(why)], is_error: true }
    }

    /// Its text blocks, each starting on a new line.
    pub fn text(&self) -> String {
        text_of(&self.parts)
    }
}
