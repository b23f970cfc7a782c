//! Messages to and from a model, in a form that no provider dictates.

use std::{ops::AddAssign, sync::Arc};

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
    /// Makes a message of these parts.
    pub fn new(role: Role, parts: Vec<Part>) -> Self {
        Self { role, parts }
    }

    /// Makes a message with some text from the user.
    pub fn user(text: impl Into<String>) -> Self {
        Self::new(Role::User, vec![Part::Text(text.into())])
    }

    /// Makes a message with some text from the model.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::new(Role::Assistant, vec![Part::Text(text.into())])
    }

    /// Its text blocks, each starting on a new line.
    pub fn text(&self) -> String {
        text_of(&self.parts)
    }

    /// Lists its parts, with each tool result replaced by the parts inside it.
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
    /// The model's request to call a tool.
    Call(ToolCall),
    /// The result of a call.
    Result(ToolResult),
    /// Something that an API wants back unchanged, such as signed thinking. Other APIs never
    /// get it.
    Opaque {
        /// Such as `openai`, `openai-responses` or `anthropic`, or a name of your own.
        api: String,
        /// The block.
        value: Value,
    },
}

impl Part {
    /// Estimates its tokens. For prose the estimate is on the high side.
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
    texts.collect::<Vec<_>>().join("\n")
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
    /// Makes a file with this content.
    pub fn new(name: impl Into<String>, media_type: impl Into<String>, content: &[u8]) -> Self {
        let base64 = BASE64_STANDARD.encode(content).into();
        Self { name: name.into(), media_type: media_type.into(), base64 }
    }

    pub(crate) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

/// A model's request to call a tool.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// The id that the model gave it. A session replaces one that is missing or already in use.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// As the model wrote them, which need not be JSON.
    pub arguments: String,
    /// True if the session has found that the arguments are cut off or are not JSON.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_broken: bool,
    /// What an OpenAI-compatible server has sent with it and wants back.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub(crate) extra: Map<String, Value>,
}

impl ToolCall {
    /// Makes a call, with its arguments as JSON.
    pub fn new(id: impl Into<String>, tool: impl Into<String>, arguments: impl ToString) -> Self {
        let arguments = arguments.to_string();
        Self { id: id.into(), tool: tool.into(), arguments, ..Self::default() }
    }

    /// Whether the arguments are valid JSON. The check is strict, since half a surrogate pair in
    /// the history would get every later request refused.
    pub(crate) fn is_whole(&self) -> bool {
        serde_json::from_str::<Value>(&self.arguments).is_ok()
    }

    /// Returns the arguments if they are a JSON object, and otherwise `{}`. No API accepts anything
    /// but an object in a history.
    pub fn object(&self) -> &RawValue {
        match serde_json::from_str::<&RawValue>(&self.arguments) {
            Ok(raw) if !self.is_broken && raw.get().starts_with('{') => raw,
            _ => serde_json::from_str("{}").unwrap_or(RawValue::NULL),
        }
    }
}

/// What a model is told of a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// The id of the call.
    pub id: String,
    /// Text and files.
    pub parts: Vec<Part>,
    /// Whether the call failed, or was not made.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
}

impl ToolResult {
    /// Makes the result of a call that has succeeded with some text.
    pub fn new(id: impl Into<String>, text: impl Into<String>) -> Self {
        Self { id: id.into(), parts: vec![Part::Text(text.into())], is_error: false }
    }

    /// Makes the result of a call that has failed.
    pub fn error(id: impl Into<String>, why: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::new(id, why) }
    }

    pub(crate) fn of_call(id: &str, result: toolcell::Result<Output>) -> Self {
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

    /// Its text blocks, each starting on a new line.
    pub fn text(&self) -> String {
        text_of(&self.parts)
    }
}

/// Tokens, as providers have counted them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// The tokens that were read, whether cached or not.
    pub input: u64,
    /// The tokens that were written, including thinking.
    pub output: u64,
    /// The part of `input` that came from the provider's cache.
    pub cache_read: u64,
    /// The part of `input` that was written to the cache.
    pub cache_write: u64,
}

impl Usage {
    pub(crate) fn is_zero(&self) -> bool {
        *self == Self::default()
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.output = self.output.saturating_add(more.output);
        self.cache_read = self.cache_read.saturating_add(more.cache_read);
        self.cache_write = self.cache_write.saturating_add(more.cache_write);
    }
}
