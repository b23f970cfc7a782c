//! A sandbox's revisions.

use std::{sync::Arc, time::UNIX_EPOCH};

use axum::{
    Extension, Json,
    body::Body,
    extract::{Path, Query},
    http::header::CONTENT_TYPE,
    response::IntoResponse,
};
use futures_util::stream;
use serde::{Deserialize, Serialize};
use toolcell::Diff;
use utoipa::{IntoParams, ToSchema};

use super::{
    Binary,
    paging::{Page, Paging, page_size},
};
use crate::{
    error::{HttpError, Result},
    http::caller::Caller,
};

#[derive(Serialize, ToSchema)]
pub(super) struct Revision {
    /// They count up from 0.
    id: u64,
    time: u64,
    /// The tool that made it, or what else did.
    action: String,
    /// The start of the arguments. They may hold a store's values, so they are null to a member, and
    /// to a user who does not reach the sandbox's project.
    arguments: Option<String>,
    /// Whether retention spares it.
    is_snapshot: bool,
    /// The paths that it changed.
    changed: Vec<String>,
}

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RevisionId {
    revision: u64,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(super) struct DiffRange {
    /// A revision. Default: no files, or the mounted directory.
    from: Option<u64>,
    /// With `from`, another. Default: the newest.
    to: Option<u64>,
}

/// List the revisions, newest first
#[utoipa::path(get, path = "/v1/sandboxes/{sandbox}/revisions", params(Paging), responses((status = OK, body = Page<Revision>)))]
pub(super) async fn list_revisions(
    Extension(caller): Extension<Arc<Caller>>,
    Path(sandbox): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Revision>>> {
    let before = paging
        .cursor
        .map(|cursor| cursor.parse())
        .transpose()
        .map_err(|_| HttpError::invalid("`cursor` is not the `next` of a page"))?;
    let size = page_size(paging.limit)?;
    let log = caller.sandbox(&sandbox).await?.log(before, size + 1).await?;
    let items = log.into_iter().map(|entry| Revision {
        id: entry.id,
        time: entry.time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64,
        action: entry.action,
        arguments: (!entry.arguments.is_empty() || caller.identity.user().is_none())
            .then_some(entry.arguments),
        is_snapshot: entry.is_snapshot,
        changed: entry.changed,
    });
    Ok(Json(Page::new(items.collect(), size, |revision| revision.id.to_string())))
}

/// Keep the newest revision for good
#[utoipa::path(post, path = "/v1/sandboxes/{sandbox}/snapshot", responses((status = OK, body = RevisionId)))]
pub(super) async fn snapshot(
    Extension(caller): Extension<Arc<Caller>>,
    Path(sandbox): Path<String>,
) -> Result<Json<RevisionId>> {
    let revision = caller.sandbox(&sandbox).await?.snapshot().await?;
    Ok(Json(RevisionId { revision }))
}

/// Bring back the files of a revision, as a new one
#[utoipa::path(post, path = "/v1/sandboxes/{sandbox}/rewind", responses((status = OK, description = "The revision to rewind to, to undo this", body = RevisionId)))]
pub(super) async fn rewind(
    Extension(caller): Extension<Arc<Caller>>,
    Path(sandbox): Path<String>,
    Json(to): Json<RevisionId>,
) -> Result<Json<RevisionId>> {
    let revision = caller.sandbox(&sandbox).await?.rewind(to.revision).await?;
    Ok(Json(RevisionId { revision }))
}

/// Get the changes as a patch that `git apply` takes
#[utoipa::path(get, path = "/v1/sandboxes/{sandbox}/diff", params(DiffRange), responses((status = OK, body = Binary, content_type = "text/x-diff")))]
pub(super) async fn diff(
    Extension(caller): Extension<Arc<Caller>>,
    Path(sandbox): Path<String>,
    Query(range): Query<DiffRange>,
) -> Result<impl IntoResponse> {
    let sandbox = caller.sandbox(&sandbox).await?;
    let diff = match range {
        DiffRange { from: Some(from), to } => sandbox.diff_between(from, to).await?,
        DiffRange { to: None, .. } => sandbox.diff().await?,
        DiffRange { .. } => return Err(HttpError::invalid("`to` needs `from`")),
    };
    let next = |mut diff: Diff| async move {
        Ok::<_, toolcell::Error>(diff.next().await?.map(|file| (file.patch, diff)))
    };
    Ok(([(CONTENT_TYPE, "text/x-diff")], Body::from_stream(stream::try_unfold(diff, next))))
}
