//! The channel's part of the HTTP server.

use axum::{
    Extension, Json, Router,
    body::Bytes,
    extract::{Request as Whole, State},
    http::{HeaderMap, StatusCode},
    routing::post,
};
use serde::Serialize;
use serde_json::Value;
use toolcell::layers::HostExt;
use toolcell_server::extension::{Failure, Identity, Routes, idempotency_key};
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{Channel, health::Phase, receive::WEBHOOK_PATH, request::Request, tools::REQUEST};

const LARGEST_UPDATE: usize = 1 << 20;

#[derive(Serialize, ToSchema)]
#[schema(as = TelegramAccepted)]
struct Accepted {
    /// The id of the chat's session.
    session: String,
}

impl Channel {
    /// For [`Server::merge`](toolcell_server::http::Server::merge): `POST /v1/telegram/messages`,
    /// and the webhook at `/telegram/webhook`.
    pub fn routes(&self) -> Routes {
        let (guarded, document) = OpenApiRouter::new()
            .routes(routes!(request_message))
            .with_state(self.clone())
            .split_for_parts();
        let open = if self.has_webhook() {
            Router::new().route(WEBHOOK_PATH, post(webhook))
        } else {
            Router::new()
        };
        Routes::new(guarded, document, open.with_state(self.clone()))
    }
}

fn not_delivering() -> Failure {
    Failure::new(
        StatusCode::SERVICE_UNAVAILABLE,
        "the Telegram channel is not delivering now; the server's log says why",
    )
}

/// Ask the agent to take something up in a Telegram chat
#[utoipa::path(post, path = "/v1/telegram/messages",
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "The same key again, within three days, asks nothing")),
    responses((status = ACCEPTED, body = Accepted)))]
async fn request_message(
    State(Channel(bot)): State<Channel>,
    Extension(caller): Extension<Identity>,
    headers: HeaderMap,
    body: Result<Json<Request>, axum::extract::rejection::JsonRejection>,
) -> Result<(StatusCode, Json<Accepted>), Failure> {
    if *caller.tenant != *bot.host.state().1.as_str() {
        return Err(Failure::new(StatusCode::NOT_FOUND, "this tenant has no Telegram channel"));
    }
    if let Some(member) = caller.member.as_ref().filter(|member| !member.may_call(REQUEST)) {
        return Err(Failure::denied(format!(
            "the member `{}` may not call `{REQUEST}`",
            member.name()
        )));
    }
    let Json(request) = body.map_err(|rejection| Failure::invalid(rejection.body_text()))?;
    request.check_text()?;
    let key = idempotency_key(&headers, caller.member.as_deref())?;
    if !bot.health.is_delivering() {
        return Err(not_delivering());
    }
    let member = caller.member.as_ref().map(|member| member.name());
    let session = bot.request(request, member, key.as_deref()).await?;
    Ok((StatusCode::ACCEPTED, Json(Accepted { session })))
}

/// Nothing of the body is read before the secret is checked. After any error, Telegram sends it again.
async fn webhook(
    State(Channel(bot)): State<Channel>,
    request: Whole,
) -> Result<StatusCode, Failure> {
    let secret =
        request.headers().get("x-telegram-bot-api-secret-token").map(|secret| secret.as_bytes());
    if !bot.webhook.as_ref().zip(secret).is_some_and(|(webhook, secret)| webhook.admits(secret)) {
        return Err(Failure::new(
            StatusCode::UNAUTHORIZED,
            "the request does not have the webhook's secret",
        ));
    }
    if bot.health.phase() == Phase::Off {
        return Err(not_delivering());
    }
    let body: Bytes = axum::body::to_bytes(request.into_body(), LARGEST_UPDATE)
        .await
        .map_err(|error| Failure::invalid(error.to_string()))?;
    let update: Value = serde_json::from_slice(&body).unwrap_or_default();
    let id = update["update_id"]
        .as_i64()
        .ok_or_else(|| Failure::invalid("the body is not an update"))?;
    bot.accept(id, update).await?;
    Ok(StatusCode::OK)
}
