//! The REST API, and its OpenAPI document, which is made from the handlers.

mod attachments;
mod calls;
mod events;
mod files;
mod history;
mod new_session;
mod ownership;
mod paging;
mod sandboxes;
mod sessions;
mod stores;
mod tenants;

use std::sync::Arc;

use axum::Router;
use serde_json::{Value, json};
use utoipa::{OpenApi, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::app::App;
use crate::error::ErrorBody;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "toolcell",
        description = "Sandboxes, tools and agent sessions. Times are milliseconds since 1970. The routes under /v1/tenants take the admin token, and all others a tenant's or a user's. With the header Toolcell-User, a tenant's token acts for that user."
    ),
    components(schemas(ErrorBody))
)]
struct Base;

pub(super) struct Api {
    pub(super) for_tenants: Router<Arc<App>>,
    pub(super) for_admin: Router<Arc<App>>,
    pub(super) document: Value,
}

/// `added` describes the routes that other crates have added.
pub(super) fn api(added: utoipa::openapi::OpenApi) -> Api {
    let (for_tenants, mut document) = OpenApiRouter::with_openapi(Base::openapi())
        .routes(routes!(ownership::who_am_i))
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
        .routes(routes!(ownership::get_sandbox_ownership, ownership::change_sandbox_ownership))
        .routes(routes!(ownership::get_session_ownership, ownership::change_session_ownership))
        .routes(routes!(
            ownership::get_attachment_ownership,
            ownership::change_attachment_ownership
        ))
        .routes(routes!(ownership::get_project_ownership, ownership::change_project_ownership))
        .split_for_parts();
    let (for_admin, admin_document) = OpenApiRouter::new()
        .routes(routes!(tenants::list_tenants, tenants::add_tenant))
        .routes(routes!(tenants::get_tenant, tenants::remove_tenant))
        .routes(routes!(tenants::set_grants))
        .routes(routes!(tenants::set_connection, tenants::remove_connection))
        .routes(routes!(tenants::list_tokens, tenants::make_token))
        .routes(routes!(tenants::revoke_token))
        .routes(routes!(tenants::get_usage))
        .routes(routes!(tenants::export_tenant))
        .split_for_parts();
    document.merge(admin_document);
    document.merge(added);
    Api { for_tenants, for_admin, document: with_common_parts(json!(document)) }
}

/// Adds what all operations have in common: the bearer token, and the shape of an error.
fn with_common_parts(mut document: Value) -> Value {
    document["components"]["securitySchemes"] =
        json!({ "token": { "type": "http", "scheme": "bearer" } });
    document["security"] = json!([{ "token": [] }]);
    let error = json!({
        "description": "An error",
        "content": { "application/json": { "schema": { "$ref": "#/components/schemas/Error" } } },
    });
    let paths = document["paths"].as_object_mut().into_iter().flat_map(|paths| paths.values_mut());
    for operation in paths.filter_map(Value::as_object_mut).flat_map(|methods| methods.values_mut())
    {
        operation["responses"]["default"] = error.clone();
    }
    document
}

/// Bytes, for the document.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
struct Binary(#[expect(dead_code)] Vec<u8>);
