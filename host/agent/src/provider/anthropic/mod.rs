//! Anthropic's messages.

mod request;

use serde_json::Value;

pub(super) use self::request::{default_max_tokens, encode};
use super::{Api, Decoded, stop::Stop};
use crate::{Part, Request, ToolCall, Usage};

pub(super) const VERSION_HEADER: &str = "anthropic-version";
pub(super) const VERSION: &str = "2026-10-21";

/// The current version has no sampling parameters, so a request with one asks for the one before.
pub(super) fn version_for(request: &Request) -> &'static str {
    let samples =
        ["temperature", "top_k", "top_p"].iter().any(|key| request.options.contains_key(*key));
    if samples { "2023-06-01" } else { VERSION }
}

pub(super) fn is_thinking(block: &Value) -> bool {
    block["type"] == "thinking" || block["type"] == "redacted_thinking"
}

struct Block {
    index: Value,
    /// The block as it started, with what its deltas have added.
    content: Value,
    input: String,
}

#[derive(Default)]
pub(crate) struct StreamDecoder {
    blocks: Vec<Block>,
    /// The counts as the API reports them, where `input` leaves out what is cached.
    counts: Usage,
    pub(super) stop: Option<Stop>,
}

impl StreamDecoder {
    pub(super) fn push(&mut self, event: Value) -> Decoded {
        let mut text = "";
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" if event["content_block"].is_object() => {
                if event["content_block"]["type"] == "text" {
                    text = event["content_block"]["text"].as_str().unwrap_or_default();
                }
                self.blocks.push(Block {
                    index: event["index"].clone(),
                    content: event["content_block"].clone(),
                    input: String::new(),
                });
            }
            "content_block_delta"
                if event["delta"].as_object().is_some_and(|delta| {
                    delta.iter().any(|(key, value)| key != "type" && value != "")
                }) =>
            {
                text = event["delta"]["text"].as_str().unwrap_or_default();
                self.extend(&event["index"], &event["delta"]);
            }
            "message_delta" => {
                self.count(&event["usage"]);
                if let Some(reason) = event["delta"]["stop_reason"].as_str() {
                    let details = explain(&event["delta"]["stop_details"]);
                    self.stop = Some(Stop { reason: reason.into(), details });
                }
            }
            "message_stop" => {
                if self.stop.is_none() && !self.blocks.is_empty() {
                    self.stop = Some(Stop::new("end_turn"));
                }
                return Decoded::End;
            }
            _ => return Decoded::Nothing,
        }
        Decoded::More(text.into())
    }

    /// Adds a delta to its block. Text only ever goes into a text block, since other blocks are signed
    /// and must be sent back unchanged.
    fn extend(&mut self, index: &Value, delta: &Value) {
        let find = |blocks: &[Block], is_text| {
            let fits = |block: &Block| (block.content["type"] == "text") == is_text;
            blocks.iter().rposition(|block| block.index == *index && fits(block))
        };
        if let Some(found) = find(&self.blocks, false) {
            let block = &mut self.blocks[found];
            block.input += delta["partial_json"].as_str().unwrap_or_default();
            block.add("thinking", delta);
            block.add("signature", delta);
        }
        if delta["text"].is_string() {
            let found = find(&self.blocks, true).unwrap_or_else(|| {
                self.blocks.push(Block {
                    index: index.clone(),
                    content: serde_json::json!({ "type": "text" }),
                    input: String::new(),
                });
                self.blocks.len() - 1
            });
            self.blocks[found].add("text", delta);
        }
    }

    /// Each count is the total so far. Ollama's first is an estimate, and may be too high.
    fn count(&mut self, usage: &Value) {
        let Usage { input, output, cache_read, cache_write } = &mut self.counts;
        let keys = [
            "input_tokens",
            "output_tokens",
            "cache_read_input_tokens",
            "cache_creation_input_tokens",
        ];
        for (count, key) in [input, output, cache_read, cache_write].into_iter().zip(keys) {
            *count = usage[key].as_u64().filter(|tokens| *tokens > 0).unwrap_or(*count);
        }
    }

    pub(super) fn usage(&self) -> Usage {
        let cached = self.counts.cache_read.saturating_add(self.counts.cache_write);
        Usage { input: self.counts.input.saturating_add(cached), ..self.counts }
    }

    pub(super) fn into_parts(self) -> Vec<Part> {
        self.blocks.into_iter().filter_map(Block::into_part).collect()
    }
}

/// A refusal's category and explanation, of which either may be missing.
fn explain(details: &Value) -> Option<String> {
    let given: Vec<_> =
        ["category", "explanation"].iter().filter_map(|key| details[key].as_str()).collect();
    (!given.is_empty()).then(|| given.join(": "))
}

impl Block {
    fn add(&mut self, key: &str, delta: &Value) {
        match (delta[key].as_str(), self.content.get_mut(key)) {
            (Some(piece), Some(Value::String(whole))) => *whole += piece,
            (Some(piece), _) => self.content[key] = piece.into(),
            (None, _) => {}
        }
    }

    fn into_part(self) -> Option<Part> {
        let Self { mut content, input, .. } = self;
        let field = |key: &str| content[key].as_str().unwrap_or_default().to_owned();
        match content["type"].as_str()? {
            "text" => Some(field("text")).filter(|text| !text.is_empty()).map(Part::Text),
            "tool_use" => {
                // Some servers give the whole input at the start of the block, with no deltas.
                let is_given = content["input"].as_object().is_some_and(|given| !given.is_empty());
                let arguments =
                    if input.is_empty() && is_given { content["input"].to_string() } else { input };
                Some(Part::Call(ToolCall::new(field("id"), field("name"), arguments)))
            }
            _ => {
                if let Ok(input) = serde_json::from_str(&input) {
                    content["input"] = input;
                }
                Some(Part::Opaque { api: Api::Anthropic.name().into(), value: content })
            }
        }
    }
}
