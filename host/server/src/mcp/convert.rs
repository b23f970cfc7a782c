//! Tools and results in MCP's terms.

use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::{
    ErrorData,
    model::{CallToolResult, ContentBlock, ResourceContents, Tool, ToolAnnotations},
};
use serde_json::{Map, Value};
use toolcell::{Content, ErrorKind, Output};

/// Model APIs refuse an image of any other type, and the whole request with it.
const IMAGES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// The characters that are escaped in a part of a URI.
pub(super) const ESCAPED: &percent_encoding::AsciiSet =
    &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

pub(super) fn tools(tools: impl IntoIterator<Item = toolcell::Tool>) -> Vec<Tool> {
    let tool = |tool: toolcell::Tool| {
        let annotations = ToolAnnotations::new()
            .read_only(!tool.may_write())
            .destructive(tool.may_write())
            .open_world(tool.uses_network());
        Tool::new(
            tool.name().to_owned(),
            tool.description().to_owned(),
            tool.input_schema().clone(),
        )
        .with_annotations(annotations)
    };
    tools.into_iter().map(tool).collect()
}

/// The error of a request other than a call.
pub(super) fn error(error: toolcell::Error) -> ErrorData {
    match error.kind() {
        ErrorKind::Denied => ErrorData::invalid_request(error.to_string(), None),
        _ => ErrorData::internal_error(error.to_string(), None),
    }
}

pub(super) fn result(result: toolcell::Result<Output>) -> CallToolResult {
    let content = match result {
        Ok(output) => output.content,
        Err(error) => return CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
    };
    // A client shows either structured content or the blocks, so the former is given only when it is the whole result.
    let structured = match content.as_slice() {
        [Content::Json(json)] => {
            serde_json::from_str::<Map<_, _>>(json).ok().map(Value::Object).filter(is_exact)
        }
        _ => None,
    };
    let mut result = CallToolResult::success(content.into_iter().filter_map(block).collect());
    result.structured_content = structured;
    result
}

/// Whether parsing has kept every number. It rounds an integer that does not fit 64 bits.
fn is_exact(value: &Value) -> bool {
    match value {
        Value::Number(number) => {
            !number.is_f64() || number.as_f64().is_some_and(|float| float.abs() < 9e18)
        }
        Value::Array(items) => items.iter().all(is_exact),
        Value::Object(fields) => fields.values().all(is_exact),
        _ => true,
    }
}

fn block(content: Content) -> Option<ContentBlock> {
    Some(match content {
        Content::Text(text) | Content::Json(text) | Content::Note(text) => ContentBlock::text(text),
        Content::File { name, media_type, bytes } => match BASE64_STANDARD.encode(bytes) {
            data if IMAGES.contains(&media_type.as_str()) => ContentBlock::image(data, media_type),
            data if media_type.starts_with("audio/") => ContentBlock::audio(data, media_type),
            data => {
                let uri = format!("toolcell:///{}", utf8_percent_encode(&name, ESCAPED));
                ContentBlock::resource(ResourceContents::blob(data, uri).with_mime_type(media_type))
            }
        },
        _ => return None,
    })
}
