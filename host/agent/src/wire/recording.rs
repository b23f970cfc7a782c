//! Reading a recording back into responses.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::writer::MARKER;
use crate::{
    Answer,
    provider::{Api, Assembly, Failure, Step},
};

#[derive(Deserialize)]
struct Line {
    #[serde(default)]
    ctx: String,
    provider: Option<String>,
    event: Option<Box<RawValue>>,
    note: Option<String>,
}

pub(super) struct Response {
    /// Of its first event, from 1.
    pub(super) line: usize,
    pub(super) ctx: String,
    api: Api,
    /// That of its first event.
    id: Value,
    pub(super) events: Vec<String>,
    /// Whether the provider has said why it stops.
    has_stopped: bool,
    is_over: bool,
    /// Whether its run has failed right after it.
    pub(super) is_fatal: bool,
}

impl Response {
    /// As it was done the first time. `stream` gets the pieces of its text.
    pub(super) fn assemble(&self, mut stream: impl FnMut(&str)) -> Result<Answer, Failure> {
        let mut assembly = Assembly::new(self.api);
        for event in &self.events {
            if let Step::More(text) = assembly.push(event)? {
                stream(&text);
            }
        }
        assembly.finish()
    }

    /// A recording has no line between two responses, and not every server marks their ends.
    fn is_followed_by(&self, api: Api, event: &Value) -> bool {
        let delta = &event["choices"][0]["delta"];
        let has = |key| delta.get(key).is_some_and(|value| !value.is_null() && value != "");
        let begins = has("role")
            || has("content")
            || has("tool_calls")
            || Failure::in_event(event).is_some();
        self.is_over
            || self.api != api
            || event["type"] == "message_start"
            || (self.has_stopped && begins && event["usage"].is_null())
            || (has("role") && self.id != event["id"])
    }
}

/// The responses in the order of their starts, and the lines that are amiss.
pub(super) fn parse(bytes: &[u8]) -> (Vec<Response>, Vec<(usize, String)>) {
    let (mut responses, mut remarks, mut open) =
        (Vec::<Response>::new(), Vec::new(), HashMap::<String, usize>::new());
    for (line, text) in (1..)
        .zip(toolcell::layers::decode(bytes).lines())
        .filter(|(_, text)| !text.trim().is_empty())
    {
        let Ok(Line { ctx, provider, event, note }) = serde_json::from_str(text) else {
            remarks.push((line, "this line is not one of a recording".into()));
            continue;
        };
        let last = open.get(&ctx).and_then(|last| responses.get_mut(*last));
        let Some((api, event)) = provider.as_deref().and_then(Api::parse).zip(event) else {
            if let Some(last) = last {
                last.is_fatal = note.as_ref().is_some_and(|note| note.ends_with("failed"));
            }
            open.remove(&ctx);
            remarks.extend(note.filter(|note| note == MARKER).map(|note| (line, note)));
            continue;
        };
        let data = serde_json::from_str(event.get()).unwrap_or_else(|_| event.get().to_owned());
        let event: Value = serde_json::from_str(&data).unwrap_or_default();
        if last.is_none_or(|last| last.is_followed_by(api, &event)) {
            open.insert(ctx.clone(), responses.len());
            responses.push(Response {
                line,
                ctx: ctx.clone(),
                api,
                id: event["id"].clone(),
                events: Vec::new(),
                has_stopped: false,
                is_over: false,
                is_fatal: false,
            });
        }
        let response = &mut responses[open[&ctx]];
        response.has_stopped |=
            event["choices"][0]["finish_reason"].as_str().is_some_and(|reason| !reason.is_empty());
        response.is_over = data.trim() == "[DONE]"
            || event["type"] == "message_stop"
            || Failure::in_event(&event).is_some();
        response.events.push(data);
    }
    (responses, remarks)
}
