//! Converts an MCP server's result into toolcell's output.

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::CallToolResult;
use serde_json::{Value, json};
use toolcell::{Content, Output};

/// If the tool has reported a failure, the error is its text.
pub(super) fn output(result: CallToolResult) -> Result<Output, String> {
    let blocks: Vec<_> = result.content.iter().map(|block| json!(block)).collect();
    let mut output = Output::new(blocks.iter().map(content).collect());
    if let Some(structured) = result.structured_content {
        let is_copy = |block: &&mut Content| matches!(block, Content::Text(text) if parses_as(text, &structured));
        match output.content.iter_mut().find(is_copy) {
            // The text has every digit of a long integer, which the parsed value has not.
            Some(copy) => {
                if let Content::Text(text) = copy {
                    *copy = Content::Json(std::mem::take(text));
                }
            }
            None if only_wraps(&structured, &blocks) => {}
            None => output.content.push(Content::Json(structured.to_string())),
        }
    }
    if result.is_error != Some(true) {
        return Ok(output);
    }
    let why = output.text();
    Err(if why.trim().is_empty() { "the tool failed, and has not said why".into() } else { why })
}

fn parses_as(text: &str, value: &Value) -> bool {
    serde_json::from_str::<Value>(text).is_ok_and(|parsed| parsed == *value)
}

/// Whether `structured` is the blocks once more under one key. The official servers and SDKs send
/// `{"content": TEXT}` and `{"result": TEXT}`, and a model would pay for all of that twice.
fn only_wraps(structured: &Value, blocks: &[Value]) -> bool {
    let wrapper = structured.as_object().filter(|fields| fields.len() == 1);
    let Some(inner) = wrapper.and_then(|fields| fields.get("result").or(fields.get("content")))
    else {
        return false;
    };
    let repeats = |block: &Value, value: &Value| {
        block == value
            || block["text"].as_str().is_some_and(|text| value == text || parses_as(text, value))
    };
    match (inner, blocks) {
        (_, []) => false,
        (_, [only]) if repeats(only, inner) => true,
        (Value::Array(items), _) if items.len() == blocks.len() => {
            blocks.iter().zip(items).all(|(block, item)| repeats(block, item))
        }
        _ => false,
    }
}

/// Text, images, audio and embedded resources have the same few fields. A link stays JSON.
fn content(block: &Value) -> Content {
    let inner = block.get("resource").unwrap_or(block);
    let bytes = inner["data"]
        .as_str()
        .or(inner["blob"].as_str())
        .and_then(|data| BASE64_STANDARD.decode(data).ok());
    match (inner["text"].as_str(), bytes) {
        (Some(text), _) => Content::Text(text.into()),
        (None, Some(bytes)) => Content::File {
            name: inner["uri"].as_str().unwrap_or("result").into(),
            media_type: inner["mimeType"].as_str().unwrap_or("application/octet-stream").into(),
            bytes,
        },
        (None, None) => Content::Json(block.to_string()),
    }
}
