//! `/v1/sandboxes`. No request names a path of the host.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Extension, Json,
    extract::{Path, Query},
    http::StatusCode,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::paging::{Page, Paging, page_size};
use crate::{
    error::{Result, skip_missing},
    http::caller::Caller,
};

#[derive(Serialize, ToSchema)]
pub(super) struct Sandbox {
    name: String,
    /// The user who owns it. Null if it is the tenant's.
    owner: Option<String>,
    /// Whose stores it shares.
    project: String,
    /// The id of its newest revision.
    revision: u64,
}

async fn describe(sandbox: &toolcell::Sandbox) -> toolcell::Result<Sandbox> {
    Ok(Sandbox {
        name: sandbox.name().into(),
        owner: sandbox.ownership().await?.owner,
        project: sandbox.project().into(),
        revision: sandbox.revision().await?,
    })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewSandbox {
    /// Up to 128 letters, digits, `.`, `_` and `-`. Default: a random one.
    name: Option<String>,
    /// Whose stores it shares. Default: a new project, so that it shares none.
    project: Option<String>,
    /// Text files that it starts with, by path.
    #[serde(default)]
    files: BTreeMap<String, String>,
    /// Its environment.
    #[serde(default)]
    env: BTreeMap<String, String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SandboxFork {
    /// Of the new sandbox.
    name: String,
    /// Default: the newest.
    revision: Option<u64>,
}

/// List the sandboxes that the caller reaches, in name order
#[utoipa::path(get, path = "/v1/sandboxes", params(Paging), responses((status = OK, body = Page<Sandbox>)))]
pub(super) async fn list_sandboxes(
    Extension(caller): Extension<Arc<Caller>>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Sandbox>>> {
    let size = page_size(paging.limit)?;
    let found =
        caller.host.sandboxes_after(&paging.cursor.unwrap_or_default(), size as u32 + 1).await?;
    let Page { items: found, next } = Page::new(found, size, |sandbox| sandbox.name().into());
    let mut items = Vec::new();
    for sandbox in &found {
        items.extend(skip_missing(describe(sandbox).await)?);
    }
    Ok(Json(Page { items, next }))
}

/// Make a sandbox
#[utoipa::path(post, path = "/v1/sandboxes", responses((status = CREATED, body = Sandbox)))]
pub(super) async fn create_sandbox(
    Extension(caller): Extension<Arc<Caller>>,
    Json(new): Json<NewSandbox>,
) -> Result<(StatusCode, Json<Sandbox>)> {
    let mut builder = caller.new_sandbox(new.project.as_deref());
    if let Some(name) = new.name {
        builder = builder.name(name);
    }
    for (path, text) in new.files {
        builder = builder.file(path, text);
    }
    for (name, value) in new.env {
        builder = builder.env(name, value);
    }
    Ok((StatusCode::CREATED, Json(describe(&builder.create().await?).await?)))
}

/// Get a sandbox
#[utoipa::path(get, path = "/v1/sandboxes/{sandbox}", responses((status = OK, body = Sandbox)))]
pub(super) async fn get_sandbox(
    Extension(caller): Extension<Arc<Caller>>,
    Path(sandbox): Path<String>,
) -> Result<Json<Sandbox>> {
    Ok(Json(describe(&caller.sandbox(&sandbox).await?).await?))
}

/// Remove a sandbox, with its files and history
#[utoipa::path(delete, path = "/v1/sandboxes/{sandbox}", responses((status = NO_CONTENT)))]
pub(super) async fn remove_sandbox(
    Extension(caller): Extension<Arc<Caller>>,
    Path(sandbox): Path<String>,
) -> Result<StatusCode> {
    caller.sandbox(&sandbox).await?.remove().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Copy a sandbox, at a cost that does not depend on its size. The copy is the caller's, and shares the source's stores if the caller may write to those
#[utoipa::path(post, path = "/v1/sandboxes/{sandbox}/fork", responses((status = CREATED, body = Sandbox)))]
pub(super) async fn fork_sandbox(
    Extension(caller): Extension<Arc<Caller>>,
    Path(sandbox): Path<String>,
    Json(fork): Json<SandboxFork>,
) -> Result<(StatusCode, Json<Sandbox>)> {
    let source = caller.sandbox(&sandbox).await?;
    let copy = match fork.revision {
        Some(revision) => source.fork_at(fork.name, revision).await?,
        None => source.fork(fork.name).await?,
    };
    Ok((StatusCode::CREATED, Json(describe(&copy).await?)))
}
