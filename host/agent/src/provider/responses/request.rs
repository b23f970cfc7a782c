//! The body of a request for a response.

use std::{borrow::Cow, sync::Arc};

use serde::Serialize;
use serde_json::{Map, Value};

use crate::{
    File, Message, Part, Request, Role, ToolResult,
    provider::{Api, chat::cache_key, files::PDF},
    util::{api_safe, to_json},
};

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<&'a str>,
    input: Vec<Item<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<ApiTool<'a>>,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    store: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt_cache_key: Option<String>,
    #[serde(flatten)]
    options: &'a Map<String, Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct ApiTool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Map<String, Value>,
    /// A strict tool can have no optional arguments.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        #[serde(flatten)]
        label: Option<&'a Map<String, Value>>,
        role: Role,
        #[serde(skip_serializing_if = "Option::is_none")]
        status: Option<&'static str>,
        content: Content<'a>,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a Value>,
        call_id: Cow<'a, str>,
        name: Cow<'a, str>,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: Cow<'a, str>,
        output: Content<'a>,
    },
    #[serde(untagged)]
    Reasoning(&'a Value),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Cow<'a, str>),
    Blocks(Vec<Block<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    InputText { text: &'a str },
    InputImage { image_url: String, detail: &'static str },
    InputFile { filename: Cow<'a, str>, file_data: String },
    OutputText { text: &'a str, annotations: [(); 0] },
}

/// Nothing is stored at the vendor, unless the agent's options say so. Reasoning then comes
/// encrypted, and is sent back with each request.
pub(crate) fn encode(
    model: &str,
    request: &Request,
    history: &[Arc<Message>],
    is_vendor: bool,
) -> Vec<u8> {
    let mut input = Vec::new();
    for message in history {
        match message.role {
            Role::Assistant => assistant(&message.parts, &mut input),
            Role::User => user(&message.parts, &mut input),
        }
    }
    let tools = request.tools.iter().map(|tool| ApiTool {
        name: tool.name(),
        description: tool.description(),
        parameters: tool.input_schema(),
        strict: false,
    });
    let body = Body {
        model,
        instructions: request.system.as_deref(),
        input,
        tools: tools.collect(),
        stream: true,
        store: (!request.options.contains_key("store")).then_some(false),
        max_output_tokens: request.max_tokens,
        prompt_cache_key: cache_key(request, is_vendor),
        options: &request.options,
    };
    to_json(&body).into()
}

fn assistant<'a>(parts: &'a [Part], input: &mut Vec<Item<'a>>) {
    let mut next_label = None;
    for part in parts {
        let label = next_label.take();
        let id = label.and_then(|label: &Map<String, Value>| label.get("id"));
        match part {
            Part::Opaque { api, value } if api == Api::Responses.name() => {
                if value["type"] == "reasoning" {
                    input.push(Item::Reasoning(value));
                } else {
                    next_label = value.as_object();
                }
            }
            // With its id, a message has to be in the form that it came in.
            Part::Text(text) if id.is_some() => input.push(Item::Message {
                label,
                role: Role::Assistant,
                status: Some("completed"),
                content: Content::Blocks(vec![Block::OutputText { text, annotations: [] }]),
            }),
            Part::Text(text) => input.push(Item::Message {
                label,
                role: Role::Assistant,
                status: None,
                content: Content::Text(text.into()),
            }),
            Part::Call(call) => input.push(Item::FunctionCall {
                id,
                call_id: api_safe(&call.id),
                name: api_safe(&call.tool),
                arguments: call.object().get(),
            }),
            _ => {}
        }
    }
}

fn user<'a>(parts: &'a [Part], input: &mut Vec<Item<'a>>) {
    for part in parts {
        if let Part::Result(result) = part {
            let call_id = api_safe(&result.id);
            input.push(Item::FunctionCallOutput { call_id, output: output(result) });
        }
    }
    let blocks: Vec<_> = parts.iter().filter_map(block).collect();
    if !blocks.is_empty() {
        let content = Content::Blocks(blocks);
        input.push(Item::Message { label: None, role: Role::User, status: None, content });
    }
}

fn output(result: &ToolResult) -> Content<'_> {
    if result.parts.iter().any(|part| matches!(part, Part::File(_))) {
        let error = result.is_error.then_some(Block::InputText { text: "Error:" });
        let blocks = error.into_iter().chain(result.parts.iter().filter_map(block));
        return Content::Blocks(blocks.collect());
    }
    Content::Text(match result.text() {
        text if result.is_error => format!("Error: {text}").into(),
        text if text.is_empty() => "(no output)".into(),
        text => text.into(),
    })
}

fn block(part: &Part) -> Option<Block<'_>> {
    Some(match part {
        Part::Text(text) => Block::InputText { text },
        Part::File(file) if file.media_type == PDF => {
            Block::InputFile { filename: pdf_name(file), file_data: file.data_url() }
        }
        Part::File(file) => Block::InputImage { image_url: file.data_url(), detail: "auto" },
        _ => return None,
    })
}

/// The API takes other documents too, and may tell them apart by their names.
fn pdf_name(file: &File) -> Cow<'_, str> {
    if file.name.ends_with(".pdf") {
        file.name.as_str().into()
    } else {
        format!("{}.pdf", file.name).into()
    }
}
