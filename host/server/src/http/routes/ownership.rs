//! Who owns a sandbox, a session, an attachment or a project, and whom it is shared with.

use std::{collections::BTreeMap, sync::Arc};

use axum::{Extension, Json, extract::Path};
use serde::{Deserialize, Deserializer, Serialize};
use toolcell::Share;
use utoipa::ToSchema;

use crate::{error::Result, http::caller::Caller};

#[derive(Serialize, ToSchema)]
pub(super) struct WhoAmI {
    tenant: String,
    /// The name under which things are shared with the caller. Null if the tenant itself is asking.
    user: Option<String>,
    /// The role whose rights narrow the caller's requests.
    member: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Ownership {
    /// A user. With null it is the tenant's, and all of the tenant's users reach it.
    owner: Option<String>,
    /// `read` or `write`, by user. `*` stands for every user of the tenant.
    #[schema(value_type = BTreeMap<String, String>)]
    shared: BTreeMap<String, Share>,
}

impl From<toolcell::Ownership> for Ownership {
    fn from(ownership: toolcell::Ownership) -> Self {
        Self { owner: ownership.owner, shared: ownership.shared }
    }
}

/// A field that is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct OwnershipChange {
    /// The new owner, or null for the tenant. Only the tenant's own token can change this.
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<String>)]
    owner: Option<Option<String>>,
    /// Replaces all shares: `read` or `write`, by user. `*` stands for every user of the tenant.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    shared: Option<BTreeMap<String, Share>>,
}

/// Tells a field that is null from one that is left out.
fn present<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(field).map(Some)
}

impl OwnershipChange {
    fn apply(&self, ownership: &mut toolcell::Ownership) {
        if let Some(owner) = &self.owner {
            ownership.owner.clone_from(owner);
            // What is the tenant's is open to all of its users, so its shares would mean nothing.
            if owner.is_none() {
                ownership.shared.clear();
            }
        }
        if let Some(shared) = &self.shared {
            ownership.shared.clone_from(shared);
        }
    }
}

/// Get whom the token stands for
#[utoipa::path(get, path = "/v1/whoami", responses((status = OK, body = WhoAmI)))]
pub(super) async fn who_am_i(Extension(caller): Extension<Arc<Caller>>) -> Json<WhoAmI> {
    let identity = &caller.identity;
    Json(WhoAmI {
        tenant: identity.tenant().into(),
        user: identity.user().map(String::from),
        member: identity.member().map(|member| member.name().into()),
    })
}

/// Get the owner and the shares of a sandbox
#[utoipa::path(get, path = "/v1/sandboxes/{sandbox}/ownership", responses((status = OK, body = Ownership)))]
pub(super) async fn get_sandbox_ownership(
    Extension(caller): Extension<Arc<Caller>>,
    Path(sandbox): Path<String>,
) -> Result<Json<Ownership>> {
    Ok(Json(caller.sandbox(&sandbox).await?.ownership().await?.into()))
}

/// Share or assign a sandbox. Its project is shared separately
#[utoipa::path(patch, path = "/v1/sandboxes/{sandbox}/ownership", responses((status = OK, body = Ownership)))]
pub(super) async fn change_sandbox_ownership(
    Extension(caller): Extension<Arc<Caller>>,
    Path(sandbox): Path<String>,
    Json(change): Json<OwnershipChange>,
) -> Result<Json<Ownership>> {
    let apply = |ownership: &mut _| change.apply(ownership);
    Ok(Json(caller.sandbox(&sandbox).await?.change_ownership(apply).await?.into()))
}

/// Get the owner and the shares of a session
#[utoipa::path(get, path = "/v1/sessions/{session}/ownership", responses((status = OK, body = Ownership)))]
pub(super) async fn get_session_ownership(
    Extension(caller): Extension<Arc<Caller>>,
    Path(session): Path<String>,
) -> Result<Json<Ownership>> {
    Ok(Json(caller.sessions.get(&session).await?.ownership().await?.into()))
}

/// Share or assign a session. Whoever may write to it can have its agent use its sandbox
#[utoipa::path(patch, path = "/v1/sessions/{session}/ownership", responses((status = OK, body = Ownership)))]
pub(super) async fn change_session_ownership(
    Extension(caller): Extension<Arc<Caller>>,
    Path(session): Path<String>,
    Json(change): Json<OwnershipChange>,
) -> Result<Json<Ownership>> {
    let apply = |ownership: &mut _| change.apply(ownership);
    Ok(Json(caller.sessions.get(&session).await?.change_ownership(apply).await?.into()))
}

/// Get the owner and the shares of an attachment
#[utoipa::path(get, path = "/v1/attachments/{attachment}/ownership", responses((status = OK, body = Ownership)))]
pub(super) async fn get_attachment_ownership(
    Extension(caller): Extension<Arc<Caller>>,
    Path(attachment): Path<String>,
) -> Result<Json<Ownership>> {
    Ok(Json(caller.sessions.attachment_ownership(&attachment).await?.into()))
}

/// Share or assign an attachment
#[utoipa::path(patch, path = "/v1/attachments/{attachment}/ownership", responses((status = OK, body = Ownership)))]
pub(super) async fn change_attachment_ownership(
    Extension(caller): Extension<Arc<Caller>>,
    Path(attachment): Path<String>,
    Json(change): Json<OwnershipChange>,
) -> Result<Json<Ownership>> {
    let apply = |ownership: &mut _| change.apply(ownership);
    Ok(Json(caller.sessions.change_attachment_ownership(&attachment, apply).await?.into()))
}

/// Get the owner and the shares of a project's stores
#[utoipa::path(get, path = "/v1/projects/{project}/ownership", responses((status = OK, body = Ownership)))]
pub(super) async fn get_project_ownership(
    Extension(caller): Extension<Arc<Caller>>,
    Path(project): Path<String>,
) -> Result<Json<Ownership>> {
    Ok(Json(caller.host.project_ownership(&project).await?.into()))
}

/// Share or assign a project's stores
#[utoipa::path(patch, path = "/v1/projects/{project}/ownership", responses((status = OK, body = Ownership)))]
pub(super) async fn change_project_ownership(
    Extension(caller): Extension<Arc<Caller>>,
    Path(project): Path<String>,
    Json(change): Json<OwnershipChange>,
) -> Result<Json<Ownership>> {
    let apply = |ownership: &mut _| change.apply(ownership);
    Ok(Json(caller.host.change_project_ownership(&project, apply).await?.into()))
}
