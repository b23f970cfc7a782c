//! What a session asks of a model.

use std::{fmt, ops::AddAssign, sync::Arc, time::Duration};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolcell::{Result, Tool};

use crate::{EventKind, Message, Part, ToolCall, tap::Tap};

/// The values of [`Answer::cut_short`] that a session tells apart.
pub(crate) const LENGTH: &str = "length";
pub(crate) const PAUSED: &str = "pause_turn";
pub(crate) const REFUSAL: &str = "refusal";

/// Answers a session's requests. [`Provider`](crate::Provider) is one, and so is an async function.
#[async_trait]
pub trait Model: Send + Sync + 'static {
    /// An error ends the session as failed, but for
    /// [`ContextFull`](toolcell::ErrorKind::ContextFull), which has it compacted first.
    /// The future is dropped if the session is cancelled.
    async fn answer(&self, request: Request) -> Result<Answer>;
}

#[async_trait]
impl<F, Answering> Model for F
where
    F: Fn(Request) -> Answering + Send + Sync + 'static,
    Answering: Future<Output = Result<Answer>> + Send,
{
    async fn answer(&self, request: Request) -> Result<Answer> {
        self(request).await
    }
}

/// One request to a model.
#[derive(Clone)]
#[non_exhaustive]
pub struct Request {
    /// None if it is switched off.
    pub system: Option<Arc<str>>,
    /// It ends with the user's, unless the last answer has paused. Each call's result is in the
    /// message after that call.
    pub messages: Vec<Arc<Message>>,
    /// What the model may call.
    pub tools: Vec<Tool>,
    /// The agent's bound on the answer.
    pub max_tokens: Option<u32>,
    /// The agent's further fields for the request, such as `temperature`.
    pub options: Arc<Map<String, Value>>,
    pub(crate) tap: Arc<Tap>,
    /// Whether its text is for the user. A summary's is not.
    pub(crate) is_streamed: bool,
    pub(crate) retries: u32,
    pub(crate) stall_timeout: Duration,
}

impl Request {
    /// Shows a piece of the answer's text to whoever follows the run.
    pub fn stream(&self, text: &str) {
        if self.is_streamed && !text.is_empty() {
            self.tap.live(|| EventKind::Text { text: text.into() });
        }
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").field("messages", &self.messages).finish_non_exhaustive()
    }
}

/// What a model has said.
///
/// ```
/// # use toolcell_agent::Answer;
/// let answer = Answer::new().text("Let me look.").call("read_file", r#"{"path": "README.md"}"#);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct Answer {
    /// Text, calls and opaque blocks, in order.
    pub parts: Vec<Part>,
    /// What it cost.
    pub usage: Usage,
    /// Why it stops early, if it does. After `length` or `pause_turn` the model is asked to go on.
    /// With any other reason, such as `refusal`, the answer is discarded and the run fails.
    pub cut_short: Option<String>,
    /// How many tokens the model's context holds, if it knows. An agent's own setting goes first.
    pub context_window: Option<u32>,
    /// What the provider has said of a refusal.
    pub(crate) stop_details: Option<String>,
}

impl Answer {
    /// One with nothing in it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds text.
    pub fn text(mut self, text: impl Into<String>) -> Self {
        self.parts.push(Part::Text(text.into()));
        self
    }

    /// Adds a call, with its arguments as JSON. The session gives it an id.
    pub fn call(mut self, tool: impl Into<String>, arguments: impl ToString) -> Self {
        let (tool, arguments) = (tool.into(), arguments.to_string());
        self.parts.push(Part::Call(ToolCall { tool, arguments, ..ToolCall::default() }));
        self
    }

    /// Says how many tokens were read and written.
    pub fn tokens(mut self, input: u64, output: u64) -> Self {
        (self.usage.input, self.usage.output) = (input, output);
        self
    }
}

/// Tokens, as providers have counted them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// All that was read, cached or not.
    pub input: u64,
    /// All that was written, thinking too.
    pub output: u64,
    /// The part of `input` that came from the provider's cache.
    pub cache_read: u64,
    /// The part of `input` that was put there.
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
