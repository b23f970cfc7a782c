//! `/v1/tenants`, which only the admin token reaches.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use axum::{
    Json,
    body::Body,
    extract::{Path, Query, State},
    http::{StatusCode, header},
    response::IntoResponse,
};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncSeekExt;
use tokio_util::io::ReaderStream;
use toolcell::{Grants, TenantConnection};
use utoipa::ToSchema;

use super::{
    Binary,
    paging::{Page, Paging, page_size},
};
use crate::{
    error::{HttpError, Result, skip_missing},
    http::app::App,
    tenants::{Description, GrantsShape, Tenant, Token, Usage, temporary_file},
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewTenant {
    /// Up to 128 letters, digits, `.`, `_` and `-`.
    name: String,
    #[serde(default)]
    #[schema(value_type = GrantsShape)]
    grants: Grants,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewToken {
    /// The user who owns what the token makes. Default: the member's name. With neither, the token is
    /// the tenant's own, and reaches everything.
    user: Option<String>,
    /// One of the config's, whose rights narrow the tenant's.
    member: Option<String>,
    /// In seconds. Default: never.
    #[schema(minimum = 1)]
    expires_in: Option<u32>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewConnection {
    url: String,
    /// Added to the requests beneath `url`. They are plain text: `${…}` means nothing here.
    #[serde(default)]
    headers: BTreeMap<String, String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Removed {
    /// A line for each store whose backend can't list or delete, and so keeps its entries.
    left: Vec<String>,
}

/// List the tenants, in name order
#[utoipa::path(get, path = "/v1/tenants", params(Paging), responses((status = OK, body = Page<Description>)))]
pub(super) async fn list_tenants(
    State(app): State<Arc<App>>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Description>>> {
    let size = page_size(paging.limit)?;
    let after = paging.cursor.unwrap_or_default();
    let names = app.host.tenants().list(&after, size as u32 + 1).await?;
    let Page { items: names, next } = Page::new(names, size, String::clone);
    let mut items = Vec::new();
    for name in &names {
        items.extend(skip_missing(Tenant::new(&app.sessions, name)?.describe().await)?);
    }
    Ok(Json(Page { items, next }))
}

/// Add a tenant
#[utoipa::path(post, path = "/v1/tenants", responses((status = CREATED, body = Description)))]
pub(super) async fn add_tenant(
    State(app): State<Arc<App>>,
    Json(new): Json<NewTenant>,
) -> Result<(StatusCode, Json<Description>)> {
    let tenant = Tenant::new(&app.sessions, &new.name)?;
    tenant.add(new.grants).await?;
    Ok((StatusCode::CREATED, Json(tenant.describe().await?)))
}

/// Get a tenant's grants and connections
#[utoipa::path(get, path = "/v1/tenants/{tenant}", responses((status = OK, body = Description)))]
pub(super) async fn get_tenant(
    State(app): State<Arc<App>>,
    Path(tenant): Path<String>,
) -> Result<Json<Description>> {
    Ok(Json(Tenant::new(&app.sessions, &tenant)?.describe().await?))
}

/// Remove a tenant with all its data. It goes on if the client hangs up
#[utoipa::path(delete, path = "/v1/tenants/{tenant}", responses((status = OK, body = Removed)))]
pub(super) async fn remove_tenant(
    State(app): State<Arc<App>>,
    Path(tenant): Path<String>,
) -> Result<Json<Removed>> {
    let tenant = Tenant::new(&app.sessions, &tenant)?;
    let removal = tokio::spawn(async move { tenant.remove().await });
    let left = removal.await.map_err(HttpError::internal)??;
    Ok(Json(Removed { left }))
}

/// Replace a tenant's grants, from its next call on
#[utoipa::path(put, path = "/v1/tenants/{tenant}/grants", request_body = GrantsShape, responses((status = OK, body = Description)))]
pub(super) async fn set_grants(
    State(app): State<Arc<App>>,
    Path(tenant): Path<String>,
    Json(grants): Json<Grants>,
) -> Result<Json<Description>> {
    let tenant = Tenant::new(&app.sessions, &tenant)?;
    tenant.change_grants(|old| old.clone_from(&grants)).await?;
    Ok(Json(tenant.describe().await?))
}

/// Give a tenant a connection of its own, in place of any of that name
#[utoipa::path(put, path = "/v1/tenants/{tenant}/connections/{connection}", responses((status = NO_CONTENT)))]
pub(super) async fn set_connection(
    State(app): State<Arc<App>>,
    Path((tenant, connection)): Path<(String, String)>,
    Json(NewConnection { url, headers }): Json<NewConnection>,
) -> Result<StatusCode> {
    Tenant::new(&app.sessions, &tenant)?
        .connect(&connection, TenantConnection { url, headers })
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Remove a tenant's own connection
#[utoipa::path(delete, path = "/v1/tenants/{tenant}/connections/{connection}", responses((status = NO_CONTENT)))]
pub(super) async fn remove_connection(
    State(app): State<Arc<App>>,
    Path((tenant, connection)): Path<(String, String)>,
) -> Result<StatusCode> {
    Tenant::new(&app.sessions, &tenant)?.disconnect(&connection).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List the tokens that were made for a tenant
#[utoipa::path(get, path = "/v1/tenants/{tenant}/tokens", params(Paging), responses((status = OK, body = Page<Token>)))]
pub(super) async fn list_tokens(
    State(app): State<Arc<App>>,
    Path(tenant): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Token>>> {
    let size = page_size(paging.limit)?;
    let tokens = Tenant::new(&app.sessions, &tenant)?
        .tokens(&paging.cursor.unwrap_or_default(), size as u32 + 1)
        .await?;
    Ok(Json(Page::new(tokens, size, |token| token.id.clone())))
}

/// Make a token, which is shown this once
#[utoipa::path(post, path = "/v1/tenants/{tenant}/tokens", responses((status = CREATED, body = Token)))]
pub(super) async fn make_token(
    State(app): State<Arc<App>>,
    Path(tenant): Path<String>,
    new: Option<Json<NewToken>>,
) -> Result<(StatusCode, Json<Token>)> {
    let Json(new) = new.unwrap_or_default();
    let life = new.expires_in.map(|seconds| Duration::from_secs(seconds.into()));
    Ok((
        StatusCode::CREATED,
        Json(
            Tenant::new(&app.sessions, &tenant)?
                .make_token(new.user.as_deref(), new.member.as_deref(), life)
                .await?,
        ),
    ))
}

/// Revoke a token, from its next request on
#[utoipa::path(delete, path = "/v1/tenants/{tenant}/tokens/{token}", responses((status = NO_CONTENT)))]
pub(super) async fn revoke_token(
    State(app): State<Arc<App>>,
    Path((tenant, token)): Path<(String, String)>,
) -> Result<StatusCode> {
    Tenant::new(&app.sessions, &tenant)?.revoke(&token).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Get what a tenant has used
#[utoipa::path(get, path = "/v1/tenants/{tenant}/usage", responses((status = OK, body = Usage)))]
pub(super) async fn get_usage(
    State(app): State<Arc<App>>,
    Path(tenant): Path<String>,
) -> Result<Json<Usage>> {
    Ok(Json(Tenant::new(&app.sessions, &tenant)?.usage().await?))
}

/// Download all that a tenant has, as a tar. The response starts when that is whole
#[utoipa::path(get, path = "/v1/tenants/{tenant}/export", responses((status = OK, body = Binary, content_type = "application/x-tar")))]
pub(super) async fn export_tenant(
    State(app): State<Arc<App>>,
    Path(tenant): Path<String>,
) -> Result<impl IntoResponse> {
    let tenant = Tenant::new(&app.sessions, &tenant)?;
    let mut tar = tokio::fs::File::from_std(
        tenant.export(temporary_file(&app.host).map_err(HttpError::internal)?).await?,
    );
    let size = tar.stream_position().await.map_err(HttpError::internal)?;
    tar.rewind().await.map_err(HttpError::internal)?;
    let body = Body::from_stream(ReaderStream::with_capacity(tar, 256 << 10));
    Ok(([(header::CONTENT_TYPE, "application/x-tar")], [(header::CONTENT_LENGTH, size)], body))
}
