//! What every request passes, from the outside in: the log, Host and Origin, the token, the quota.

use std::{
    net::IpAddr,
    sync::Arc,
    task::{Poll, ready},
    time::Instant,
};

use axum::{
    body::{Body, HttpBody},
    extract::{MatchedPath, Request, State},
    http::{HeaderValue, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use http_body_util::BodyExt;
use toolcell::{
    Host,
    layers::{HostExt, TenantExt},
};
use tower_http::timeout::TimeoutBody;
use tracing::{Instrument, Span, field::Empty};

use super::{
    App,
    access::{Bearer, Identity},
    caller::{Caller, FRESH},
    error::{Failure, Result},
};

/// A request's id, which is also the task of its call.
#[derive(Clone)]
pub(super) struct RequestId(pub(super) Arc<str>);

pub(super) async fn observe(
    State(app): State<Arc<App>>,
    mut request: Request,
    next: Next,
) -> Response {
    let (id, start, method) = (
        Arc::<str>::from(format!("{:032x}", rand::random::<u128>())),
        Instant::now(),
        request.method().clone(),
    );
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("", MatchedPath::as_str);
    let span = tracing::error_span!("request", id = &*id, %method, path = request.uri().path(), tenant = Empty, member = Empty);
    request.extensions_mut().insert(RequestId(Arc::clone(&id)));
    let mut response = next.run(request).instrument(span.clone()).await;
    let is_json_rpc = route.ends_with("/mcp") && response.status().as_u16() != 413;
    if response.status().is_client_error() && !is_json_rpc {
        response = Box::pin(in_our_shape(response)).await;
    }
    let (status, ms) = (response.status().as_u16(), start.elapsed().as_secs_f64() * 1000.0);
    span.in_scope(|| match response.extensions().get::<Failure>() {
        Some(Failure { kind, message, .. }) if status >= 500 => {
            tracing::error!(status, ms, kind, "{message:.2000}")
        }
        Some(Failure { kind, message, .. }) if [401, 403, 429].contains(&status) => {
            tracing::warn!(status, ms, kind, "{message:.2000}")
        }
        Some(Failure { kind, .. }) => tracing::info!(status, ms, kind, "failed"),
        None if route == "/healthz" => {}
        None => tracing::info!(status, ms, "answered"),
    });
    app.metrics.count(route, status, start.elapsed());
    response.headers_mut().extend(
        HeaderValue::from_str(&id).map(|id| (header::HeaderName::from_static("x-request-id"), id)),
    );
    response
}

/// axum refuses a malformed request in plain text.
async fn in_our_shape(response: Response) -> Response {
    if response.extensions().get::<Failure>().is_some() {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let said = axum::body::to_bytes(body, 1 << 16).await.unwrap_or_default();
    let failure = match (head.status.as_u16(), String::from_utf8_lossy(&said)) {
        (413, _) => Failure::new(head.status, "the body is too large (`limits.arguments`)"),
        (422, said) => Failure::invalid(said),
        (_, said) if said.is_empty() => {
            Failure::new(head.status, head.status.canonical_reason().unwrap_or_default())
        }
        (_, said) => Failure::new(head.status, said),
    };
    let mut response = failure.into_response();
    response
        .headers_mut()
        .extend(head.headers.remove(header::ALLOW).map(|allow| (header::ALLOW, allow)));
    response
}

pub(super) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || address(host).is_some_and(|ip| ip.is_loopback())
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

/// A page can point a name of its own at this server, but not an address or `localhost`.
pub(super) async fn check_site(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let headers = request.headers();
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_listed = |list: &[String], text: &str| {
        list.iter().any(|listed| listed.trim_end_matches('/').eq_ignore_ascii_case(text))
    };
    let host = text(header::HOST).unwrap_or_default();
    let is_ours = |name: &str| {
        is_loopback(name) || address(name).is_some() || is_listed(&app.settings.host_names, name)
    };
    if !host.parse::<Authority>().is_ok_and(|authority| is_ours(authority.host()))
        && !is_listed(&app.settings.host_names, host)
    {
        return Err(Failure::denied(format!(
            "the host `{host:.200}` is not among `host_names` under [server]"
        )));
    }
    let is_own = |origin: &str| {
        origin.strip_prefix("http://").or(origin.strip_prefix("https://")) == Some(host)
    };
    match text(header::ORIGIN) {
        Some(origin) if !is_own(origin) && !is_listed(&app.settings.origins, origin) => {
            Err(Failure::denied(format!(
                "the origin `{origin:.200}` is not among `origins` under [server]"
            )))
        }
        _ => Ok(next.run(request).await),
    }
}

fn impatient(app: &App, request: Request) -> Request {
    request.map(|body| Body::new(TimeoutBody::new(app.settings.client_timeout.0, body)))
}

/// Breaks a slow body off if its tenant has been removed meanwhile, or it would act for the next of
/// that name.
fn while_tenant_lasts(body: Body, host: Host, id: i64) -> Body {
    let (mut pieces, mut checked) = (body.into_data_stream(), Instant::now());
    Body::from_stream(stream::poll_fn(move |context| {
        let next = ready!(pieces.poll_next_unpin(context));
        if checked.elapsed() > FRESH {
            checked = Instant::now();
            if !host.tenancy().is_ok_and(|now| now.is_some_and(|now| now.id() == id)) {
                return Poll::Ready(Some(Err(axum::Error::new("the tenant has been removed"))));
            }
        }
        Poll::Ready(next)
    }))
}

/// The operator's own tenant may see the metrics too.
pub(super) async fn admit_admin(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Result<Response> {
    match app.keys.identify(request.headers()).await? {
        Bearer::Admin => {}
        Bearer::Of(Identity { tenant, member: None }, _)
            if request.uri().path() == "/metrics" && *tenant == *app.host.state().1.as_str() => {}
        Bearer::Of(Identity { tenant, .. }, _) => {
            Span::current().record("tenant", &*tenant);
            return Err(Failure::denied(
                "this needs the token that the server has in TOOLCELL_ADMIN_TOKEN",
            ));
        }
    }
    Ok(next.run(impatient(&app, request)).await)
}

pub(super) async fn admit(
    State(app): State<Arc<App>>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let Bearer::Of(Identity { tenant, member }, account) =
        app.keys.identify(request.headers()).await?
    else {
        return Err(Failure::denied(
            "the admin token is only for /v1/tenants and /metrics; make a tenant's there",
        ));
    };
    // In one go, since the log's formatter reads the span's fields anew each time.
    tracing::record_all!(
        Span::current(),
        tenant = &*tenant,
        member = member.as_ref().map(|member| member.name())
    );
    let quota = app.quotas.of(&tenant, &app.settings);
    let place = quota.request()?;
    let (host, sessions) = (app.host.tenant(&tenant)?, app.sessions.tenant(&tenant)?);
    let paths = &app.channel_paths;
    if member.is_some()
        && host.state().1 == app.host.state().1
        && !paths.is_empty()
        && !paths.iter().any(|path| path == request.uri().path())
    {
        return Err(Failure::denied(format!(
            "the tenant `{tenant}` has everyone's chats, so a member's token of it opens only {}; for anything else, give the member a token of another tenant",
            paths.join(", ")
        )));
    }
    if account.is_none() {
        host.state().0.fetch_account(host.state().1).await.map_err(toolcell::Error::from)?;
    }
    let mut tenancy =
        account.map_or_else(|| host.tenancy(), |account| host.tenancy_of(account).map(Some))?;
    if tenancy.is_none() && !host.state().1.is_local() {
        // The config or the issuer has named one that is new.
        Box::pin(host.enrol(Default::default())).await?;
        tenancy = host.tenancy()?;
    }
    if let Some(tenancy) = &tenancy {
        request = request.map(|body| while_tenant_lasts(body, host.clone(), tenancy.id()));
    }
    request
        .extensions_mut()
        .insert(Identity { tenant: Arc::clone(&tenant), member: member.clone() });
    let served = app.sandbox.clone().filter(|sandbox| host.check_owns(sandbox).is_ok());
    let authorization = request.headers().get(axum::http::header::AUTHORIZATION).cloned();
    request.extensions_mut().insert(Caller {
        served,
        authorization,
        host,
        sessions,
        tenant,
        member,
        tenancy,
        admitted: Instant::now(),
        quota,
    });
    let response = next.run(impatient(&app, request)).await;
    if response.body().size_hint().exact().is_some() {
        return Ok(response);
    }
    // A stream counts as a request until it ends.
    Ok(response.map(|body| {
        Body::new(body.map_frame(move |frame| {
            let _held = &place;
            frame
        }))
    }))
}
