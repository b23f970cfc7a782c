//! OpenAI's chat completions, as OpenAI and the servers that imitate it speak them.

mod calls;
mod request;

use serde_json::{Map, Value};

use self::calls::Calls;
pub(super) use self::request::{cache_key, encode};
use super::{Api, Decoded, ResponseFailure, stop::Stop};
use crate::{Part, Usage};

/// The fields of a delta in which servers send reasoning that they want back.
const REASONING: [&str; 6] = [
    "reasoning_content",
    "reasoning",
    "reasoning_details",
    "thinking_blocks",
    "thought_signature",
    "extra_content",
];

#[derive(Default)]
pub(crate) struct StreamDecoder {
    text: String,
    reasoning: Map<String, Value>,
    calls: Calls,
    /// What the model has said in place of an answer.
    refusal: String,
    has_begun: bool,
    pub(super) is_ollama: bool,
    pub(super) usage: Usage,
    pub(super) stop: Option<Stop>,
}

impl StreamDecoder {
    pub(super) fn push(&mut self, chunk: &Value) -> Result<Decoded, ResponseFailure> {
        if chunk == "[DONE]" {
            if self.stop.is_none() && self.has_begun {
                self.stop_for("stop");
            }
            return Ok(Decoded::End);
        }
        self.is_ollama |= chunk["system_fingerprint"] == "fp_ollama";
        if let usage @ Value::Object(_) = &chunk["usage"] {
            let count = |count: &Value| count.as_u64().unwrap_or(0);
            let details = &usage["prompt_tokens_details"];
            self.usage = Usage {
                input: count(&usage["prompt_tokens"]),
                output: count(&usage["completion_tokens"]),
                cache_read: count(&details["cached_tokens"]),
                cache_write: count(&details["cache_write_tokens"]),
            };
        }
        let choice = &chunk["choices"][0];
        let step = choice["delta"].as_object().map_or(Decoded::Nothing, |delta| self.add(delta));
        match choice["finish_reason"].as_str() {
            Some("error") => {
                return Err(ResponseFailure::in_event(choice)
                    .unwrap_or(ResponseFailure::retryable("its answer ended in an error".into())));
            }
            Some(reason) if !reason.is_empty() => self.stop_for(reason),
            _ => {}
        }
        Ok(step)
    }

    fn stop_for(&mut self, reason: &str) {
        self.stop = Some(if self.refusal.is_empty() {
            Stop::new(reason)
        } else {
            Stop { reason: "refusal".into(), details: Some(self.refusal.clone()) }
        });
    }

    fn add(&mut self, delta: &Map<String, Value>) -> Decoded {
        let start = self.text.len();
        for (key, value) in delta {
            match (key.as_str(), value) {
                ("content", Value::String(text)) => self.text += text,
                ("refusal", Value::String(text)) => self.refusal += text,
                ("content", Value::Array(parts)) => {
                    self.text.extend(parts.iter().filter_map(|part| part["text"].as_str()))
                }
                ("tool_calls", Value::Array(deltas)) => self.calls.push(deltas),
                (key, value) if REASONING.contains(&key) && !value.is_null() => {
                    merge(self.reasoning.entry(key).or_insert(Value::Null), value);
                }
                _ => {}
            }
        }
        self.has_begun |=
            !self.text.is_empty() || !self.calls.is_empty() || !self.refusal.is_empty();
        let adds = |(key, value): (&String, &Value)| {
            key != "role"
                && !value.is_null()
                && value != ""
                && value.as_array().is_none_or(|list| !list.is_empty())
        };
        if delta.iter().any(adds) {
            Decoded::More(self.text[start..].into())
        } else {
            Decoded::Nothing
        }
    }

    pub(super) fn into_parts(self) -> Vec<Part> {
        let mut parts = Vec::new();
        if !self.reasoning.is_empty() {
            parts.push(Part::Opaque { api: Api::Chat.name().into(), value: self.reasoning.into() });
        }
        if !self.text.is_empty() {
            parts.push(Part::Text(self.text));
        }
        parts.extend(self.calls.finish().map(Part::Call));
        parts
    }
}

/// Adds a piece of reasoning to those before it.
fn merge(whole: &mut Value, piece: &Value) {
    match (whole, piece) {
        (_, Value::Null) => {}
        (Value::String(whole), Value::String(piece)) => *whole += piece,
        (whole @ Value::Null, Value::Array(_)) => {
            *whole = Value::Array(Vec::new());
            merge(whole, piece);
        }
        (Value::Array(blocks), Value::Array(pieces)) => {
            for piece in pieces {
                merge_block(blocks, piece);
            }
        }
        (whole, piece) => *whole = piece.clone(),
    }
}

/// Adds a piece of a list of reasoning blocks to the last block if it continues that, and otherwise
/// as a new block.
fn merge_block(blocks: &mut Vec<Value>, piece: &Value) {
    let is_continued = |last: &&mut Value| {
        ["type", "index"].iter().all(|key| last[key] == piece[key])
            && piece["data"].is_null()
            && last["signature"].as_str().is_none_or(str::is_empty)
    };
    let last = blocks.last_mut().filter(is_continued).and_then(Value::as_object_mut);
    let (Some(last), Some(fields)) = (last, piece.as_object()) else {
        blocks.push(piece.clone());
        return;
    };
    for (key, value) in fields {
        let own = last.entry(key).or_insert(Value::Null);
        if own.is_null() || ["text", "summary", "thinking", "signature"].contains(&key.as_str()) {
            merge(own, value);
        }
    }
}
