//! Anthropic's messages.

mod request;

use serde_json::Value;

pub(super) use self::request::encode;
use super::{Api, Step};
use crate::{Part, ToolCall, Usage};

struct Block {
    index: Value,
    /// As it started, with what its deltas have added.
    content: Value,
    input: String,
}

#[derive(Default)]
pub(crate) struct Assembly {
    blocks: Vec<Block>,
    /// With `input` not yet counting what is cached.
    usage: Usage,
    pub(super) stop: Option<String>,
}

impl Assembly {
    pub(super) fn push(&mut self, event: Value) -> Step {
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
                self.stop =
                    event["delta"]["stop_reason"].as_str().map(Into::into).or(self.stop.take());
            }
            "message_stop" => {
                self.stop =
                    self.stop.take().or((!self.blocks.is_empty()).then(|| "end_turn".into()));
                return Step::End;
            }
            _ => return Step::Nothing,
        }
        Step::More(text.into())
    }

    /// Text only ever goes into a block of text: another kind is sent back as it is, and signed.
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

    /// Each count is the total so far.
    fn count(&mut self, usage: &Value) {
        let Usage { input, output, cache_read, cache_write } = &mut self.usage;
        let keys = [
            "input_tokens",
            "output_tokens",
            "cache_read_input_tokens",
            "cache_creation_input_tokens",
        ];
        for (count, key) in [input, output, cache_read, cache_write].into_iter().zip(keys) {
            *count = usage[key].as_u64().unwrap_or(0).max(*count);
        }
    }

    pub(super) fn finish(mut self) -> (Vec<Part>, Usage, Option<String>) {
        self.usage += Usage {
            input: self.usage.cache_read.saturating_add(self.usage.cache_write),
            ..Usage::default()
        };
        (self.blocks.into_iter().filter_map(Block::into_part).collect(), self.usage, self.stop)
    }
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
                let at_start = content["input"]
                    .as_object()
                    .filter(|given| input.is_empty() && !given.is_empty());
                let arguments =
                    if at_start.is_some() { content["input"].to_string() } else { input };
                Some(Part::Call(ToolCall {
                    id: field("id"),
                    tool: field("name"),
                    arguments,
                    ..ToolCall::default()
                }))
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
