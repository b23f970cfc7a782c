//! Joins the streamed pieces of tool calls into calls.
//!
//! Servers give all calls one index or none, one id or none, a new id for each piece, or the name
//! again with each. So it takes index, id, name and the arguments so far to tell where one begins.

use serde_json::Value;

use crate::ToolCall;

struct Partial {
    index: Option<u64>,
    call: ToolCall,
    /// True if it began like a repetition of the call before it. It is dropped unless arguments follow.
    is_doubtful: bool,
}

#[derive(Default)]
pub(super) struct Calls(Vec<Partial>);

impl Calls {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes the pieces of one event.
    pub(super) fn push(&mut self, deltas: &[Value]) {
        let known = self.0.len();
        for delta in deltas {
            self.add(delta, known);
        }
    }

    /// Adds one piece. The calls from index `known` on began in the same event. No server repeats a
    /// name within one event, so a name there starts a new call.
    fn add(&mut self, delta: &Value, known: usize) {
        let index = delta["index"].as_u64();
        let function = &delta["function"];
        let id = delta["id"].as_str().unwrap_or_default();
        let name = function["name"].as_str().unwrap_or_default();
        let arguments = match &function["arguments"] {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            whole => whole.to_string(),
        };
        let is_at =
            |other: &Partial| index.is_none() || other.index.is_none() || other.index == index;
        let by_id =
            self.0.iter().rposition(|other| !id.is_empty() && other.call.id == id && is_at(other));
        let near = by_id.or_else(|| self.0.iter().rposition(is_at));
        // A server that gives ids would give one to a new call.
        let is_rest_of_name = |other: &ToolCall| {
            id.is_empty()
                && !other.id.is_empty()
                && other.arguments.is_empty()
                && other.tool != name
                && delta["type"].is_null()
        };
        // `place` is the call that the piece continues, or `None` if it starts a new one.
        let (place, is_doubtful) = match near.map(|near| &self.0[near].call) {
            None if name.is_empty() && id.is_empty() => (self.0.len().checked_sub(1), false),
            None => (None, false),
            Some(other) if name.is_empty() || other.tool.is_empty() => (near, false),
            Some(_) if near >= Some(known) => (None, false),
            Some(other) if is_rest_of_name(other) => {
                if let Some(near) = near {
                    self.0[near].call.tool += name;
                    self.0[near].call.arguments += &arguments;
                }
                return;
            }
            Some(other) if other.tool != name || (by_id.is_none() && !id.is_empty()) => {
                (None, false)
            }
            Some(other) if other.arguments.trim_end().ends_with('}') && other.is_whole() => {
                (None, true)
            }
            Some(other) if other.arguments.is_empty() && arguments.is_empty() => (None, true),
            Some(_) => (near, false),
        };
        let place = place.unwrap_or_else(|| {
            self.0.push(Partial { index, call: ToolCall::default(), is_doubtful });
            self.0.len() - 1
        });
        let call = &mut self.0[place].call;
        for (own, given) in [(&mut call.id, id), (&mut call.tool, name)] {
            if own.is_empty() {
                *own = given.into();
            }
        }
        call.arguments += &arguments;
        for (key, value) in unknown_fields(delta, &["index", "id", "type", "function"]) {
            call.extra.insert(key.clone(), value.clone());
        }
        for (key, value) in unknown_fields(function, &["name", "arguments"]) {
            call.extra.entry("function").or_insert(Value::Null)[key] = value.clone();
        }
    }

    pub(super) fn finish(self) -> impl Iterator<Item = ToolCall> {
        let is_real = |Partial { call, is_doubtful, .. }: &Partial| {
            !call.arguments.is_empty() || !(*is_doubtful || call.tool.is_empty())
        };
        self.0.into_iter().filter(is_real).map(|partial| partial.call)
    }
}

fn unknown_fields<'a>(
    object: &'a Value,
    known: &'a [&str],
) -> impl Iterator<Item = (&'a String, &'a Value)> {
    object
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, value)| !known.contains(&key.as_str()) && !value.is_null())
}
