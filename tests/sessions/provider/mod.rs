//! A provider on loopback that speaks each API, and is as strict as the vendors are.

mod binding;
mod events;
mod strict;

use std::process::Command;

pub(crate) use self::events::{blocks, chunk, sse};
use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Api {
    /// Chat Completions.
    OpenAi,
    Responses,
    /// A model that does not think, on a server that tells no limits.
    Anthropic,
    /// A model that thinks before each answer, and binds that to the request.
    Claude,
}

impl Api {
    pub(super) const ALL: [Self; 4] =
        [Self::OpenAi, Self::Responses, Self::Anthropic, Self::Claude];

    pub(super) fn model(self) -> &'static str {
        match self {
            Self::OpenAi => "openai/test",
            Self::Responses => "openai-responses/test",
            Self::Anthropic => "anthropic/test",
            Self::Claude => "anthropic/claude-test",
        }
    }

    pub(super) fn is_anthropic(self) -> bool {
        matches!(self, Self::Anthropic | Self::Claude)
    }
}

/// The messages of a request, or its items.
pub(super) fn history(request: &Value) -> &Value {
    request.get("messages").unwrap_or(&request["input"])
}

#[derive(Clone)]
pub(crate) enum Reply {
    /// Text, and calls as their tool and arguments. Ids start again in every answer.
    Say(String, Vec<(String, String)>),
    /// As `Say`, with this reason for stopping.
    Stop(&'static str, String, Vec<(String, String)>),
    /// A status, lines of headers, and a body.
    Raw(u16, &'static str, String),
    /// The start of a stream that then stays open.
    Stall(String),
}

impl Reply {
    pub(crate) fn text(text: &str) -> Self {
        Self::Say(text.into(), Vec::new())
    }

    pub(crate) fn call(tool: &str, arguments: impl ToString) -> Self {
        Self::Say(String::new(), vec![(tool.into(), arguments.to_string())])
    }

    /// Text that stops for this reason.
    pub(super) fn cut(reason: &'static str, text: &str) -> Self {
        Self::Stop(reason, text.into(), Vec::new())
    }

    pub(super) fn bad_request(message: &str) -> Self {
        let error = json!({ "type": "invalid_request_error", "message": message });
        Self::Raw(400, "", json!({ "error": error }).to_string())
    }

    pub(super) fn stream(body: impl Into<String>) -> Self {
        Self::Raw(200, STREAM, body.into())
    }
}

const STREAM: &str = "content-type: text/event-stream\r\n";

pub(crate) struct Provider {
    pub(super) api: Api,
    pub(crate) web: Web,
}

impl Provider {
    /// Gives these replies in turn, and then says `done`.
    pub(crate) fn new(api: Api, replies: impl Into<Vec<Reply>>) -> Self {
        let replies = Mutex::new(replies.into().into_iter());
        Self::answering(api, move |_| replies.lock().unwrap().next().unwrap_or(Reply::text("done")))
    }

    pub(crate) fn answering(
        api: Api,
        reply: impl Fn(&Value) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let limits = json!({ "max_input_tokens": 200_000, "max_tokens": strict::MAX_TOKENS });
        Self::describing(api, [("/v1/models/claude-test", limits)], reply)
    }

    /// One that also has these documents to GET, by path.
    pub(super) fn describing(
        api: Api,
        documents: impl Into<Vec<(&'static str, Value)>>,
        reply: impl Fn(&Value) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let documents = documents.into();
        let web = Web::new(move |request, wire| {
            if let Some((_, document)) = documents.iter().find(|(path, _)| *path == request.target)
            {
                return wire.reply(200, "", document.to_string().as_bytes());
            }
            let body = serde_json::from_slice(&request.body).unwrap_or_default();
            let checked = match (api, request.target.as_str()) {
                (Api::OpenAi, "/v1/chat/completions") => strict::chat(request, &body),
                (Api::Responses, "/v1/responses") => strict::responses(request, &body),
                (Api::Anthropic, "/v1/messages") => strict::anthropic(request, &body),
                (Api::Claude, "/v1/messages") => {
                    strict::anthropic(request, &body).and_then(|()| binding::check(&body))
                }
                _ => return wire.reply(404, "", b""),
            };
            match checked.map_or_else(|why| Reply::bad_request(&why), |()| reply(&body)) {
                Reply::Say(text, calls) => {
                    let stream = events::render(api, &body, &text, &calls, None);
                    wire.reply(200, STREAM, stream.as_bytes())
                }
                Reply::Stop(reason, text, calls) => {
                    let stream = events::render(api, &body, &text, &calls, Some(reason));
                    wire.reply(200, STREAM, stream.as_bytes())
                }
                Reply::Raw(status, headers, body) => wire.reply(status, headers, body.as_bytes()),
                Reply::Stall(start) => {
                    wire.start(200, STREAM).and_then(|()| wire.write_all(start.as_bytes()))?;
                    wire.read(&mut [0]).map(drop)
                }
            }
        });
        Self { api, web }
    }

    pub(crate) fn base_url(&self) -> String {
        self.web.url(if self.api.is_anthropic() { "" } else { "/v1/" })
    }

    pub(crate) fn bodies(&self) -> Vec<Value> {
        self.web
            .seen()
            .iter()
            .filter_map(|request| serde_json::from_slice(&request.body).ok())
            .collect()
    }

    /// How many answers it has been asked for.
    pub(crate) fn requests(&self) -> usize {
        self.web.count_of("POST")
    }

    /// The messages of the last request.
    pub(crate) fn messages(&self) -> Value {
        history(&self.bodies().pop().unwrap()).clone()
    }

    /// `toolcell run`, with the variables that lead here.
    pub(crate) fn command(&self, world: &World, arguments: &[&str]) -> Command {
        let mut command = world.command(&["run"]);
        let prefix = if self.api.is_anthropic() { "ANTHROPIC" } else { "OPENAI" };
        command
            .args(arguments)
            .env(format!("{prefix}_BASE_URL"), self.base_url())
            .env(format!("{prefix}_API_KEY"), "test-key-0123");
        if !arguments.contains(&"--session") {
            command.args(["--model", self.api.model(), "--id", "s"]);
        }
        world.staff(&command, &[]);
        command
    }

    /// Runs a new session `s`, or continues one.
    pub(crate) fn run(&self, world: &World, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(world, arguments), b"")
    }

    /// A stage whose model is this.
    pub(super) fn stage(&self, cell: Cell) -> Stage {
        self.stage_of(agent("main"), cell)
    }

    pub(super) fn stage_of(&self, agent: Agent, cell: Cell) -> Stage {
        let model = toolcell_agent::Provider::new(
            self.api.model(),
            Some(&self.base_url()),
            Some("test-key-0123"),
        )
        .unwrap();
        Stage::with(
            cell,
            |_| unreachable!(),
            |sessions| sessions.agent(agent).model("script", model),
        )
    }
}

impl World {
    pub(crate) fn shown(&self, id: &str) -> Value {
        serde_json::from_str(&self.cli(&["session", "show", id, "--json"]).ok()).unwrap()
    }
}
