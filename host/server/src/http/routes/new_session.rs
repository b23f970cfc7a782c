//! `POST /v1/sessions`: a new session, and the sandbox that it works in.

use axum::{Extension, Json, http::StatusCode};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use toolcell::{
    Access, ErrorKind, Sandbox,
    layers::{check_name, has_more_values},
};
use toolcell_agent::layers::{DEFAULT_AGENT, new_id};
use utoipa::ToSchema;

use super::{
    Caller, Failure, Result,
    sessions::{Session, describe},
};

const MOST_METADATA_VALUES: u64 = 10_000;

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
    Extension(caller): Extension<Caller>,
    Json(new): Json<NewSession>,
) -> Result<(StatusCode, Json<Session>)> {
    caller.need(Access::Read)?;
    let id = new.id.unwrap_or_else(new_id);
    check_name("session", &id).map_err(toolcell::Error::from)?;
    let mut builder = caller
        .sessions
        .session(new.agent.as_deref().unwrap_or(DEFAULT_AGENT))
        .id(&id)
        .conversation(new.conversation.unwrap_or_default());
    if let Some(metadata) = &new.metadata {
        builder = builder.metadata(parse_metadata(metadata.get())?);
    }
    let sandbox = match (&new.sandbox, new.project.as_deref()) {
        (None, project) => caller.sandbox_for_session(&id, project).await?,
        (Some(name), None) => caller.sandbox(name, Access::Read).await?,
        (Some(_), Some(_)) => {
            return Err(Failure::invalid("give `sandbox` or `project`, and not both"));
        }
    };
    let created = builder.sandbox(&sandbox).create().await;
    if created.is_err() && new.sandbox.is_none() {
        sandbox.remove().await?;
    }
    Ok((StatusCode::CREATED, Json(describe(&created?).await?)))
}

fn parse_metadata(json: &str) -> Result<Value> {
    if has_more_values(json.as_bytes(), MOST_METADATA_VALUES) {
        return Err(Failure::invalid(format!(
            "`metadata` may hold {MOST_METADATA_VALUES} values; put the rest in a file or a store"
        )));
    }
    serde_json::from_str(json).map_err(|error| Failure::invalid(format!("`metadata`: {error}")))
}

impl Caller {
    /// It never opens a sandbox that has the name already, which may be someone else's.
    async fn sandbox_for_session(&self, id: &str, project: Option<&str>) -> Result<Sandbox> {
        match self.new_sandbox(project)?.name(id).create().await {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                Ok(self.new_sandbox(project)?.create().await?)
            }
            made => Ok(made?),
        }
    }
}
