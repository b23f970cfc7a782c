//! Checks `Host` and `Origin`, so that a page in someone's browser can't use the server.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{header, uri::Authority},
    middleware::Next,
    response::Response,
};

use super::app::App;
use crate::{
    auth::{is_loopback, parse_address},
    error::{HttpError, Result},
};

pub(super) async fn check(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let headers = request.headers();
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = text(header::HOST).unwrap_or_default();
    if !is_allowed_host(host, &app.settings.host_names) {
        return Err(HttpError::denied(format!(
            "the host `{host:.200}` is not among `host_names` under [server]"
        )));
    }
    if let Some(origin) = text(header::ORIGIN)
        && !is_origin_of(origin, host)
        && !is_listed(&app.settings.origins, origin)
    {
        return Err(HttpError::denied(format!(
            "the origin `{origin:.200}` is not among `origins` under [server]"
        )));
    }
    Ok(next.run(request).await)
}

/// A page can point a name of its own at this server (DNS rebinding), but not an address or `localhost`.
fn is_allowed_host(host: &str, allowed: &[String]) -> bool {
    let is_allowed_name =
        |name: &str| is_loopback(name) || parse_address(name).is_some() || is_listed(allowed, name);
    host.parse::<Authority>().is_ok_and(|authority| is_allowed_name(authority.host()))
        || is_listed(allowed, host)
}

fn is_origin_of(origin: &str, host: &str) -> bool {
    origin.strip_prefix("http://").or(origin.strip_prefix("https://")) == Some(host)
}

fn is_listed(list: &[String], text: &str) -> bool {
    list.iter().any(|listed| listed.trim_end_matches('/').eq_ignore_ascii_case(text))
}
