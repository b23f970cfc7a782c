//! `/v1/sessions`. A thread shows what its tools have read, so all of this needs the right to read files.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::{Path, Query, State},
    http::{HeaderMap, StatusCode},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcell::Access;
use toolcell_agent::{Info, Input, Usage, layers::DEFAULT_DENIAL};
use utoipa::ToSchema;

use super::{App, Caller, Failure, Page, Paging, Result, idempotency_key, page_size};
use crate::http::runs::Wish;

#[derive(Serialize, ToSchema)]
pub(super) struct Session {
    id: String,
    agent: String,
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

pub(super) async fn describe(session: &toolcell_agent::Session) -> Result<Session> {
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
    /// Their ids.
    #[serde(default)]
    attachments: Vec<String>,
    /// One of `models` under `[server]`. Default: the agent's.
    model: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Decision {
    /// That of a call that waits.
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

impl Caller {
    pub(super) async fn session(
        &self,
        id: &str,
        access: Access,
    ) -> Result<toolcell_agent::Session> {
        self.need(access)?;
        Ok(self.sessions.get(id).await?)
    }

    /// Says why a run would not start, since nobody could be told later.
    async fn check_runnable(
        &self,
        session: &toolcell_agent::Session,
        info: &Info,
        model: Option<&str>,
    ) -> Result<()> {
        if let Some(parent) = &info.parent {
            return Err(Failure::invalid(format!(
                "this is a subagent; turn to the session `{parent}`"
            )));
        }
        self.sessions.check(&info.agent, model.or(info.model.as_deref()))?;
        Ok(session.sandbox().await.map(drop)?)
    }
}

/// List the sessions, newest first
#[utoipa::path(get, path = "/v1/sessions", params(Paging), responses((status = OK, body = Page<Session>)))]
pub(super) async fn list_sessions(
    Extension(caller): Extension<Caller>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Session>>> {
    caller.need(Access::Read)?;
    let size = page_size(paging.limit)?;
    let ids = Page::new(
        caller.sessions.list(paging.cursor.as_deref(), size as u64 + 1).await?,
        size,
        String::clone,
    );
    let mut items = Vec::new();
    for id in &ids.items {
        match async { describe(&caller.sessions.get(id).await?).await }.await {
            // One that is damaged, or of a newer format, must not keep the others from sight.
            Err(failure) if failure.kind == "storage" => tracing::warn!("{}", failure.message),
            found => items.extend(Failure::unless_gone(found)?),
        }
    }
    Ok(Json(Page { items, next: ids.next }))
}

/// Get a session
#[utoipa::path(get, path = "/v1/sessions/{session}", responses((status = OK, body = Session)))]
pub(super) async fn get_session(
    Extension(caller): Extension<Caller>,
    Path(session): Path<String>,
) -> Result<Json<Session>> {
    Ok(Json(describe(&caller.session(&session, Access::Read).await?).await?))
}

/// Remove a session that is not running. Its sandbox stays
#[utoipa::path(delete, path = "/v1/sessions/{session}", responses((status = NO_CONTENT)))]
pub(super) async fn remove_session(
    Extension(caller): Extension<Caller>,
    Path(session): Path<String>,
) -> Result<StatusCode> {
    caller.session(&session, Access::Write).await?.remove().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a message, at any time. The turns that answer it have the caller's rights
#[utoipa::path(post, path = "/v1/sessions/{session}/messages",
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "The same key again sends nothing")),
    responses((status = ACCEPTED, description = "It is saved, and the session runs")))]
pub(super) async fn send_message(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Path(session): Path<String>,
    headers: HeaderMap,
    Json(message): Json<Message>,
) -> Result<StatusCode> {
    let session = caller.session(&session, Access::Read).await?;
    if let Some(model) = message.model.as_ref().filter(|model| !app.settings.models.contains(model))
    {
        return Err(Failure::denied(format!(
            "`{model:.100}` is not among `models` under [server]"
        )));
    }
    caller.check_runnable(&session, &session.info().await?, message.model.as_deref()).await?;
    let input = message.attachments.into_iter().fold(Input::new(message.text), Input::attach);
    let input = message
        .model
        .into_iter()
        .fold(caller.member.iter().cloned().fold(input, Input::member), Input::model);
    let key = idempotency_key(&headers, caller.member.as_deref())?;
    let (input, own) = (key.into_iter().fold(input, Input::key), session.clone());
    let add = async move { own.send(input).await.map(drop) };
    app.add_and_run(&caller, session, Wish::Pending, add).await.map(|()| StatusCode::ACCEPTED)
}

/// Approve or deny a call that waits
#[utoipa::path(post, path = "/v1/sessions/{session}/approvals", responses((status = ACCEPTED)))]
pub(super) async fn decide(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Path(session): Path<String>,
    Json(decision): Json<Decision>,
) -> Result<StatusCode> {
    let session = caller.session(&session, Access::Write).await?;
    let info = session.info().await?;
    let waiting = info
        .approvals
        .iter()
        .find(|approval| approval.session == info.id && approval.call.id == decision.call_id);
    if let Some((member, approval)) = caller.member.as_ref().zip(waiting) {
        let name = member.name();
        if !member.may_call(&approval.call.tool) {
            return Err(Failure::denied(format!(
                "the member `{name}` may not call `{}`, or decide on it",
                approval.call.tool
            )));
        }
        // The model acts on a reason with the turn's rights.
        if decision.reason.is_some() && approval.member.as_deref() != Some(name) {
            return Err(Failure::denied(format!(
                "the member `{name}` may not give a `reason` in another's turn"
            )));
        }
    }
    let (mut root, mut info) = (session.clone(), info);
    while let Some(parent) = &info.parent {
        root = caller.sessions.get(parent).await?;
        info = root.info().await?;
    }
    caller.check_runnable(&root, &info, info.next_model.as_deref()).await?;
    let mut decided = if decision.approved {
        toolcell_agent::Decision::approve()
    } else {
        toolcell_agent::Decision::deny(decision.reason.unwrap_or_else(|| DEFAULT_DENIAL.into()))
    };
    if let Some(member) = &caller.member {
        decided = decided.by(member.name());
    }
    let add = async move { session.decide(&decision.call_id, decided).await };
    app.add_and_run(&caller, root, Wish::Pending, add).await.map(|()| StatusCode::ACCEPTED)
}

/// Go on with a session that was interrupted, has ended early or is a fork, with the caller's rights
#[utoipa::path(post, path = "/v1/sessions/{session}/resume", responses((status = ACCEPTED)))]
pub(super) async fn resume_session(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Path(session): Path<String>,
) -> Result<StatusCode> {
    let session = caller.session(&session, Access::Write).await?;
    let info = session.info().await?;
    if info.title.is_none() {
        return Err(Failure::invalid("there is nothing to resume; send a message"));
    }
    caller.check_runnable(&session, &info, info.next_model.as_deref()).await?;
    app.add_and_run(&caller, session, Wish::Resume(caller.member.clone()), async { Ok(()) })
        .await
        .map(|()| StatusCode::ACCEPTED)
}

/// End a session's run, if it has one. It can go on afterwards
#[utoipa::path(post, path = "/v1/sessions/{session}/cancel", responses((status = ACCEPTED)))]
pub(super) async fn cancel_session(
    Extension(caller): Extension<Caller>,
    Path(session): Path<String>,
) -> Result<StatusCode> {
    caller.session(&session, Access::Write).await?.cancel().await?;
    Ok(StatusCode::ACCEPTED)
}

/// Copy a session's thread and its sandbox, as they were at a turn
#[utoipa::path(post, path = "/v1/sessions/{session}/fork", responses((status = CREATED, body = Session)))]
pub(super) async fn fork_session(
    Extension(caller): Extension<Caller>,
    Path(session): Path<String>,
    Json(fork): Json<SessionFork>,
) -> Result<(StatusCode, Json<Session>)> {
    let copy =
        caller.session(&session, Access::Write).await?.fork(fork.id.as_deref(), fork.turn).await?;
    Ok((StatusCode::CREATED, Json(describe(&copy).await?)))
}
