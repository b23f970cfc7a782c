//! Tools and the shell. A client that hangs up drops the handler, which cancels its call.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Extension, Json,
    extract::{Path, State},
    http::HeaderMap,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, value::RawValue};
use toolcell::{Call, Content, Exec};
use utoipa::ToSchema;

use super::paging::Page;
use crate::{
    error::Result,
    http::{app::App, caller::Caller, logging::RequestId},
};

#[derive(Serialize, ToSchema)]
pub(super) struct Tool {
    name: String,
    description: String,
    #[schema(value_type = Object)]
    input_schema: Map<String, Value>,
    read_only: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ToolCall {
    tool: String,
    /// Default: none.
    #[schema(value_type = Option<Object>)]
    arguments: Option<Box<RawValue>>,
    /// Whether a large result is spilled, and a preview returned.
    #[serde(default)]
    for_model: bool,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Output {
    content: Vec<Block>,
    /// The ref of the spill that has the whole text, if there is one.
    spill: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    Json {
        #[schema(value_type = Value)]
        value: Box<RawValue>,
    },
    File {
        name: String,
        media_type: String,
        base64: String,
    },
    /// A remark about the data.
    Note {
        text: String,
    },
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Command {
    /// A line for the sandboxed shell.
    command: String,
    cwd: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    stdin: Option<String>,
}

/// Bytes that are not UTF-8 are replaced. To get them, write a file.
#[derive(Serialize, ToSchema)]
pub(super) struct ExecOutput {
    exit_code: u8,
    stdout: String,
    stderr: String,
}

/// List the tools that the caller may use, all on one page
#[utoipa::path(get, path = "/v1/sandboxes/{sandbox}/tools", responses((status = OK, body = Page<Tool>)))]
pub(super) async fn list_tools(
    Extension(caller): Extension<Arc<Caller>>,
    Path(sandbox): Path<String>,
) -> Result<Json<Page<Tool>>> {
    let tools = caller.sandbox(&sandbox).await?.tools().await?;
    let items = tools.iter().map(|tool| Tool {
        name: tool.name().into(),
        description: tool.description().into(),
        input_schema: tool.input_schema().clone(),
        read_only: tool.is_read_only(),
    });
    Ok(Json(Page { items: items.collect(), next: None }))
}

/// Call a tool, as one transaction
#[utoipa::path(post, path = "/v1/sandboxes/{sandbox}/calls",
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "The same key again returns the first result, and runs nothing")),
    responses((status = OK, body = Output)))]
pub(super) async fn call_tool(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Arc<Caller>>,
    Extension(RequestId(id)): Extension<RequestId>,
    Path(sandbox): Path<String>,
    headers: HeaderMap,
    Json(ToolCall { tool, arguments, for_model }): Json<ToolCall>,
) -> Result<Json<Output>> {
    let sandbox = caller.sandbox(&sandbox).await?;
    let arguments = arguments.map_or("{}".into(), Box::<str>::from);
    let mut call =
        Call::from_json(tool, arguments).task(&id).slots(Arc::clone(&caller.quota.calls));
    if let Some(key) = caller.identity.idempotency_key(&headers)? {
        call = call.named(key);
    }
    if let Some(timeout) = app.call_timeout {
        call = call.timeout(timeout);
    }
    if for_model {
        call = call.for_model();
    }
    let output = sandbox.call(call).await?;
    let blocks = output.content.into_iter().filter_map(|content| match content {
        Content::Text(text) => Some(Block::Text { text }),
        Content::Json(json) => RawValue::from_string(json).ok().map(|value| Block::Json { value }),
        Content::File { name, media_type, bytes } => {
            Some(Block::File { name, media_type, base64: BASE64_STANDARD.encode(bytes) })
        }
        Content::Note(text) => Some(Block::Note { text }),
        _ => None,
    });
    Ok(Json(Output { content: blocks.collect(), spill: output.spill }))
}

/// Run a command line, as one transaction
#[utoipa::path(post, path = "/v1/sandboxes/{sandbox}/exec",
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "The same key again returns the first result, and runs nothing")),
    responses((status = OK, description = "It has ended, with any exit code", body = ExecOutput)))]
pub(super) async fn exec(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Arc<Caller>>,
    Extension(RequestId(id)): Extension<RequestId>,
    Path(sandbox): Path<String>,
    headers: HeaderMap,
    Json(command): Json<Command>,
) -> Result<Json<ExecOutput>> {
    let sandbox = caller.sandbox(&sandbox).await?;
    let mut exec = Exec::new(command.command)
        .cwd(command.cwd.unwrap_or_default())
        .stdin(command.stdin.unwrap_or_default())
        .task(&id)
        .slots(Arc::clone(&caller.quota.calls));
    for (name, value) in command.env {
        exec = exec.env(name, value);
    }
    if let Some(key) = caller.identity.idempotency_key(&headers)? {
        exec = exec.named(key);
    }
    if let Some(timeout) = app.call_timeout {
        exec = exec.timeout(timeout);
    }
    let output = sandbox.exec(exec).await?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok(Json(ExecOutput {
        exit_code: output.exit_code,
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }))
}
