//! What a session asks of a model.

use std::{fmt, sync::Arc, time::Duration};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Map, Value};
use toolcell::{Result, Tool};

use crate::{
    event::{Event, EventKind, EventSink},
    message::{File, Message, Part, ToolCall, Usage},
};

/// The defaults of `retries` and `stall_timeout` under `[sessions]`.
pub(crate) const DEFAULT_RETRIES: u32 = 5;
pub(crate) const DEFAULT_STALL_TIMEOUT: Duration = Duration::from_mins(5);

/// The values of [`Answer::cut_short`] that a session tells apart.
pub(crate) const LENGTH: &str = "length";
pub(crate) const PAUSED: &str = "pause_turn";
pub(crate) const REFUSAL: &str = "refusal";

/// Answers a session's requests. [`Provider`](crate::Provider) is one, and so is an async function.
#[async_trait]
pub trait Model: Send + Sync + 'static {
    /// Answers one request. The future is dropped if the session is cancelled.
    ///
    /// # Errors
    ///
    /// After [`ContextFull`](toolcell::ErrorKind::ContextFull), the session compacts its context
    /// and asks again. Any other error ends the run as failed.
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
///
/// A session makes these. To test a [`Model`] of your own, make one yourself:
///
/// ```
/// # use toolcell_agent::{Message, Request};
/// let mut request = Request::new([Message::user("What is 2 + 2?")]);
/// request.system = Some("Answer in one word.".into());
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Request {
    /// The system prompt, unless the agent has switched it off.
    pub system: Option<Arc<str>>,
    /// The context. Its last message is the user's, unless the last answer has paused. Each call's
    /// result is in the message after that call.
    pub messages: Vec<Arc<Message>>,
    /// The tools that the model may call.
    pub tools: Vec<Tool>,
    /// The agent's limit on the length of the answer.
    pub max_tokens: Option<u32>,
    /// The agent's further fields for the request, such as `temperature`.
    pub options: Arc<Map<String, Value>>,
    pub(crate) events: Arc<EventSink>,
    pub(crate) provider_state: Arc<ProviderState>,
    /// Whether the answer's text is shown as it comes. That of a summary is not.
    pub(crate) is_streamed: bool,
    pub(crate) retries: u32,
    pub(crate) stall_timeout: Duration,
}

/// What a provider carries from one request of a run to the next.
#[derive(Default)]
pub(crate) struct ProviderState {
    /// The files that the provider has refused, which are not sent again in this run.
    pub(crate) refused_files: Mutex<Vec<File>>,
    /// The tokens of responses that were discarded, until they are saved in the thread.
    pub(crate) discarded: Mutex<Usage>,
}

impl Request {
    /// Makes a request with these messages, no system prompt and no tools.
    pub fn new(messages: impl IntoIterator<Item = Message>) -> Self {
        Self {
            system: None,
            messages: messages.into_iter().map(Arc::new).collect(),
            tools: Vec::new(),
            max_tokens: None,
            options: Arc::default(),
            events: Arc::default(),
            provider_state: Arc::default(),
            is_streamed: true,
            retries: DEFAULT_RETRIES,
            stall_timeout: DEFAULT_STALL_TIMEOUT,
        }
    }

    /// Sends the text that the model [streams](Self::stream) to `listener`, and nowhere else.
    #[must_use]
    pub fn on_stream(mut self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Arc::make_mut(&mut self.events).listener = Some(Arc::new(move |event: Event| {
            if let EventKind::Text { text } = &event.kind {
                listener(text);
            }
        }));
        self
    }

    /// Counts the tokens of a response that was paid for and is not used.
    pub(crate) fn count_discarded(&self, usage: Usage) {
        *self.provider_state.discarded.lock() += usage;
    }

    /// Shows a piece of the answer's text to whoever follows the run.
    pub fn stream(&self, text: &str) {
        if self.is_streamed && !text.is_empty() {
            self.events.emit_live(|| EventKind::Text { text: text.into() });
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
    /// How many tokens the model's context holds, if it knows. The agent's own setting takes
    /// precedence.
    pub context_window: Option<u32>,
    /// The provider's explanation of a refusal.
    pub(crate) stop_details: Option<String>,
}

impl Answer {
    /// Makes an empty answer.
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
        self.parts.push(Part::Call(ToolCall::new("", tool, arguments)));
        self
    }

    /// Says how many tokens were read and written.
    pub fn tokens(mut self, input: u64, output: u64) -> Self {
        self.usage.input = input;
        self.usage.output = output;
        self
    }
}
