//! A guest's HTTP request: where it may go, and what is added to it.

use std::{net::IpAddr, sync::Arc};

use bytes::Bytes;
use http::{HeaderValue, Method, Request, Response, Uri, header};
use http_body_util::BodyExt;
use tokio::sync::SemaphorePermit;
use toolcell_sandbox::Exceeded;
use url::{Host, Url};
use wasmtime_wasi_http::{RequestOptions, WasiBody};

use super::{
    Connection, Egress, Failure, Mask, SCHEME, causes,
    client::Route,
    egress::REMEMBERED,
    response::{Bounds, Incoming},
};
use crate::{
    names::suggestion,
    policy::{Destination, Permission, tidy},
};

impl Egress {
    /// Sends one request. Following a redirect is up to the guest, so each hop comes through here.
    pub(crate) async fn send(
        &self,
        request: Request<WasiBody>,
        options: RequestOptions,
    ) -> Result<Response<Incoming>, Failure> {
        let bounds = Bounds::new(&self.limits, options, request.uri());
        let (head, body) = request.into_parts();
        let (body, _held) = bounds.head(self.collect(body)).await?;
        let request = Request::from_parts(head, body);
        let Some(recorder) = &self.recorder else { return self.exchange(request, bounds).await };
        if self.grant.is_replay {
            let (response, failure) = recorder.answer(&request)?;
            return Ok(Incoming::receive(response.into(), Mask::default(), bounds)?
                .map(|body| body.ending_in(failure)));
        }
        let exchange = Arc::clone(recorder).record(&request);
        let response = self
            .exchange(request, bounds)
            .await
            .inspect_err(|why| exchange.failure(&why.to_string()))?;
        exchange.head(response.status().as_u16(), response.headers());
        Ok(response.map(|body| body.recorded_by(exchange)))
    }

    /// As [`Self::send`], for a request of the host's own.
    pub(crate) async fn send_whole(
        &self,
        request: Request<Bytes>,
    ) -> Result<Response<Incoming>, Failure> {
        let bounds = Bounds::new(&self.limits, RequestOptions::default(), request.uri());
        self.exchange(request, bounds).await
    }

    async fn exchange(
        &self,
        request: Request<Bytes>,
        bounds: Bounds,
    ) -> Result<Response<Incoming>, Failure> {
        let (head, body) = request.into_parts();
        if [Method::CONNECT, Method::TRACE].contains(&head.method) {
            return Err(Failure::Invalid(format!("the method {} is not allowed", head.method)));
        }
        let (url, connection) = self.locate(&head.uri)?;
        let exchange = async {
            let route = self.route(&url, connection).await?;
            let mut request = reqwest::Request::new(head.method, url.clone());
            *request.headers_mut() = head.headers;
            if [Method::POST, Method::PUT, Method::PATCH].contains(request.method()) {
                request.headers_mut().insert(header::CONTENT_LENGTH, body.len().into());
            }
            *request.body_mut() = Some(body.into());
            // Only what the host can decode, since a compressed secret can't be masked.
            let coding = if bounds.is_download { "identity" } else { "gzip" };
            request.headers_mut().insert(header::ACCEPT_ENCODING, HeaderValue::from_static(coding));

            let of_server =
                self.network.connections.iter().filter(|any| any.url.host() == url.host());
            let mut secrets = Vec::from_iter(of_server.flat_map(Connection::known_secrets));
            if let Some(connection) = connection {
                let secret_context =
                    self.network.secret_context(self.tenant.as_str(), self.grant.member());
                connection.identify(request.headers_mut(), secret_context);
                let is_redirected = self.hops.lock().remove(&url);
                if !is_redirected {
                    secrets
                        .extend(connection.authorize(request.headers_mut(), secret_context).await?);
                }
            }
            if let Route::Proxy(proxy) = &route {
                let basic = proxy
                    .basic_auth()
                    .and_then(|value| value.to_str().ok()?.strip_prefix("Basic "));
                secrets.extend(basic.map(String::from));
            }
            let trust = connection.and_then(|connection| connection.trust.as_ref());
            let client =
                self.network.clients.get(&url, route, trust.unwrap_or(&self.network.trust))?;
            self.mark_side_effect().await?;
            let response = client.execute(request).await.map_err(|error| failed(&url, error))?;
            Ok((response, Mask::new(secrets)))
        };
        let (response, mask) = bounds.head(exchange).await?;
        let mut response = Incoming::receive(response, mask, bounds)?;
        self.note_redirect(&url, &mut response);
        Ok(response)
    }

    fn connections(&self) -> impl Iterator<Item = &Connection> + Clone {
        self.network.visible_to(self.tenant_connections.as_deref().unwrap_or_default())
    }

