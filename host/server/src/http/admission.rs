//! Turns a request's token into its [`Caller`], and counts the request against the tenant's quota.

use std::{
    sync::Arc,
    task::{Poll, ready},
    time::{Duration, Instant},
};

use axum::{
    body::{Body, HttpBody},
    extract::{MatchedPath, Request, State},
    http::header,
    middleware::Next,
    response::Response,
};
use futures_util::{StreamExt, stream};
use http_body_util::BodyExt;
use toolcell::Host;
use tower_http::timeout::TimeoutBody;
use tracing::Span;

use super::{app::App, caller::Caller};
use crate::{
    auth::{Bearer, Identity},
    error::{HttpError, Result},
    quota::QuotaPermit,
};

/// A tenant can't be removed and added again within this time, so a body that arrives sooner needs no
/// second look at its tenant.
const TENANT_RECHECK_INTERVAL: Duration = Duration::from_micros(500);

/// Lets the admin token in. The operator's own tenant may see the metrics too.
pub(super) async fn admit_admin(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Result<Response> {
    if let Bearer::Caller(identity, _) = app.authenticator.authenticate(request.headers()).await? {
        let identity = identity.acting_for(request.headers())?;
        let is_operator = identity.tenant() == app.host.tenant_name() && identity.user().is_none();
        if !is_operator || request.uri().path() != "/metrics" {
            record_identity(&identity);
            return Err(HttpError::denied(
                "this needs the token that the server has in TOOLCELL_ADMIN_TOKEN",
            ));
        }
    }
    Ok(next.run(with_body_timeout(&app, request)).await)
}

/// Lets the token of a tenant or of a user in.
pub(super) async fn admit(
    State(app): State<Arc<App>>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let Bearer::Caller(identity, admitted) =
        app.authenticator.authenticate(request.headers()).await?
    else {
        return Err(HttpError::denied(
            "the admin token is only for /v1/tenants and /metrics; make a tenant's there",
        ));
    };
    let identity = identity.acting_for(request.headers())?;
    record_identity(&identity);
    let quota = app.quotas.of(&identity.tenant);
    let permit = quota.try_request()?;
    check_reservation(&app, &identity, &request)?;
    let tenant_host = match admitted {
        Some(host) => host,
        // A tenant that the config or the issuer names is added at its first request.
        None => app.host.tenants().get(identity.tenant())?.ensure().await?,
    };
    if let Some(id) = tenant_host.tenant_id()? {
        let host = app.host.tenant(identity.tenant())?;
        request = request.map(|body| abort_if_tenant_is_removed(body, host, id));
    }
    let authorization = request.headers().get(header::AUTHORIZATION).cloned();
    let caller = Caller::new(&app, tenant_host, identity.clone(), quota, authorization)?;
    request.extensions_mut().insert(identity);
    request.extensions_mut().insert(Arc::new(caller));
    let response = next.run(with_body_timeout(&app, request)).await;
    Ok(hold_while_streaming(response, permit))
}

/// Records all fields at once, since the log's formatter reads the span's fields anew each time.
fn record_identity(identity: &Identity) {
    tracing::record_all!(
        Span::current(),
        tenant = identity.tenant(),
        user = identity.user(),
        member = identity.member().map(|member| member.name()),
    );
}

fn check_reservation(app: &App, identity: &Identity, request: &Request) -> Result<()> {
    let Some(reservation) = &app.reservation else { return Ok(()) };
    if identity.user().is_none() || identity.tenant() != app.host.tenant_name() {
        return Ok(());
    }
    let route = request.extensions().get::<MatchedPath>().map(MatchedPath::as_str);
    if reservation.paths.iter().any(|path| Some(path.as_str()) == route) {
        return Ok(());
    }
    Err(HttpError::denied(format!(
        "the tenant `{}` {}, so a user's or a member's token of it opens only {}; for anything else, give them a token of another tenant",
        identity.tenant(),
        reservation.reason,
        reservation.paths.join(", ")
    )))
}

fn with_body_timeout(app: &App, request: Request) -> Request {
    request.map(|body| Body::new(TimeoutBody::new(app.settings.client_timeout.0, body)))
}

/// Breaks a slow body off if its tenant is removed meanwhile. The request would otherwise act for the
/// next tenant of that name.
fn abort_if_tenant_is_removed(body: Body, host: Host, tenant_id: i64) -> Body {
    let mut chunks = body.into_data_stream();
    let mut checked_at = Instant::now();
    Body::from_stream(stream::poll_fn(move |context| {
        let next = ready!(chunks.poll_next_unpin(context));
        if checked_at.elapsed() > TENANT_RECHECK_INTERVAL {
            checked_at = Instant::now();
            if !host.tenant_id().is_ok_and(|current| current == Some(tenant_id)) {
                return Poll::Ready(Some(Err(axum::Error::new("the tenant has been removed"))));
            }
        }
        Poll::Ready(next)
    }))
}

/// A response that is a stream counts as a request until it ends.
fn hold_while_streaming(response: Response, permit: QuotaPermit) -> Response {
    if response.body().size_hint().exact().is_some() {
        return response;
    }
    response.map(|body| {
        Body::new(body.map_frame(move |frame| {
            let _held = &permit;
            frame
        }))
    })
}
