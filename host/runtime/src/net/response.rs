//! A response on its way to a guest: bounded in size and time, and with secrets masked.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Response, header};
use http_body::Body;
use http_body_util::BodyExt;
use tokio::time::{Instant, timeout_at};
use toolcell_sandbox::Exceeded;
use url::Url;
use wasmtime_wasi_http::RequestOptions;

use super::{Mask, causes};
use crate::config::Limits;

const HTTP_TIMEOUT: &str = "limits.http_timeout";

/// A time, and the key that set it.
type Wait = (Duration, &'static str);

pub(super) struct Bounds {
    server: String,
    start: Instant,
    head: Wait,
    pause: Wait,
    whole: Wait,
    size: u64,
}

impl Bounds {
    /// A guest can shorten the waits. One that bounds the pauses in a body expects a long one,
    /// and that makes the request a download.
    pub(super) fn new(limits: &Limits, options: RequestOptions, url: &Url) -> Self {
        let usual = (limits.http_timeout.0, HTTP_TIMEOUT);
        let shorter = |own: Option<Duration>| {
            own.filter(|own| *own < usual.0).map_or(usual, |own| (own, "set by the plugin"))
        };
        let connect = options.connect_timeout.unwrap_or_default();
        let download = (limits.download_timeout.0, "limits.download_timeout");
        Self {
            server: url.origin().ascii_serialization(),
            start: Instant::now(),
            head: shorter(options.first_byte_timeout.map(|wait| wait.saturating_add(connect))),
            pause: shorter(options.between_bytes_timeout),
            whole: if options.between_bytes_timeout.is_some() { download } else { usual },
            size: limits.http_response.0,
        }
    }

    pub(super) async fn head<T>(
        &self,
        work: impl Future<Output = Result<T, String>>,
    ) -> Result<T, String> {
        self.within(self.start, self.head, work).await?
    }

    async fn within<T>(
        &self,
        since: Instant,
        wait: Wait,
        work: impl Future<Output = T>,
    ) -> Result<T, String> {
        let end = |since: Instant, wait: Wait| since + wait.0.min(Duration::from_hours(24 * 365));
        let (end, (limit, key), what) = match (end(since, wait), end(self.start, self.whole)) {
            (own, whole) if own <= whole => (own, wait, "the wait for"),
            (_, whole) => (whole, self.whole, "the time of the response from"),
        };
        let late = || Exceeded::time(format!("{what} {}", self.server), limit, key).to_string();
        // A body that is always ready would never be timed out.
        if Instant::now() >= end {
            return Err(late());
        }
        timeout_at(end, work).await.map_err(|_| late())
    }

    fn check_size(&self, size: u64) -> Result<(), String> {
        let what = format_args!("the response from {}", self.server);
        match size > self.size {
            true => {
                Err(Exceeded::bytes(what.to_string(), self.size, "limits.http_response")
                    .to_string())
            }
            false => Ok(()),
        }
    }
}

/// A response's body. Nothing is read from the server until the guest asks.
pub(crate) struct Incoming {
    /// None after its end.
    body: Option<reqwest::Body>,
    mask: Mask,
    bounds: Bounds,
    received: u64,
}

impl Incoming {
    pub(super) fn receive(
        response: reqwest::Response,
        mask: Mask,
        bounds: Bounds,
    ) -> Result<Response<Self>, String> {
        let (mut head, body) = Response::from(response).into_parts();
        bounds.check_size(body.size_hint().lower())?;
        if !mask.is_empty() {
            let coding = head.headers.get(header::CONTENT_ENCODING);
            if coding.is_some_and(|coding| coding != "identity") && !body.is_end_stream() {
                return Err(format!(
                    "{} compressed its response in a way that was not asked for, and that could hide a secret",
                    bounds.server
                ));
            }
            // A session is as good as the credentials that opened it.
            head.headers.remove(header::SET_COOKIE);
            for value in head.headers.values_mut() {
                *value = HeaderValue::from_bytes(&mask.bytes(value.as_bytes()))
                    .map_err(|error| error.to_string())?;
            }
        }
        Ok(Response::from_parts(head, Self { body: Some(body), mask, bounds, received: 0 }))
    }

    /// The next bytes, or none at the end. Trailers are dropped.
    pub(crate) async fn next(&mut self) -> Result<Option<Bytes>, String> {
        let Self { mask, bounds, received, .. } = self;
        while let Some(body) = &mut self.body {
            let bytes = match bounds.within(Instant::now(), bounds.pause, body.frame()).await? {
                Some(Ok(frame)) => {
                    let data = frame.into_data().unwrap_or_default();
                    *received += data.len() as u64;
                    bounds.check_size(*received)?;
                    mask.push(data)
                }
                Some(Err(error)) => {
                    let why = causes(&error.without_url());
                    return Err(format!("the response from {} broke off: {why}", bounds.server));
                }
                None => {
                    self.body = None;
                    mask.finish()
                }
            };
            if !bytes.is_empty() {
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }
}
