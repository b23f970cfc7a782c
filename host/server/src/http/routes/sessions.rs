//! `/v1/sessions`.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::{Path, Query, State},
    http::{HeaderMap, StatusCode},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcell::ErrorKind;
use toolcell_agent::{DEFAULT_DENIAL, Input, Usage};
use utoipa::ToSchema;

use super::paging::{Page, Paging, page_size};
use crate::{
    error::{HttpError, Result},
    http::{app::App, caller::Caller},
    runs::RunMode,
};

#[derive(Serialize, ToSchema)]
pub(super) struct Session {
    id: String,
    agent: String,
    /// The user who owns it. Null if it is the tenant's.
    owner: Option<String>,
    /// For a subagent, the session that called it.
    parent: Option<String>,
    /// `new`, `running`, `waiting`, `interrupted`, `completed`, `max_turns`, `failed` or `cancelled`.
    status: String,
    /// The start of its first message.
    title: Option<String>,
    /// The name of its sandbox.
    sandbox: Option<String>,
    turns: u64,
    /// How many messages the model has yet to see.
    unread: usize,
    usage: Tokens,
    /// The calls that wait for a decision.
    approvals: Vec<Approval>,
    metadata: Value,
    created_at: u64,
    updated_at: u64,
}

/// As providers have counted them, with subagents and summaries.
#[derive(Serialize, ToSchema)]
struct Tokens {
    input: u64,
    output: u64,
    /// The part of `input` that came from the provider's cache.
    cache_read: u64,
    /// The part of `input` that was put there.
    cache_write: u64,
}

#[derive(Serialize, ToSchema)]
struct Approval {
    /// The session to tell, which may be a subagent's.
    session: String,
    /// Whom the call would be made for.
    member: Option<String>,
    call: ToolCall,
}

#[derive(Serialize, ToSchema)]
struct ToolCall {
    id: String,
    tool: String,
    /// As JSON text.
    arguments: String,
}

