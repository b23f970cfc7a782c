//! A guest's HTTP request: where it may go, and what is added to it.

use std::{error::Error, io, net::IpAddr, sync::Arc};

use bytes::Bytes;
use http::{HeaderValue, Method, Request, Response, Uri, header};
use http_body_util::BodyExt;
use rustls::CertificateError;
use tokio::sync::SemaphorePermit;
use toolcell_sandbox::Exceeded;
use url::{Host, Url};
use wasmtime_wasi_http::{RequestOptions, WasiBody};

use super::{
    Connection, Egress, Failure, Mask, SCHEME,
    client::Route,
    error_chain,
    response::{Bounds, Incoming},
};
use crate::{
    names::suggestion,
    policy::{Destination, Permission, without_final_dot},
};

/// Sends one request. Following a redirect is up to the guest, so each hop comes through here.
pub(super) async fn send(
    egress: &Egress,
    request: Request<WasiBody>,
    options: RequestOptions,
) -> Result<Response<Incoming>, Failure> {
    let bounds = Bounds::new(&egress.limits, options, request.uri());
    let (head, body) = request.into_parts();
    let (body, _held) = bounds.head(collect(egress, body)).await?;
    let request = Request::from_parts(head, body);
    let Some(recorder) = &egress.recorder else { return exchange(egress, request, bounds).await };
    if egress.grant.is_replay {
        let (response, failure) = recorder.answer(&request)?;
        return Ok(Incoming::receive(response.into(), Mask::default(), bounds)?
            .map(|body| body.ending_in(failure)));
    }
    let recording = Arc::clone(recorder).record(&request);
    let response = exchange(egress, request, bounds)
        .await
        .inspect_err(|why| recording.failure(&why.to_string()))?;
    recording.head(response.status().as_u16(), response.headers());
    Ok(response.map(|body| body.recorded_by(recording)))
}

/// As [`send`], for a request of the host's own.
pub(super) async fn send_whole(
    egress: &Egress,
    request: Request<Bytes>,
) -> Result<Response<Incoming>, Failure> {
    let bounds = Bounds::new(&egress.limits, RequestOptions::default(), request.uri());
    exchange(egress, request, bounds).await
}

async fn exchange(
    egress: &Egress,
    request: Request<Bytes>,
    bounds: Bounds,
) -> Result<Response<Incoming>, Failure> {
    let (head, body) = request.into_parts();
    if [Method::CONNECT, Method::TRACE].contains(&head.method) {
        return Err(Failure::Invalid(format!("the method {} is not allowed", head.method)));
    }
    let (url, connection) = locate(egress, &head.uri)?;
    let exchange = async {
        let route = find_route(egress, &url, connection).await?;
        let mut request = reqwest::Request::new(head.method, url.clone());
        *request.headers_mut() = head.headers;
        if [Method::POST, Method::PUT, Method::PATCH].contains(request.method()) {
            request.headers_mut().insert(header::CONTENT_LENGTH, body.len().into());
        }
        *request.body_mut() = Some(body.into());
        // The host asks only for codings that it can decode, since it must mask secrets in the body.
        let coding = if bounds.is_download { "identity" } else { "gzip" };
        request.headers_mut().insert(header::ACCEPT_ENCODING, HeaderValue::from_static(coding));

        let of_server =
            egress.network.connections.iter().filter(|any| any.url.host() == url.host());
        let mut secrets: Vec<_> = of_server.flat_map(Connection::known_secrets).collect();
        if let Some(connection) = connection {
            let secret_context =
                egress.network.secret_context(egress.tenant.as_str(), egress.grant.member());
            connection.identify(request.headers_mut(), secret_context);
            let is_redirected = egress.redirects.lock().pop(&url).is_some();
            if !is_redirected {
                secrets.extend(connection.authorize(request.headers_mut(), secret_context).await?);
            }
        }
        if let Route::Proxy(proxy) = &route {
            let basic =
                proxy.basic_auth().and_then(|value| value.to_str().ok()?.strip_prefix("Basic "));
            secrets.extend(basic.map(String::from));
        }
        let trust = connection.and_then(|connection| connection.trust.as_ref());
        let client =
            egress.network.clients.get(&url, route, trust.unwrap_or(&egress.network.trust))?;
        egress.mark_side_effect().await?;
        let response = client.execute(request).await.map_err(|error| failed(&url, error))?;
        Ok((response, Mask::new(secrets)))
    };
    let (response, mask) = bounds.head(exchange).await?;
    let mut response = Incoming::receive(response, mask, bounds)?;
    note_redirect(egress, &url, &mut response);
    Ok(response)
}

fn visible_connections(egress: &Egress) -> impl Iterator<Item = &Connection> + Clone {
    egress.network.visible_to(egress.tenant_connections.as_deref().unwrap_or_default())
}

/// Returns the URL that a request is for, and the connection whose credentials it gets.
fn locate<'a>(egress: &'a Egress, uri: &Uri) -> Result<(Url, Option<&'a Connection>), Failure> {
    let connections = visible_connections(egress);
    let may_use = |connection: &Connection| egress.grant.check_quietly(connection.permission());
    if uri.scheme_str() == Some(SCHEME) {
        let name = uri.authority().map_or("", |authority| authority.as_str());
        let connection = connections.clone().find(|any| any.name == name).ok_or_else(|| {
            let usable = connections.filter(|any| may_use(any).is_ok());
            let nearest = suggestion(name, usable.map(|any| any.name.as_str()));
            Failure::Invalid(format!("there is no connection named `{name:.100}`{nearest}"))
        })?;
        egress.grant.check(connection.permission()).map_err(Failure::Denied)?;
        let rest = uri.path_and_query().map_or("", |rest| rest.as_str());
        let url = connection.join(if rest == "/" { "" } else { rest });
        let url = url.ok_or_else(|| {
            Failure::Denied(format!("{rest:.200} leads out of the connection `{name}`"))
        })?;
        return Ok((url, Some(connection)));
    }
    let url = Url::parse(&uri.to_string())
        .map_err(|error| Failure::Invalid(format!("the URL is malformed: {error}")))?;
    if !url.username().is_empty() || url.password().is_some() {
        let why = "a URL can't have a user or a password in it; send them in a header";
        return Err(Failure::Invalid(why.into()));
    }
    let usable = connections.filter(|any| any.contains(&url) && may_use(any).is_ok());
    let nearest = usable.max_by_key(|connection| connection.url.path().len());
    Ok((url, nearest))
}

