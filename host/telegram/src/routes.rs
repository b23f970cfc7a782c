//! The channel's part of the HTTP server.

use std::sync::Arc;

use axum::{
    Extension, Json, Router,
    extract::{self, State, rejection::JsonRejection},
    http::{HeaderMap, StatusCode},
    routing::post,
};
use serde::Serialize;
use serde_json::Value;
use toolcell_server::{HttpError, Identity, Routes};
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    bot::Bot,
    health::Phase,
    receive,
    request::{self, Request},
    webhook::WEBHOOK_PATH,
};

const MAX_UPDATE_BYTES: usize = 1 << 20;

const SECRET_HEADER: &str = "x-telegram-bot-api-secret-token";

#[derive(Serialize, ToSchema)]
#[schema(as = TelegramAccepted)]
struct Accepted {
    /// The id of the chat's session.
    session: String,
}

pub(crate) fn all(bot: &Arc<Bot>) -> Routes {
    let (router, document) = OpenApiRouter::new()
        .routes(routes!(request_message))
        .with_state(Arc::clone(bot))
        .split_for_parts();
    // A group's session has no owner, so any user of the bot's tenant could read it, whether or not
    // they are in the group.
    let routes = Routes::new(router, document).reserve_tenant("has everyone's chats");
    if bot.webhook.is_none() {
        return routes;
    }
    routes
        .without_token(Router::new().route(WEBHOOK_PATH, post(webhook)).with_state(Arc::clone(bot)))
}

fn not_delivering() -> HttpError {
    HttpError::new(
        StatusCode::SERVICE_UNAVAILABLE,
        "the Telegram channel is not delivering now; the server's log says why",
    )
}

/// Ask the agent to take something up in a Telegram chat
#[utoipa::path(post, path = "/v1/telegram/messages",
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "The same key again, within three days, asks nothing")),
    responses((status = ACCEPTED, body = Accepted)))]
async fn request_message(
    State(bot): State<Arc<Bot>>,
    Extension(caller): Extension<Identity>,
    headers: HeaderMap,
    body: Result<Json<Request>, JsonRejection>,
) -> Result<(StatusCode, Json<Accepted>), HttpError> {
    if caller.tenant() != bot.host.tenant_name() {
        return Err(HttpError::new(StatusCode::NOT_FOUND, "this tenant has no Telegram channel"));
    }
    let Json(request) = body.map_err(|rejection| HttpError::invalid(rejection.body_text()))?;
    request.authorize(&caller)?;
    request.check_text()?;
    let key = caller.idempotency_key(&headers)?;
    if !bot.health.is_delivering() {
        return Err(not_delivering());
    }
    let session = request::submit(&bot, request, caller.user(), key.as_deref()).await?;
    Ok((StatusCode::ACCEPTED, Json(Accepted { session })))
}

/// The secret is checked before any of the body is read. After an error, Telegram sends the update again.
async fn webhook(
    State(bot): State<Arc<Bot>>,
    request: extract::Request,
) -> Result<StatusCode, HttpError> {
    let is_from_telegram = match (&bot.webhook, request.headers().get(SECRET_HEADER)) {
        (Some(webhook), Some(secret)) => webhook.has_secret(secret.as_bytes()),
        _ => false,
    };
    if !is_from_telegram {
        return Err(HttpError::new(
            StatusCode::UNAUTHORIZED,
            "the request does not have the webhook's secret",
        ));
    }
    if bot.health.phase() == Phase::Off {
        return Err(not_delivering());
    }
    let body = axum::body::to_bytes(request.into_body(), MAX_UPDATE_BYTES)
        .await
        .map_err(|error| HttpError::invalid(error.to_string()))?;
    let update: Value = serde_json::from_slice(&body).unwrap_or_default();
    let Some(id) = update["update_id"].as_i64() else {
        return Err(HttpError::invalid("the body is not an update"));
    };
    receive::accept(&bot, id, update).await?;
    Ok(StatusCode::OK)
}
