//! `POST /v1/sessions`: a new session, and the sandbox that it works in.

use std::sync::Arc;

use axum::{Extension, Json, extract::State, http::StatusCode};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use toolcell::{ErrorKind, Sandbox, has_more_json_values, names::check_name};
use toolcell_agent::DEFAULT_AGENT;
use utoipa::ToSchema;

use super::sessions::{Session, describe};
use crate::{
    error::{HttpError, Result},
    http::{app::App, caller::Caller},
};

const MAX_METADATA_VALUES: u64 = 10_000;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewSession {
    /// One of the config's. Default: `default`.
    agent: Option<String>,
    /// Default: a random one.
    id: Option<String>,
    /// Default: a new one, which is kept. It is named after the session if that name is free.
    sandbox: Option<String>,
    /// Whose stores that new sandbox shares. Default: a new project, so that it shares none.
    project: Option<String>,
    /// Whose attachments it may be sent.
    conversation: Option<String>,
    /// Up to 10,000 JSON values of yours.
    #[schema(value_type = Option<Value>)]
    metadata: Option<Box<RawValue>>,
}

/// Make a session
#[utoipa::path(post, path = "/v1/sessions", responses((status = CREATED, body = Session)))]
pub(super) async fn create_session(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Arc<Caller>>,
    Json(new): Json<NewSession>,
) -> Result<(StatusCode, Json<Session>)> {
    let id = new.id.unwrap_or_else(toolcell_agent::Session::random_id);
    check_name("session", &id)?;
    let mut builder = caller
        .sessions
        .session(new.agent.as_deref().unwrap_or(DEFAULT_AGENT))
        .id(&id)
        .conversation(new.conversation.unwrap_or_default());
    if let Some(metadata) = &new.metadata {
        builder = builder.metadata(parse_metadata(metadata.get())?);
    }
    let sandbox = match (&new.sandbox, new.project.as_deref()) {
        (None, project) => create_sandbox(&caller, &id, project).await?,
        (Some(name), None) => caller.sandbox(name).await?,
        (Some(_), Some(_)) => {
            return Err(HttpError::invalid("give `sandbox` or `project`, and not both"));
        }
    };
    let created = builder.sandbox(&sandbox).create().await;
    if created.is_err() && new.sandbox.is_none() {
        discard_sandbox(&app, &caller, sandbox.name()).await;
    }
    Ok((StatusCode::CREATED, Json(describe(&created?).await?)))
}

fn parse_metadata(json: &str) -> Result<Value> {
    if has_more_json_values(json.as_bytes(), MAX_METADATA_VALUES) {
        return Err(HttpError::invalid(format!(
            "`metadata` may hold {MAX_METADATA_VALUES} values; put the rest in a file or a store"
        )));
    }
    serde_json::from_str(json).map_err(|error| HttpError::invalid(format!("`metadata`: {error}")))
}

/// Makes a session's sandbox. It never opens one that has the name already, which may be someone else's.
async fn create_sandbox(
    caller: &Caller,
    id: &str,
    project: Option<&str>,
) -> toolcell::Result<Sandbox> {
    match caller.new_sandbox(project).name(id).create_empty().await {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            caller.new_sandbox(project).create_empty().await
        }
        created => created,
    }
}

/// Removes the sandbox that was made for a session which then could not be made. The operator's host
/// does it, since a caller who only reads may not remove sandboxes.
async fn discard_sandbox(app: &App, caller: &Caller, name: &str) {
    let removal = async {
        let host = app.host.tenant(caller.identity.tenant())?;
        host.sandbox().name(name).get().await?.remove().await
    };
    if let Err(error) = removal.await {
        tracing::warn!("can't remove the unused sandbox `{name}`: {error}");
    }
}
