//! The body of a request for a message.

use std::{borrow::Cow, sync::Arc};

use serde::Serialize;
use serde_json::{Map, Value, value::RawValue};

use crate::{
    File, Message, Part, Request, Role, ToolResult,
    provider::{Api, anthropic::is_thinking, files::PDF},
    util::{api_safe, to_json},
};

/// The API needs a bound on the answer, even if the server does not report the model's. Thinking
/// counts toward it. Every Claude since version 4 takes the larger one.
pub(crate) fn default_max_tokens(is_claude: bool) -> u32 {
    if is_claude { 32_000 } else { 16_000 }
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    max_tokens: u32,
    stream: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Cached<ApiTool<'a>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Cached<Block<'a>>>,
    messages: Vec<ApiMessage<'a>>,
    #[serde(flatten)]
    options: &'a Map<String, Value>,
}

#[derive(Serialize)]
struct ApiTool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Map<String, Value>,
}

#[derive(Serialize)]
struct ApiMessage<'a> {
    role: Role,
    content: Vec<Cached<Block<'a>>>,
}

/// Something that a cached prefix may end with.
#[derive(Serialize)]
struct Cached<T> {
    #[serde(flatten)]
    content: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Ephemeral>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "ephemeral")]
struct Ephemeral {}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: Source<'a>,
    },
    Document {
        source: Source<'a>,
    },
    ToolUse {
        id: Cow<'a, str>,
        name: Cow<'a, str>,
        input: &'a RawValue,
    },
    ToolResult {
        tool_use_id: Cow<'a, str>,
        content: Vec<Self>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
    #[serde(untagged)]
    Opaque(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

/// The API allows four cache breakpoints. The tools and the prompt get one each. The user's last
/// message gets one to write the cache, and the user's message before that gets one to read it,
/// however many blocks lie between them.
pub(crate) fn encode(
    model: &str,
    request: &Request,
    history: &[Arc<Message>],
    max_tokens: u32,
) -> Vec<u8> {
    let mut messages: Vec<ApiMessage<'_>> = Vec::new();
    for message in history {
        let mut content: Vec<_> = message.parts.iter().filter_map(block).map(uncached).collect();
        // An answer that was cut off may end in thinking, and no message of a request may.
        let thinks =
            |last: &mut Cached<_>| matches!(last.content, Block::Opaque(own) if is_thinking(own));
        while content.pop_if(thinks).is_some() {}
        match messages.last_mut() {
            _ if content.is_empty() => {}
            Some(last) if last.role == message.role => last.content.extend(content),
            _ => messages.push(ApiMessage { role: message.role, content }),
        }
    }
    for message in messages.iter_mut().rev().filter(|message| message.role == Role::User).take(2) {
        cache_up_to_end(&mut message.content);
    }
    let mut system: Vec<_> =
        request.system.iter().map(|text| uncached(Block::Text { text })).collect();
    let mut tools: Vec<_> = request
        .tools
        .iter()
        .map(|tool| {
            uncached(ApiTool {
                name: tool.name(),
                description: tool.description(),
                input_schema: tool.input_schema(),
            })
        })
        .collect();
    cache_up_to_end(&mut system);
    cache_up_to_end(&mut tools);
    to_json(&Body {
        model,
        max_tokens,
        stream: true,
        tools,
        system,
        messages,
        options: &request.options,
    })
    .into()
}

fn uncached<T>(content: T) -> Cached<T> {
    Cached { content, cache_control: None }
}

fn cache_up_to_end<T>(list: &mut [Cached<T>]) {
    if let Some(last) = list.last_mut() {
        last.cache_control = Some(Ephemeral {});
    }
}

/// The API refuses blank text, and thinking that was cut off before its signature.
fn block(part: &Part) -> Option<Block<'_>> {
    Some(match part {
        Part::Text(text) if !text.trim().is_empty() => Block::Text { text },
        Part::File(File { media_type, base64, .. }) => {
            let source = Source { media_type, data: base64 };
            if media_type == PDF { Block::Document { source } } else { Block::Image { source } }
        }
        Part::Call(call) => Block::ToolUse {
            id: api_safe(&call.id),
            name: api_safe(&call.tool),
            input: call.object(),
        },
        Part::Result(ToolResult { id, parts, is_error }) => {
            let mut content: Vec<_> = parts.iter().filter_map(block).collect();
            if content.is_empty() {
                content.push(Block::Text { text: "(no output)" });
            }
            Block::ToolResult { tool_use_id: api_safe(id), content, is_error: *is_error }
        }
        Part::Opaque { value, .. }
            if value["type"] == "thinking"
                && value["signature"].as_str().is_none_or(str::is_empty) =>
        {
            return None;
        }
        Part::Opaque { api, value } if api == Api::Anthropic.name() && value.is_object() => {
            Block::Opaque(value)
        }
        _ => return None,
    })
}
