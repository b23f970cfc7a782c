//! MCP over streamable HTTP. No request depends on another, whatever its protocol version, so there
//! is no protocol session that another token could take over.

use std::sync::Arc;

use axum::{
    Extension, Json,
    body::{Body, Bytes},
    extract::{Path, Request, State},
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use toolcell::Sandbox;

use super::{app::App, caller::Caller};
use crate::{
    error::{HttpError, Result},
    mcp::{Frame, HttpRequest, Server},
};

pub(super) async fn serve_default_sandbox(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Arc<Caller>>,
    head: Parts,
    body: Bytes,
) -> Result<Response> {
    let sandbox = caller.default_sandbox().await?;
    Ok(serve(&app, &caller, sandbox, head, body).await)
}

pub(super) async fn serve_named_sandbox(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Arc<Caller>>,
    Path(name): Path<String>,
    head: Parts,
    body: Bytes,
) -> Result<Response> {
    let sandbox = caller.sandbox(&name).await?;
    Ok(serve(&app, &caller, sandbox, head, body).await)
}

async fn serve(app: &App, caller: &Caller, sandbox: Sandbox, head: Parts, body: Bytes) -> Response {
    if head.headers.contains_key("mcp-session-id") {
        return HttpError::new(
            StatusCode::NOT_FOUND,
            "this server has no protocol sessions; initialize again",
        )
        .into_response();
    }
    let Frame { message, arguments } = match Frame::split(&body) {
        Ok(frame) => frame,
        Err(refusal) => return (StatusCode::BAD_REQUEST, Json(refusal)).into_response(),
    };
    let request = Request::from_parts(head, Body::from(message.into_owned()));
    // The body may be large, and the request and the arguments have their own copies now.
    drop(body);
    let http = HttpRequest {
        arguments,
        slots: Arc::clone(&caller.quota.calls),
        is_closing: app.is_closing.subscribe(),
        span: tracing::Span::current(),
    };
    let mut server =
        Server::new(caller.host.clone(), sandbox).over_http(http, app.tool_changes.clone());
    if let Some(timeout) = app.call_timeout {
        server = server.timeout(timeout);
    }
    // `Host` and `Origin` have been checked by now.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(app.max_body_size());
    let service = StreamableHttpService::new(
        move || Ok(server.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    service.handle(request).await.map(Body::new)
}
