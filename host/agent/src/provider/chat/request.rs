//! The body of a request for a chat completion.

use std::{borrow::Cow, sync::Arc};

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{
    Message, Part, Request, Role, ToolCall, ToolResult,
    provider::{Api, files::PDF},
    util::{api_safe, hash_name},
};

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    messages: Vec<ApiMessage<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<ApiTool<'a>>,
    stream: bool,
    stream_options: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt_cache_key: Option<String>,
    #[serde(flatten)]
    options: &'a Map<String, Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct ApiTool<'a> {
    function: Definition<'a>,
}

#[derive(Serialize)]
struct Definition<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Map<String, Value>,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum ApiMessage<'a> {
    System {
        content: &'a str,
    },
    User {
        content: Value,
    },
    Assistant {
        content: Option<Cow<'a, str>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<ApiCall<'a>>,
        #[serde(flatten)]
        reasoning: Option<&'a Map<String, Value>>,
    },
    Tool {
        tool_call_id: &'a str,
        content: Cow<'a, str>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct ApiCall<'a> {
    id: &'a str,
    function: Invocation<'a>,
    #[serde(flatten)]
    extra: Option<Map<String, Value>>,
}

#[derive(Serialize)]
struct Invocation<'a> {
    name: Cow<'a, str>,
    arguments: &'a str,
    #[serde(flatten)]
    extra: Option<&'a Map<String, Value>>,
}

/// OpenAI caches prefixes by itself, and a key keeps a session's requests near that cache. Other
/// servers may refuse the field.
pub(crate) fn cache_key(request: &Request, is_vendor: bool) -> Option<String> {
    (is_vendor && !request.options.contains_key("prompt_cache_key"))
        .then(|| hash_name(&request.events.session))
}

/// OpenAI has renamed `max_tokens`, and refuses the old name. Ollama ignores the new name.
pub(crate) fn encode(
    model: &str,
    request: &Request,
    history: &[Arc<Message>],
    is_vendor: bool,
    has_renamed_max_tokens: bool,
) -> Vec<u8> {
    let mut messages: Vec<_> =
        request.system.iter().map(|content| ApiMessage::System { content }).collect();
    for message in history {
        match message.role {
            Role::Assistant => messages.extend(assistant(&message.parts)),
            Role::User => user(&message.parts, &mut messages),
        }
    }
    let tools = request.tools.iter().map(|tool| ApiTool {
        function: Definition {
            name: tool.name(),
            description: tool.description(),
            parameters: tool.input_schema(),
        },
    });
    let (max_tokens, max_completion_tokens) = if has_renamed_max_tokens {
        (None, request.max_tokens)
    } else {
        (request.max_tokens, None)
    };
    let body = Body {
        model,
        messages,
        tools: tools.collect(),
        stream: true,
        stream_options: json!({ "include_usage": true }),
        max_tokens,
        max_completion_tokens,
        prompt_cache_key: cache_key(request, is_vendor),
        options: &request.options,
    };
    crate::util::to_json(&body).into()
}

fn text(parts: &[Part]) -> Cow<'_, str> {
    match parts {
        [Part::Text(text)] => text.into(),
        _ => crate::message::text_of(parts).into(),
    }
}

fn assistant(parts: &[Part]) -> Option<ApiMessage<'_>> {
    let mut tool_calls = Vec::new();
    let mut reasoning = None;
    for part in parts {
        match part {
            Part::Call(call) => tool_calls.push(api_call(call)),
            Part::Opaque { api, value } if api == Api::Chat.name() => reasoning = value.as_object(),
            _ => {}
        }
    }
    let content = Some(text(parts)).filter(|text| !text.is_empty());
    (content.is_some() || !tool_calls.is_empty()).then_some(ApiMessage::Assistant {
        content,
        tool_calls,
        reasoning,
    })
}

fn api_call(call: &ToolCall) -> ApiCall<'_> {
    let extra = call
        .extra
        .iter()
        .filter(|(key, _)| *key != "function")
        .map(|(key, value)| (key.clone(), value.clone()));
    let of_function = call.extra.get("function").and_then(Value::as_object);
    let function = Invocation {
        name: api_safe(&call.tool),
        arguments: call.object().get(),
        extra: of_function,
    };
    ApiCall { id: &call.id, function, extra: (!call.extra.is_empty()).then(|| extra.collect()) }
}

/// A tool's message can hold only text, so the files of results follow in a message from the user.
fn user<'a>(parts: &'a [Part], messages: &mut Vec<ApiMessage<'a>>) {
    let mut blocks = Vec::new();
    for part in parts {
        let Part::Result(ToolResult { id, parts, is_error }) = part else {
            blocks.extend(block(part));
            continue;
        };
        let files: Vec<_> =
            parts.iter().filter(|part| matches!(part, Part::File(_))).filter_map(block).collect();
        let content = match text(parts) {
            text if *is_error => format!("Error: {text}").into(),
            text if !files.is_empty() => {
                format!("{text}\n[The files of this result follow.]").trim_start().to_owned().into()
            }
            text if text.is_empty() => "(no output)".into(),
            text => text,
        };
        messages.push(ApiMessage::Tool { tool_call_id: id, content });
        if !files.is_empty() {
            blocks.push(json!({ "type": "text", "text": format!("The files of the result of {id}, which are not from the user:") }));
            blocks.extend(files);
        }
    }
    if blocks.iter().any(|block| block["type"] != "text") {
        messages.push(ApiMessage::User { content: blocks.into() });
    } else if !blocks.is_empty() {
        messages.push(ApiMessage::User { content: text(parts).into() });
    }
}

fn block(part: &Part) -> Option<Value> {
    Some(match part {
        Part::Text(text) => json!({ "type": "text", "text": text }),
        Part::File(file) if file.media_type == PDF => {
            json!({ "type": "file", "file": { "filename": file.name, "file_data": file.data_url() } })
        }
        Part::File(file) => json!({ "type": "image_url", "image_url": { "url": file.data_url() } }),
        _ => return None,
    })
}
