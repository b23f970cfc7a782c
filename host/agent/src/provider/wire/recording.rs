//! Splits a recording into responses.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::{
    model::Answer,
    provider::{Api, Decoded, Recovery, ResponseFailure, StreamDecoder},
    wire_log::{BROKEN, FORMAT, MARKER, TRUNCATED},
};

/// The types of the events that end a response.
const LAST_EVENTS: [&str; 4] =
    ["message_stop", "response.completed", "response.failed", "response.incomplete"];

#[derive(Deserialize)]
struct Line {
    #[serde(default)]
    ctx: String,
    provider: Option<String>,
    event: Option<Box<RawValue>>,
    note: Option<String>,
    format: Option<u32>,
    context_window: Option<u32>,
}

pub(super) struct Response {
    /// The line of its first event, counted from 1.
    pub(super) line: usize,
    pub(super) ctx: String,
    api: Api,
    /// The `id` of its first event.
    id: Value,
    pub(super) events: Vec<String>,
    /// Whether the provider has said why it stops.
    has_stopped: bool,
    is_over: bool,
    /// Why it was given up, if its events don't say.
    failure: Option<ResponseFailure>,
    context_window: Option<u32>,
    /// The format of its run, if the recording has the run's start.
    format: Option<u32>,
    /// Whether its run has failed right after it.
    pub(super) is_fatal: bool,
}

impl Response {
    fn new(line: usize, ctx: String, api: Api, id: Value) -> Self {
        Self {
            line,
            ctx,
            api,
            id,
            events: Vec::new(),
            has_stopped: false,
            is_over: false,
            failure: None,
            context_window: None,
            format: None,
            is_fatal: false,
        }
    }

    /// Takes the note of a run's start, end or abort that comes right after it.
    fn end_run(&mut self, note: &str) {
        self.is_fatal = note.ends_with("failed");
        if !self.is_over && !self.has_stopped && !note.starts_with("run end") {
            self.failure =
                Some(ResponseFailure::retryable("its run was stopped in the middle of it".into()));
        }
    }

    /// Decodes the answer as the session did at the time. `stream` gets the pieces of its text.
    pub(super) fn decode(&self, mut stream: impl FnMut(&str)) -> Result<Answer, ResponseFailure> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        let mut decoder = StreamDecoder::new(self.api);
        for event in &self.events {
            if let Decoded::More(text) = decoder.push(event)? {
                stream(&text);
            }
        }
        if self.format == Some(1) {
            return decoder.finish_leniently();
        }
        Ok(Answer { context_window: self.context_window, ..decoder.finish()? })
    }

    /// Whether a note of this failure is about it, and not about a later response with no events.
    fn is_ended_by(&self, failure: &ResponseFailure) -> bool {
        let is_truncated = failure.recovery == Recovery::Compact;
        !self.is_over || self.failure.is_none() && (is_truncated || self.decode(|_| {}).is_err())
    }

    /// Whether `event` starts the next response. A recording has no line between two responses, and
    /// not every server marks their ends.
    fn is_followed_by(&self, api: Api, event: &Value) -> bool {
        let delta = &event["choices"][0]["delta"];
        let has = |key| delta.get(key).is_some_and(|value| !value.is_null() && value != "");
        let begins = has("role")
            || has("content")
            || has("tool_calls")
            || ResponseFailure::in_event(event).is_some();
        self.is_over
            || self.api != api
            || event["type"] == "message_start"
            || event["type"] == "response.created"
            || (self.has_stopped && begins && event["usage"].is_null())
            || (has("role") && self.id != event["id"])
    }
}

fn noted_failure(note: &str) -> Option<ResponseFailure> {
    match note.strip_prefix(TRUNCATED) {
        Some(why) => Some(ResponseFailure {
            recovery: Recovery::Compact,
            ..ResponseFailure::fatal(why.into())
        }),
        None => note.strip_prefix(BROKEN).map(|why| ResponseFailure::retryable(why.into())),
    }
}

/// The responses in the order of their starts, and the lines that are amiss.
type Parsed = (Vec<Response>, Vec<(usize, String)>);

pub(super) fn parse(bytes: &[u8]) -> Result<Parsed, String> {
    let mut responses = Vec::<Response>::new();
    let mut remarks = Vec::new();
    // For each `ctx`, the index of the response that its next event may belong to.
    let mut open = HashMap::<String, usize>::new();
    let mut run_format = None;
    // A crash can cut one line in the middle of a character, which must not cost the others.
    let (all, malformed) =
        toolcell_text::decode_lossy(bytes, None).map_err(|error| error.to_string())?;
    for (line, text) in (1..).zip(all.lines()).filter(|(_, text)| !text.trim().is_empty()) {
        if malformed.is_some() && text.contains('\u{FFFD}') {
            remarks.push((line, "this line is not UTF-8".into()));
            continue;
        }
        let Ok(Line { ctx, provider, event, note, format, context_window }) =
            serde_json::from_str(text)
        else {
            remarks.push((line, "this line is not one of a recording".into()));
            continue;
        };
        if let Some(newer) = format.filter(|format| *format > FORMAT) {
            return Err(format!(
                "line {line} starts a run of format {newer}, and this toolcell reads up to {FORMAT}; upgrade it"
            ));
        }
        run_format = format.or(run_format);
        let last = open.get(&ctx).and_then(|last| responses.get_mut(*last));
        let Some((api, event)) = provider.as_deref().and_then(Api::from_name).zip(event) else {
            match (last, note.as_deref().and_then(noted_failure)) {
                (Some(last), None) if context_window.is_some() => {
                    last.context_window = context_window;
                }
                (Some(last), Some(failure)) if last.is_ended_by(&failure) => {
                    last.failure = Some(failure);
                    last.is_over = true;
                }
                (_, Some(failure)) => {
                    open.insert(ctx.clone(), responses.len());
                    responses.push(Response {
                        failure: Some(failure),
                        is_over: true,
                        ..Response::new(line, ctx, Api::Chat, Value::Null)
                    });
                }
                (last, None) => {
                    if let Some(last) = last {
                        last.end_run(note.as_deref().unwrap_or_default());
                    }
                    open.remove(&ctx);
                }
            }
            remarks.extend(note.filter(|note| note == MARKER).map(|note| (line, note)));
            continue;
        };
        let data = serde_json::from_str(event.get()).unwrap_or_else(|_| event.get().to_owned());
        let event: Value = serde_json::from_str(&data).unwrap_or_default();
        if last.is_none_or(|last| last.is_followed_by(api, &event)) {
            open.insert(ctx.clone(), responses.len());
            let response = Response::new(line, ctx.clone(), api, event["id"].clone());
            responses.push(Response { format: run_format, ..response });
        }
        let response = &mut responses[open[&ctx]];
        response.has_stopped |=
            event["choices"][0]["finish_reason"].as_str().is_some_and(|reason| !reason.is_empty());
        response.has_stopped |= event["delta"]["stop_reason"].is_string();
        response.is_over = data.trim() == "[DONE]"
            || LAST_EVENTS.iter().any(|last| event["type"] == *last)
            || ResponseFailure::in_event(&event).is_some();
        response.events.push(data);
    }
    Ok((responses, remarks))
}