    /// The URL that a request means, and the connection whose credentials it may have.
    fn locate(&self, uri: &Uri) -> Result<(Url, Option<&Connection>), Failure> {
        let connections = self.connections();
        let may_use = |connection: &Connection| self.grant.check_quietly(connection.permission());
        if uri.scheme_str() == Some(SCHEME) {
            let name = uri.authority().map_or("", |authority| authority.as_str());
            let connection = connections.clone().find(|any| any.name == name).ok_or_else(|| {
                let usable = connections.filter(|any| may_use(any).is_ok());
                let nearest = suggestion(name, usable.map(|any| any.name.as_str()));
                Failure::Invalid(format!("there is no connection named `{name:.100}`{nearest}"))
            })?;
            self.grant.check(connection.permission()).map_err(Failure::Denied)?;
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
    async fn route(&self, url: &Url, connection: Option<&Connection>) -> Result<Route, Failure> {
        let port = url.port_or_known_default();
        let (name, literal) = match url.host().map(|host| tidy(host.to_owned())) {
            Some(Host::Domain(name)) => (Some(name), None),
            Some(Host::Ipv4(ip)) => (None, Some(ip.into())),
            Some(Host::Ipv6(ip)) => (None, Some(ip.to_canonical())),
            None => return Err(Failure::Invalid("the URL has no host".into())),
        };
        let (name, proxy) = (name.as_deref(), self.network.clients.proxy(url));
        let addresses: Vec<IpAddr> = match name {
            Some(name) => {
                if connection.is_none() {
                    self.check_name(name, port).map_err(Failure::Denied)?;
                }
                // Behind a proxy, it may be that only the proxy knows the name.
                let found = self.network.resolve(name).await;
                found.or_else(|why| proxy.as_ref().map(|_| Vec::new()).ok_or(why))?
            }
            None => literal.into_iter().collect(),
        };
        let (mut admitted, mut refusal) = (Vec::new(), None);
        for ip in addresses {
            let to = Destination { name, ip: Some(ip), port };
            let checked = match connection {
                Some(connection) if connection.server.admits(to) => Ok(()),
                Some(Connection { name, .. }) => Err(format!(
                    "the connection `{name}` leads to {ip}, and none may be link-local"
                )),
                None => self.grant.check(Permission::Connect(to)),
            };
            match checked {
                Ok(()) => admitted.push(ip),
                Err(why) => drop(refusal.get_or_insert(why)),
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

    /// The whole body, so that it goes out with its length, which many servers insist on.
    async fn collect(
        &self,
        mut body: WasiBody,
    ) -> Result<(Bytes, Vec<SemaphorePermit<'_>>), Failure> {
        let (mut bytes, mut held, mut kib) = (Vec::new(), Vec::new(), 0);
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| format!("the request's body broke off: {error}"))?;
            bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
            let more = bytes.len().div_ceil(1024) - kib;
            if more > 0 {
                held.push(self.uploads.try_acquire_many(more as u32).map_err(|_| {
                    let limit = self.limits.http_request.0;
                    let exceeded =
                        Exceeded::bytes("what it is sending", limit, "limits.http_request");
                    Failure::Limit(exceeded.to_string())
                })?);
                kib += more;
            }
        }
        Ok((bytes.into(), held))
    }

    /// Makes a `Location` absolute, since a guest need not know a connection's URL, and marks a
    /// redirect's as one that gets no credentials.
    fn note_redirect(&self, url: &Url, response: &mut Response<Incoming>) {
        let location = response.headers().get(header::LOCATION);
        let joined = location.and_then(|to| url.join(&String::from_utf8_lossy(to.as_bytes())).ok());
        let Some(mut next) = joined.filter(|_| response.status().is_redirection()) else { return };
        next.set_fragment(None);
        if let Ok(absolute) = next.as_str().parse() {
            response.headers_mut().insert(header::LOCATION, absolute);
        }
        let mut hops = self.hops.lock();
        if hops.len() >= REMEMBERED {
            hops.clear();
        }
        if self.connections().any(|connection| connection.contains(&next)) {
            hops.insert(next);
        }
    }
}

fn failed(url: &Url, error: reqwest::Error) -> String {
    let (server, error) = (url.origin().ascii_serialization(), error.without_url());
    let why = causes(std::error::Error::source(&error).unwrap_or(&error));
    let advice = match () {
        _ if why.contains("UnknownIssuer") => {
            "; the operator can trust its authority with `ca_file`"
        }
        _ if why.contains("CaUsedAsEndEntity") => {
            "; a server's certificate can't be an authority's, so make it with CA:FALSE"
        }
        _ => "",
    };
    format!(
        "the request to {server} failed: {}{advice}",
        why.trim_start_matches("client error (Connect): ")
    )
}
