//! OpenAI's Responses API.
//!
//! An answer is a list of items. A reasoning item becomes an opaque part. A message or a call
//! becomes a part of that kind, after an opaque *label* with the item's id and phase, since the
//! API refuses reasoning that is not followed by the item that it led to.

mod request;

use serde_json::{Map, Value};

pub(super) use self::request::encode;
use super::{Api, Decoded, stop::Stop};
use crate::{Part, ToolCall, Usage};

#[derive(Default)]
struct Item {
    /// llama.cpp gives no index, and identifies items by their ids.
    index: Option<u64>,
    /// The item as its `added` event gave it, and later as its `done` event did.
    content: Value,
    is_done: bool,
    text: String,
    arguments: String,
}

#[derive(Default)]
pub(crate) struct StreamDecoder {
    items: Vec<Item>,
    pub(super) usage: Usage,
    pub(super) stop: Option<Stop>,
}

impl StreamDecoder {
    pub(super) fn push(&mut self, event: &Value) -> Decoded {
        let delta = event["delta"].as_str().unwrap_or_default();
        match event["type"].as_str().unwrap_or_default() {
            "response.output_item.added" => self.item(event).content = event["item"].clone(),
            "response.output_item.done" => {
                return Decoded::More(self.item(event).complete(&event["item"]));
            }
            "response.output_text.delta" if !delta.is_empty() => {
                self.item(event).text += delta;
                return Decoded::More(delta.into());
            }
            "response.function_call_arguments.delta" if !delta.is_empty() => {
                self.item(event).arguments += delta;
            }
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.end(&event["response"]);
                return Decoded::End;
            }
            // This is a piece of reasoning or of a refusal, which the `done` event repeats whole.
            _ if !delta.is_empty() => {}
            _ => return Decoded::Nothing,
        }
        Decoded::More(String::new())
    }

    /// The item that an event is about, which is added if it is new.
    fn item(&mut self, event: &Value) -> &mut Item {
        let index = event["output_index"].as_u64();
        let ids = [&event["item_id"], &event["item"]["id"], &event["item"]["call_id"]];
        let is_it = |item: &Item| {
            let has = |id: &&Value| item.content["id"] == **id || item.content["call_id"] == **id;
            match index {
                Some(_) => item.index == index,
                None => ids.iter().filter(|id| id.is_string()).any(has),
            }
        };
        let found = self.items.iter().rposition(is_it);
        // A server that numbers its items wrongly still has to add each.
        let is_new = event["type"] == "response.output_item.added";
        let place = match found {
            Some(place) if !is_new => place,
            _ => {
                let content = serde_json::json!({ "id": event["item_id"] });
                self.items.push(Item { index, content, ..Item::default() });
                self.items.len() - 1
            }
        };
        &mut self.items[place]
    }

    fn end(&mut self, response: &Value) {
        let count = |pointer| response.pointer(pointer).and_then(Value::as_u64).unwrap_or(0);
        self.usage = Usage {
            input: count("/usage/input_tokens"),
            output: count("/usage/output_tokens"),
            cache_read: count("/usage/input_tokens_details/cached_tokens"),
            cache_write: count("/usage/input_tokens_details/cache_write_tokens"),
        };
        let mut contents = self.items.iter().flat_map(|item| list(&item.content["content"]));
        let refusal = contents.find_map(|content| content["refusal"].as_str());
        let reason = match response["status"].as_str().unwrap_or("no status") {
            _ if refusal.is_some() => "refusal",
            status => response["incomplete_details"]["reason"].as_str().unwrap_or(status),
        };
        self.stop = Some(Stop { reason: reason.into(), details: refusal.map(Into::into) });
    }

    pub(super) fn into_parts(mut self) -> Vec<Part> {
        // An answer that is cut off may end in reasoning that has led to nothing.
        while self.items.pop_if(|item| !item.has_output()).is_some() {}
        // With an id, the API would look for the item's reasoning among what it has stored.
        let keeps_ids =
            self.items.iter().all(|item| !item.is_reasoning() || item.is_self_contained());
        self.items.into_iter().flat_map(|item| item.into_parts(keeps_ids)).collect()
    }
}

impl Item {
    /// Returns the text that no delta has brought.
    fn complete(&mut self, done: &Value) -> String {
        self.content = done.clone();
        self.is_done = true;
        if let Some(arguments) = done["arguments"].as_str().filter(|whole| !whole.is_empty()) {
            self.arguments = arguments.into();
        }
        let texts = list(&done["content"]).iter().filter(|part| part["type"] == "output_text");
        let whole = texts.filter_map(|part| part["text"].as_str()).collect::<String>();
        let rest = whole.strip_prefix(&self.text).unwrap_or_default();
        self.text += rest;
        rest.into()
    }

    fn is_reasoning(&self) -> bool {
        self.content["type"] == "reasoning"
    }

    fn is_call(&self) -> bool {
        self.content["type"] == "function_call"
    }

    fn has_output(&self) -> bool {
        self.is_call() || !self.text.is_empty()
    }

    /// Whether reasoning can be sent back to a server that has stored nothing.
    fn is_self_contained(&self) -> bool {
        self.is_done
            && (self.content["encrypted_content"].is_string()
                || !list(&self.content["content"]).is_empty())
    }

    fn into_parts(self, keeps_ids: bool) -> Vec<Part> {
        let mut opaque = Map::new();
        for (key, value) in self.content.as_object().into_iter().flatten() {
            let is_kept = if self.is_reasoning() {
                keeps_ids
            } else {
                self.has_output() && (key == "phase" || (key == "id" && keeps_ids))
            };
            if is_kept && !value.is_null() {
                opaque.insert(key.clone(), value.clone());
            }
        }
        let mut parts = Vec::new();
        if !opaque.is_empty() {
            parts.push(Part::Opaque { api: Api::Responses.name().into(), value: opaque.into() });
        }
        if self.is_call() {
            let field = |key: &str| self.content[key].as_str().unwrap_or_default().to_owned();
            parts.push(Part::Call(ToolCall::new(field("call_id"), field("name"), self.arguments)));
        }
        if !self.text.is_empty() {
            parts.push(Part::Text(self.text));
        }
        parts
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
