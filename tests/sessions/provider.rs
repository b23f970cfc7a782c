//! A provider on loopback that speaks both APIs, and is as strict as they are.

use std::process::Command;

use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Api {
    OpenAi,
    Anthropic,
}

impl Api {
    pub(super) const BOTH: [Self; 2] = [Self::OpenAi, Self::Anthropic];

    pub(super) fn model(self) -> &'static str {
        if self == Self::OpenAi { "openai/test" } else { "anthropic/test" }
    }
}

#[derive(Clone)]
pub(crate) enum Reply {
    /// Text, and calls as their tool and arguments. Ids start again in every answer.
    Say(String, Vec<(String, String)>),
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

    pub(super) fn stream(body: impl Into<String>) -> Self {
        Self::Raw(200, STREAM, body.into())
    }
}

const STREAM: &str = "content-type: text/event-stream\r\n";

pub(super) fn sse(events: impl IntoIterator<Item = Value>) -> String {
    let name = |event: &Value| {
        event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default()
    };
    events.into_iter().map(|event| format!("{}data: {event}\n\n", name(&event))).collect()
}

pub(super) fn chunk(delta: Value, finish: Option<&str>) -> Value {
    json!({ "id": "c", "choices": [{ "index": 0, "delta": delta, "finish_reason": finish }] })
}

/// Anthropic's stream of these blocks, each as its start and its deltas.
pub(super) fn blocks(blocks: Vec<(Value, Vec<Value>)>, stop: &str) -> String {
    let usage = json!({ "input_tokens": 3, "cache_read_input_tokens": 6, "cache_creation_input_tokens": 1, "output_tokens": 1 });
    let mut events = vec![
        json!({ "type": "message_start", "message": { "usage": usage } }),
        json!({ "type": "ping" }),
    ];
    for (index, (start, deltas)) in blocks.into_iter().enumerate() {
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        events.extend(
            deltas.into_iter().map(
                |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            ),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    events.push(json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": { "output_tokens": 2 } }));
    sse(events.into_iter().chain([json!({ "type": "message_stop" })]))
}

fn render(api: Api, text: &str, calls: &[(String, String)]) -> String {
    let halves = |text: &str| {
        <[&str; 2]>::from(text.split_at(text.floor_char_boundary(text.len() / 2))).map(String::from)
    };
    if api == Api::Anthropic {
        let said = (
            json!({ "type": "text", "text": "" }),
            halves(text).map(|text| json!({ "type": "text_delta", "text": text })).into(),
        );
        let called = calls.iter().enumerate().map(|(index, (name, arguments))| {
            let deltas = halves(arguments).map(|piece| json!({ "type": "input_json_delta", "partial_json": piece }));
            (json!({ "type": "tool_use", "id": format!("call_{index}"), "name": name, "input": {} }), deltas.into())
        });
        return blocks(
            [said].into_iter().chain(called).collect(),
            if calls.is_empty() { "end_turn" } else { "tool_use" },
        );
    }
    let mut deltas = vec![json!({ "role": "assistant", "content": null })];
    deltas.extend(halves(text).map(|text| json!({ "content": text })));
    for (index, (name, arguments)) in calls.iter().enumerate() {
        deltas.push(json!({ "tool_calls": [{ "index": index, "id": format!("call_{index}"), "type": "function", "function": { "name": name, "arguments": "" } }] }));
        deltas.extend(halves(arguments).map(|piece| json!({ "tool_calls": [{ "index": index, "function": { "arguments": piece } }] })));
    }
    let usage = json!({ "choices": [], "usage": { "prompt_tokens": 10, "completion_tokens": 2, "prompt_tokens_details": { "cached_tokens": 6 } } });
    let end = [chunk(json!({}), Some(if calls.is_empty() { "stop" } else { "tool_calls" })), usage];
    sse(deltas.into_iter().map(|delta| chunk(delta, None)).chain(end)) + "data: [DONE]\n\n"
}

pub(crate) struct Provider {
    pub(super) api: Api,
    pub(super) web: Web,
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
        let web = Web::new(move |request, wire| {
            let body = serde_json::from_slice(&request.body).unwrap_or_default();
            let checked = match (api, request.target.as_str()) {
                (Api::OpenAi, "/v1/chat/completions") => strict::openai(request, &body),
                (Api::Anthropic, "/v1/messages") => strict::anthropic(request, &body),
                _ => return wire.reply(404, "", b""),
            };
            let refusal = |why| {
                Reply::Raw(
                    400,
                    "",
                    json!({ "error": { "type": "invalid_request_error", "message": why } })
                        .to_string(),
                )
            };
            match checked.map_or_else(refusal, |()| reply(&body)) {
                Reply::Say(text, calls) => {
                    wire.reply(200, STREAM, render(api, &text, &calls).as_bytes())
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
        self.web.url(if self.api == Api::OpenAi { "/v1/" } else { "" })
    }

    pub(crate) fn bodies(&self) -> Vec<Value> {
        self.web
            .seen()
            .iter()
            .filter_map(|request| serde_json::from_slice(&request.body).ok())
            .collect()
    }

    /// The messages of the last request.
    /// How many there have been.
    pub(crate) fn requests(&self) -> usize {
        self.web.count()
    }

    pub(crate) fn messages(&self) -> Value {
        self.bodies().pop().unwrap()["messages"].take()
    }

    /// `toolcell run`, with the variables that lead here.
    pub(crate) fn command(&self, world: &World, arguments: &[&str]) -> Command {
        let (mut command, prefix) =
            (world.command(&["run"]), if self.api == Api::OpenAi { "OPENAI" } else { "ANTHROPIC" });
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
        let model = toolcell_agent::Provider::new(
            self.api.model(),
            Some(&self.base_url()),
            Some("test-key-0123"),
        )
        .unwrap();
        Stage::with(cell, |_| unreachable!(), |sessions| sessions.model("script", model))
    }
}

impl World {
    pub(crate) fn shown(&self, id: &str) -> Value {
        serde_json::from_str(&self.cli(&["session", "show", id, "--json"]).ok()).unwrap()
    }
}
