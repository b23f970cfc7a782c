//! The outermost layer: it gives each request an id, a span, a line in the log and a count in the metrics.

use std::{sync::Arc, time::Instant};

use axum::{
    extract::{MatchedPath, Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use tracing::{Instrument, field::Empty};

use super::app::App;
use crate::error::HttpError;

/// A request's id, which is also the task id of its call.
#[derive(Clone)]
pub(super) struct RequestId(pub(super) Arc<str>);

pub(super) async fn log_request(
    State(app): State<Arc<App>>,
    mut request: Request,
    next: Next,
) -> Response {
    let start = Instant::now();
    let id = Arc::<str>::from(format!("{:032x}", rand::random::<u128>()));
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("", MatchedPath::as_str);
    let span = tracing::error_span!(
        "request",
        id = &*id,
        method = %request.method(),
        path = request.uri().path(),
        tenant = Empty,
        user = Empty,
        member = Empty,
    );
    request.extensions_mut().insert(RequestId(Arc::clone(&id)));
    let mut response = next.run(request).instrument(span.clone()).await;
    let is_json_rpc = route.ends_with("/mcp") && response.status() != StatusCode::PAYLOAD_TOO_LARGE;
    if response.status().is_client_error() && !is_json_rpc {
        response = Box::pin(normalize_error(response)).await;
    }
    span.in_scope(|| log_response(&response, route, start));
    app.metrics.count(route, response.status().as_u16(), start.elapsed());
    if let Ok(id) = HeaderValue::from_str(&id) {
        response.headers_mut().insert("x-request-id", id);
    }
    response
}

fn log_response(response: &Response, route: &str, start: Instant) {
    let status = response.status().as_u16();
    let ms = start.elapsed().as_secs_f64() * 1000.0;
    match response.extensions().get::<HttpError>() {
        Some(HttpError { kind, message, .. }) => match status {
            500.. => tracing::error!(status, ms, kind, "{message:.2000}"),
            401 | 403 | 429 => tracing::warn!(status, ms, kind, "{message:.2000}"),
            _ => tracing::info!(status, ms, kind, "failed"),
        },
        None if route == "/healthz" => {}
        None => tracing::info!(status, ms, "answered"),
    }
}

/// axum refuses a malformed request in plain text. This gives such a response the shape of our errors.
async fn normalize_error(response: Response) -> Response {
    if response.extensions().get::<HttpError>().is_some() {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let body = axum::body::to_bytes(body, 1 << 16).await.unwrap_or_default();
    let text = String::from_utf8_lossy(&body);
    let error = match head.status {
        StatusCode::PAYLOAD_TOO_LARGE => {
            HttpError::new(head.status, "the body is too large (`limits.arguments`)")
        }
        StatusCode::UNPROCESSABLE_ENTITY => HttpError::invalid(text),
        status if text.is_empty() => {
            HttpError::new(status, status.canonical_reason().unwrap_or_default())
        }
        status => HttpError::new(status, text),
    };
    let mut response = error.into_response();
    if let Some(allowed) = head.headers.remove(header::ALLOW) {
        response.headers_mut().insert(header::ALLOW, allowed);
    }
    response
}
