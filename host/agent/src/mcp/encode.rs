//! Encodes a message as JSON, keeping a call's arguments exactly as they were written.

use rmcp::model::ClientJsonRpcMessage;
use serde::Serialize;
use serde_json::{Map, Value, json, value::RawValue};

use crate::util::to_json;

/// The key of a call's `_meta` that has its arguments as text. rmcp holds them as parsed values,
/// which round long integers, so [`encode`] sends this text in their place.
pub(super) const EXACT_ARGUMENTS: &str = "toolcell/arguments";

/// The returned text has no line break.
pub(super) fn encode(message: &ClientJsonRpcMessage) -> String {
    #[derive(Serialize)]
    struct Call<'a> {
        #[serde(flatten)]
        envelope: Map<String, Value>,
        params: Params<'a>,
    }
    #[derive(Serialize)]
    struct Params<'a> {
        #[serde(flatten)]
        others: Map<String, Value>,
        arguments: &'a RawValue,
    }
    let exact_call = || {
        let Value::Object(mut envelope) = json!(message) else { return None };
        let Value::Object(mut others) = envelope.shift_remove("params")? else { return None };
        let text = others.get_mut("_meta")?.as_object_mut()?.shift_remove(EXACT_ARGUMENTS)?;
        others.shift_remove("arguments");
        // JSON has line breaks only between its values.
        let text = text.as_str()?.replace(['\r', '\n'], " ");
        let arguments = serde_json::from_str(&text).ok()?;
        Some(to_json(&Call { envelope, params: Params { others, arguments } }))
    };
    exact_call().unwrap_or_else(|| to_json(message))
}
