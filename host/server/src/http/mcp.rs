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
use toolcell::{Access, Sandbox};

use super::{
    App,
    caller::Caller,
    error::{Failure, Result},
};
use crate::mcp::{Frame, Remote, Server};

pub(super) async fn of_default(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    head: Parts,
    body: Bytes,
) -> Result<Response> {
    let sandbox = match &caller.served {
        Some(served) => caller.as_served(served.clone())?,
        None => caller.host.sandbox().open().await?,
    };
    Ok(serve(&app, caller, sandbox, head, body).await)
}

pub(super) async fn of_named(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
    head: Parts,
    body: Bytes,
) -> Result<Response> {
    let sandbox = caller.sandbox(&name, Access::None).await?;
    Ok(serve(&app, caller, sandbox, head, body).await)
}

async fn serve(app: &App, caller: Caller, sandbox: Sandbox, head: Parts, body: Bytes) -> Response {
    if head.headers.contains_key("mcp-session-id") {
        return Failure::new(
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
    drop(body);
    let no_files = caller.need(Access::Read).err().map(|failure| failure.message);
    let Caller { host, member, quota, .. } = caller;
    let remote = Remote {
        member,
        no_files,
        arguments,
        slots: Arc::clone(&quota.calls),
        is_closing: app.is_closing.subscribe(),
        span: tracing::Span::current(),
    };
    let server = app
        .timeout
        .into_iter()
        .fold(Server::new(host, sandbox), Server::timeout)
        .remote(remote, app.changes.clone());
    // The guard has checked Host and Origin.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true);
    let config = config.with_max_request_body_bytes(app.largest_body());
    let service = StreamableHttpService::new(
        move || Ok(server.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    service.handle(request).await.map(Body::new)
}
