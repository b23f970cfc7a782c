//! The REST API, and its OpenAPI document, which is made from the handlers.

mod attachments;
mod calls;
mod events;
mod files;
mod history;
mod new_session;
mod sandboxes;
mod sessions;
mod stores;
mod tenants;

use std::sync::Arc;

use axum::Router;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, OpenApi, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    App,
    caller::{Caller, check_project},
    error::{self, Failure, Result},
    idempotency::idempotency_key,
};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "toolcell",
        description = "Sandboxes, tools and agent sessions. Times are milliseconds since 1970. The routes under /v1/tenants take the admin token, and all others a tenant's."
    ),
    components(schemas(error::Body))
)]
struct Base;

/// The tenants' routes, the admin's, and the document of both.
pub(super) fn all(more: utoipa::openapi::OpenApi) -> (Router<Arc<App>>, Router<Arc<App>>, Value) {
    let (router, mut document) = OpenApiRouter::with_openapi(Base::openapi())
        .routes(routes!(sandboxes::list_sandboxes, sandboxes::create_sandbox))
        .routes(routes!(sandboxes::get_sandbox, sandboxes::remove_sandbox))
        .routes(routes!(sandboxes::fork_sandbox))
        .routes(routes!(history::list_revisions))
        .routes(routes!(history::snapshot))
        .routes(routes!(history::rewind))
        .routes(routes!(history::diff))
        .routes(routes!(files::download, files::upload))
        .routes(routes!(files::read_spill))
        .routes(routes!(calls::list_tools))
        .routes(routes!(calls::call_tool))
        .routes(routes!(calls::exec))
        .routes(routes!(stores::list_entries))
        .routes(routes!(stores::get_entry, stores::put_entry, stores::delete_entry))
        .routes(routes!(attachments::create_attachment))
        .routes(routes!(attachments::get_attachment))
        .routes(routes!(sessions::list_sessions, new_session::create_session))
        .routes(routes!(sessions::get_session, sessions::remove_session))
        .routes(routes!(sessions::send_message))
        .routes(routes!(sessions::decide))
        .routes(routes!(sessions::resume_session))
        .routes(routes!(sessions::cancel_session))
        .routes(routes!(sessions::fork_session))
        .routes(routes!(events::follow_events))
        .split_for_parts();
    let (admin, of_admin) = OpenApiRouter::new()
        .routes(routes!(tenants::list_tenants, tenants::add_tenant))
        .routes(routes!(tenants::get_tenant, tenants::remove_tenant))
        .routes(routes!(tenants::set_grants))
        .routes(routes!(tenants::set_connection, tenants::remove_connection))
        .routes(routes!(tenants::list_tokens, tenants::make_token))
        .routes(routes!(tenants::revoke_token))
        .routes(routes!(tenants::get_usage))
        .routes(routes!(tenants::export_tenant))
        .split_for_parts();
    document.merge(of_admin);
    document.merge(more);
    let mut document = json!(document);
    document["components"]["securitySchemes"] =
        json!({ "token": { "type": "http", "scheme": "bearer" } });
    document["security"] = json!([{ "token": [] }]);
    let failure = json!({ "description": "An error", "content": { "application/json": { "schema": { "$ref": "#/components/schemas/Error" } } } });
    let paths = document["paths"].as_object_mut().into_iter().flat_map(|paths| paths.values_mut());
    for operation in paths.filter_map(Value::as_object_mut).flat_map(|methods| methods.values_mut())
    {
        operation["responses"]["default"] = failure.clone();
    }
    (router, admin, document)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Paging {
    /// The `next` of the page before.
    cursor: Option<String>,
    /// Default: 100.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
}

fn page_size(limit: Option<usize>) -> Result<usize> {
    Some(limit.unwrap_or(100))
        .filter(|limit| (1..=1000).contains(limit))
        .ok_or_else(|| Failure::invalid("`limit` must be from 1 to 1000"))
}

#[derive(Serialize, ToSchema)]
struct Page<T> {
    items: Vec<T>,
    /// The `cursor` of the next page. Null on the last.
    next: Option<String>,
}

impl<T> Page<T> {
    /// `items` has one more than the page if there is a next.
    fn new(mut items: Vec<T>, size: usize, cursor: impl Fn(&T) -> String) -> Self {
        let has_more = items.len() > size;
        items.truncate(size);
        Self { next: items.last().filter(|_| has_more).map(cursor), items }
    }
}

/// Bytes, for the document.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
struct Binary(#[expect(dead_code)] Vec<u8>);