pub(super) async fn describe(session: &toolcell_agent::Session) -> toolcell::Result<Session> {
    let info = session.info().await?;
    let approval = |toolcell_agent::Approval { session, member, call, .. }| Approval {
        session,
        member,
        call: ToolCall { id: call.id, tool: call.tool, arguments: call.arguments },
    };
    let Usage { input, output, cache_read, cache_write, .. } = info.usage;
    Ok(Session {
        id: info.id,
        agent: info.agent,
        owner: session.ownership().await?.owner,
        parent: info.parent,
        status: info.status.to_string(),
        title: info.title,
        sandbox: info.sandbox,
        turns: info.turns,
        unread: info.unread,
        usage: Tokens { input, output, cache_read, cache_write },
        approvals: info.approvals.into_iter().map(approval).collect(),
        metadata: info.metadata,
        created_at: info.created_at,
        updated_at: info.updated_at,
    })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Message {
    #[serde(default)]
    text: String,
    /// The ids of attachments.
    #[serde(default)]
    attachments: Vec<String>,
    /// One of `models` under `[server]`. Default: the agent's.
    model: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Decision {
    /// The id of a call that waits.
    call_id: String,
    approved: bool,
    /// What the model is told of a denial.
    reason: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SessionFork {
    /// Of the new session and its sandbox. Default: a random one.
    id: Option<String>,
    /// The last turn to copy. Default: all.
    turn: Option<u64>,
}

/// List the sessions that the caller reaches, newest first
#[utoipa::path(get, path = "/v1/sessions", params(Paging), responses((status = OK, body = Page<Session>)))]
pub(super) async fn list_sessions(
    Extension(caller): Extension<Arc<Caller>>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Session>>> {
    let size = page_size(paging.limit)?;
    let ids = caller.sessions.list(paging.cursor.as_deref(), size as u64 + 1).await?;
    let ids = Page::new(ids, size, String::clone);
    let mut items = Vec::new();
    for id in &ids.items {
        match async { describe(&caller.sessions.get(id).await?).await }.await {
            Ok(session) => items.push(session),
            // It has been removed since it was listed.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            // A session that is damaged, or of a newer format, must not hide the others.
            Err(error) if error.kind() == ErrorKind::Storage => tracing::warn!("{error}"),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(Json(Page { items, next: ids.next }))
}

/// Get a session
#[utoipa::path(get, path = "/v1/sessions/{session}", responses((status = OK, body = Session)))]
pub(super) async fn get_session(
    Extension(caller): Extension<Arc<Caller>>,
    Path(session): Path<String>,
) -> Result<Json<Session>> {
    Ok(Json(describe(&caller.sessions.get(&session).await?).await?))
}

/// Remove a session that is not running. Its sandbox stays
#[utoipa::path(delete, path = "/v1/sessions/{session}", responses((status = NO_CONTENT)))]
pub(super) async fn remove_session(
    Extension(caller): Extension<Arc<Caller>>,
    Path(session): Path<String>,
) -> Result<StatusCode> {
    caller.sessions.get(&session).await?.remove().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a message, at any time. The turns that answer it have the caller's rights
#[utoipa::path(post, path = "/v1/sessions/{session}/messages",
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "The same key again sends nothing")),
    responses((status = ACCEPTED, description = "It is saved, and the session runs")))]
pub(super) async fn send_message(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Arc<Caller>>,
    Path(session): Path<String>,
    headers: HeaderMap,
    Json(message): Json<Message>,
) -> Result<StatusCode> {
    let session = caller.sessions.get(&session).await?;
    if let Some(model) = &message.model {
        app.settings.check_offered(model)?;
    }
    // The client could not be told later that the run does not start.
    session.check_runnable(message.model.as_deref()).await?;
    let mut input = Input::new(message.text);
    for id in message.attachments {
        input = input.attach(id);
    }
    if let Some(model) = message.model {
        input = input.model(model);
    }
    if let Some(key) = caller.identity.idempotency_key(&headers)? {
        input = input.key(key);
    }
    let receiver = session.clone();
    let send = async move { receiver.send(input).await.map(|_is_new| ()) };
    app.runs.add_and_run(&caller.identity.tenant, &session, RunMode::Pending, send).await?;
    Ok(StatusCode::ACCEPTED)
}

/// Approve or deny a call that waits
#[utoipa::path(post, path = "/v1/sessions/{session}/approvals", responses((status = ACCEPTED)))]
pub(super) async fn decide(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Arc<Caller>>,
    Path(session): Path<String>,
    Json(decision): Json<Decision>,
) -> Result<StatusCode> {
    let session = caller.sessions.get(&session).await?;
    // The call may be a subagent's, which goes on only when the session at the top runs.
    let mut root = session.clone();
    let mut info = root.info().await?;
    while let Some(parent) = &info.parent {
        root = caller.sessions.get(parent).await?;
        info = root.info().await?;
    }
    root.check_runnable(info.next_model.as_deref()).await?;
    let verdict = if decision.approved {
        toolcell_agent::Decision::approve()
    } else {
        toolcell_agent::Decision::deny(decision.reason.unwrap_or_else(|| DEFAULT_DENIAL.into()))
    };
    let decide = async move { session.decide(&decision.call_id, verdict).await };
    app.runs.add_and_run(&caller.identity.tenant, &root, RunMode::Pending, decide).await?;
    Ok(StatusCode::ACCEPTED)
}

/// Go on with a session that was interrupted, has ended early or is a fork, with the caller's rights
#[utoipa::path(post, path = "/v1/sessions/{session}/resume", responses((status = ACCEPTED)))]
pub(super) async fn resume_session(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Arc<Caller>>,
    Path(session): Path<String>,
) -> Result<StatusCode> {
    let session = caller.sessions.get(&session).await?;
    let info = session.info().await?;
    if info.title.is_none() {
        return Err(HttpError::invalid("there is nothing to resume; send a message"));
    }
    session.check_runnable(info.next_model.as_deref()).await?;
    let mode = RunMode::Resume(caller.identity.member.clone());
    let resumed = session.clone();
    let authorize = async move { resumed.check_resume().await };
    app.runs.add_and_run(&caller.identity.tenant, &session, mode, authorize).await?;
    Ok(StatusCode::ACCEPTED)
}

/// End a session's run, if it has one. It can go on afterwards
#[utoipa::path(post, path = "/v1/sessions/{session}/cancel", responses((status = ACCEPTED)))]
pub(super) async fn cancel_session(
    Extension(caller): Extension<Arc<Caller>>,
    Path(session): Path<String>,
) -> Result<StatusCode> {
    caller.sessions.get(&session).await?.cancel().await?;
    Ok(StatusCode::ACCEPTED)
}

/// Copy a session's thread and its sandbox, as they were at a turn
#[utoipa::path(post, path = "/v1/sessions/{session}/fork", responses((status = CREATED, body = Session)))]
pub(super) async fn fork_session(
    Extension(caller): Extension<Arc<Caller>>,
    Path(session): Path<String>,
    Json(fork): Json<SessionFork>,
) -> Result<(StatusCode, Json<Session>)> {
    let copy = caller.sessions.get(&session).await?.fork(fork.id.as_deref(), fork.turn).await?;
    Ok((StatusCode::CREATED, Json(describe(&copy).await?)))
}