/// Looks the server up once, and keeps the addresses that may be dialled.
async fn find_route(
    egress: &Egress,
    url: &Url,
    connection: Option<&Connection>,
) -> Result<Route, Failure> {
    let port = url.port_or_known_default();
    let (name, literal) = match url.host().map(|host| without_final_dot(host.to_owned())) {
        Some(Host::Domain(name)) => (Some(name), None),
        Some(Host::Ipv4(ip)) => (None, Some(ip.into())),
        Some(Host::Ipv6(ip)) => (None, Some(ip.to_canonical())),
        None => return Err(Failure::Invalid("the URL has no host".into())),
    };
    let name = name.as_deref();
    let proxy = egress.network.clients.proxy(url);
    let addresses: Vec<IpAddr> = match name {
        Some(name) => {
            if connection.is_none() {
                egress.check_name(name, port).map_err(Failure::Denied)?;
            }
            // Behind a proxy, it may be that only the proxy knows the name.
            let found = egress.network.resolve(name).await;
            if proxy.is_some() { found.unwrap_or_default() } else { found? }
        }
        None => literal.into_iter().collect(),
    };
    let mut admitted = Vec::new();
    let mut refusal = None;
    for ip in addresses {
        let to = Destination { name, ip: Some(ip), port };
        let checked = match connection {
            Some(connection) if connection.server.admits(to) => Ok(()),
            Some(Connection { name, .. }) => {
                Err(format!("the connection `{name}` leads to {ip}, and none may be link-local"))
            }
            None => egress.grant.check(Permission::Connect(to)),
        };
        match checked {
            Ok(()) => admitted.push(ip),
            Err(why) => refusal = refusal.or(Some(why)),
        }
    }
    match (proxy, refusal) {
        // A proxy may pick any of the addresses.
        (Some(_), Some(why)) => Err(Failure::Denied(why)),
        (Some(proxy), None) => Ok(Route::Proxy(proxy)),
        (None, Some(why)) if admitted.is_empty() => Err(Failure::Denied(why)),
        (None, _) => Ok(Route::Direct(admitted)),
    }
}

/// Reads the whole body, so that it can be sent with its length, which many servers insist on.
/// The permits count it against `limits.http_request` until they are dropped.
async fn collect(
    egress: &Egress,
    mut body: WasiBody,
) -> Result<(Bytes, Vec<SemaphorePermit<'_>>), Failure> {
    let mut bytes = Vec::new();
    let mut held = Vec::new();
    let mut kib = 0;
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| format!("the request's body broke off: {error}"))?;
        bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        let more = bytes.len().div_ceil(1024) - kib;
        if more > 0 {
            held.push(egress.uploads.try_acquire_many(more as u32).map_err(|_| {
                let limit = egress.limits.http_request.0;
                let exceeded = Exceeded::bytes("what it is sending", limit, "limits.http_request");
                Failure::Limit(exceeded.to_string())
            })?);
            kib += more;
        }
    }
    Ok((bytes.into(), held))
}

/// Makes a redirect's `Location` absolute, since a guest need not know a connection's URL. It also
/// remembers the target, so that the request which follows the redirect gets no credentials.
fn note_redirect(egress: &Egress, url: &Url, response: &mut Response<Incoming>) {
    if !response.status().is_redirection() {
        return;
    }
    let Some(location) = response.headers().get(header::LOCATION) else { return };
    let Ok(mut next) = url.join(&String::from_utf8_lossy(location.as_bytes())) else { return };
    next.set_fragment(None);
    if let Ok(absolute) = next.as_str().parse() {
        response.headers_mut().insert(header::LOCATION, absolute);
    }
    if visible_connections(egress).any(|connection| connection.contains(&next)) {
        egress.redirects.lock().put(next, ());
    }
}

/// Describes why a request got no response.
fn failed(url: &Url, error: reqwest::Error) -> String {
    let error = error.without_url();
    // The outer errors say only "error sending request" and "client error (Connect)".
    let mut cause: &(dyn Error + 'static) = error.source().unwrap_or(&error);
    if error.is_connect() {
        cause = cause.source().unwrap_or(cause);
    }
    let advice = match certificate_error(cause) {
        Some(CertificateError::UnknownIssuer) => {
            "; the operator can trust its authority with `ca_file`"
        }
        Some(CertificateError::Other(other))
            if matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)) =>
        {
            "; a server's certificate can't be an authority's, so make it with CA:FALSE"
        }
        _ => "",
    };
    let server = url.origin().ascii_serialization();
    format!("the request to {server} failed: {}{advice}", error_chain(cause))
}

/// Finds among the causes of `error` why a server's certificate was refused.
fn certificate_error<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a CertificateError> {
    if let Some(rustls::Error::InvalidCertificate(why)) = error.downcast_ref() {
        return Some(why);
    }
    // The `source` of an I/O error skips the error that it wraps.
    match error.downcast_ref().and_then(io::Error::get_ref) {
        Some(wrapped) => certificate_error(wrapped),
        None => certificate_error(error.source()?),
    }
}
