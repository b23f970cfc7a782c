//! A response on its way to a guest: bounded in size and time, and with secrets masked.

use std::{io::Write, time::Duration};

use bytes::Bytes;
use flate2::write::MultiGzDecoder;
use http::{HeaderValue, Response, Uri, header};
use http_body::Body;
use http_body_util::BodyExt;
use tokio::time::{Instant, timeout_at};
use toolcell_sandbox::Exceeded;
use wasmtime_wasi_http::RequestOptions;

use super::{ExchangeRecorder, Failure, Mask, error_chain};
use crate::policy::Limits;

const HTTP_TIMEOUT: &str = "limits.http_timeout";

/// A time, and the key that set it.
type Wait = (Duration, &'static str);

/// The limits on one exchange: the wait for the head, each pause in the body, the whole time, and the
/// size of the body.
pub(super) struct Bounds {
    server: String,
    start: Instant,
    head: Wait,
    pause: Wait,
    whole: Wait,
    size: u64,
    pub(super) is_download: bool,
}

impl Bounds {
    /// A guest can shorten the waits. A guest that sets a limit on pauses expects a long body, so its
    /// request counts as a download.
    pub(super) fn new(limits: &Limits, options: RequestOptions, uri: &Uri) -> Self {
        let usual = (limits.http_timeout.0, HTTP_TIMEOUT);
        let shorter = |own: Option<Duration>| {
            own.filter(|own| *own < usual.0).map_or(usual, |own| (own, "set by the plugin"))
        };
        let connect = options.connect_timeout.unwrap_or_default();
        let download = (limits.download_timeout.0, "limits.download_timeout");
        Self {
            server: format!(
                "{}://{}",
                uri.scheme_str().unwrap_or_default(),
                uri.authority().map_or("", |all| all.as_str())
            ),
            start: Instant::now(),
            head: shorter(options.first_byte_timeout.map(|wait| wait.saturating_add(connect))),
            pause: shorter(options.between_bytes_timeout),
            whole: if options.between_bytes_timeout.is_some() { download } else { usual },
            size: limits.http_response.0,
            is_download: options.between_bytes_timeout.is_some(),
        }
    }

    pub(super) async fn head<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        self.within(self.start, self.head, work).await?
    }

    async fn within<T>(
        &self,
        since: Instant,
        wait: Wait,
        work: impl Future<Output = T>,
    ) -> Result<T, Failure> {
        let end = |since: Instant, wait: Wait| since + wait.0.min(Duration::from_hours(24 * 365));
        let (end, (limit, key), what) = match (end(since, wait), end(self.start, self.whole)) {
            (own, whole) if own <= whole => (own, wait, "the wait for"),
            (_, whole) => (whole, self.whole, "the time of the response from"),
        };
        let late = || {
            Failure::TimedOut(
                Exceeded::time(format!("{what} {}", self.server), limit, key).to_string(),
            )
        };
        // A body that is always ready would never be timed out.
        if Instant::now() >= end {
            return Err(late());
        }
        timeout_at(end, work).await.map_err(|_| late())
    }

    fn check_size(&self, size: u64) -> Result<(), Failure> {
        if size > self.size {
            let what = format!("the response from {}", self.server);
            let exceeded = Exceeded::bytes(what, self.size, "limits.http_response");
            return Err(Failure::Limit(exceeded.to_string()));
        }
        Ok(())
    }
}

/// A response's body. Nothing is read from the server until the guest asks.
pub(crate) struct Incoming {
    /// `None` once the body has ended.
    body: Option<reqwest::Body>,
    /// The decoder of a gzipped body, with the received bytes that it has not been fed yet.
    gunzip: Option<(Box<MultiGzDecoder<Vec<u8>>>, Bytes)>,
    mask: Mask,
    bounds: Bounds,
    received: u64,
    recorder: Option<Box<dyn ExchangeRecorder>>,
    /// In a replay, the error that follows the recorded bytes.
    failure: Option<String>,
}

impl Incoming {
    pub(super) fn receive(
        response: reqwest::Response,
        mask: Mask,
        bounds: Bounds,
    ) -> Result<Response<Self>, Failure> {
        let (mut head, body) = Response::from(response).into_parts();
        bounds.check_size(body.size_hint().lower())?;
        let coding = head.headers.get(header::CONTENT_ENCODING);
        let coding = if body.is_end_stream() { None } else { coding };
        // A download is not decompressed unless it must be masked, since servers also give this label
        // to a `.gz` file.
        let is_wanted = !mask.is_empty() || !bounds.is_download;
        let gunzip = match coding.map(|coding| coding.as_bytes().to_ascii_lowercase()).as_deref() {
            Some(b"gzip" | b"x-gzip") if is_wanted => {
                head.headers.remove(header::CONTENT_ENCODING);
                head.headers.remove(header::CONTENT_LENGTH);
                Some((Box::new(MultiGzDecoder::new(Vec::new())), Bytes::new()))
            }
            Some(other) if other != b"identity" && !mask.is_empty() => {
                return Err(format!(
                    "{} compressed its response in a way that was not asked for, and that could hide a secret",
                    bounds.server
                ).into());
            }
            _ => None,
        };
        if !mask.is_empty() {
            // A session cookie would give the guest the same access as the credentials.
            head.headers.remove(header::SET_COOKIE);
            for value in head.headers.values_mut() {
                *value = HeaderValue::from_bytes(&mask.bytes(value.as_bytes()))
                    .map_err(|error| error.to_string())?;
            }
        }
        Ok(Response::from_parts(
            head,
            Self {
                body: Some(body),
                gunzip,
                mask,
                bounds,
                received: 0,
                recorder: None,
                failure: None,
            },
        ))
    }

    pub(super) fn recorded_by(self, recorder: Box<dyn ExchangeRecorder>) -> Self {
        Self { recorder: Some(recorder), ..self }
    }

    pub(super) fn ending_in(self, failure: Option<String>) -> Self {
        Self { failure, ..self }
    }

    /// The next bytes, or none at the end. Trailers are dropped.
    pub(crate) async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        let next = self.masked().await;
        match (&next, &self.recorder) {
            (Ok(None), _) if let Some(why) = self.failure.take() => return Err(why.into()),
            (Ok(Some(bytes)), Some(recorder)) => recorder.body(bytes),
            (Err(why), Some(recorder)) => recorder.failure(&why.to_string()),
            _ => {}
        }
        next
    }

    async fn masked(&mut self) -> Result<Option<Bytes>, Failure> {
        while self.body.is_some() {
            let decoded = self.decoded().await?;
            self.received += decoded.len() as u64;
            self.bounds.check_size(self.received)?;
            let mut bytes = self.mask.push(decoded);
            if self.body.is_none() {
                bytes = [bytes, self.mask.finish()].concat().into();
            }
            if !bytes.is_empty() {
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }

    async fn decoded(&mut self) -> Result<Bytes, Failure> {
        /// How many bytes are decompressed at once. This many can inflate to a megabyte.
        const STEP: usize = 1 << 10;
        let broken =
            |why: String| format!("the response from {} broke off: {why}", self.bounds.server);
        let mut data =
            self.gunzip.as_mut().map(|(_, pending)| std::mem::take(pending)).unwrap_or_default();
        if data.is_empty()
            && let Some(body) = &mut self.body
        {
            match self.bounds.within(Instant::now(), self.bounds.pause, body.frame()).await? {
                Some(frame) => {
                    data = frame
                        .map_err(|error| broken(error_chain(&error.without_url())))?
                        .into_data()
                        .unwrap_or_default()
                }
                None => self.body = None,
            }
        }
        let Some((decoder, pending)) = &mut self.gunzip else { return Ok(data) };
        *pending = data.split_off(data.len().min(STEP));
        let fed = decoder.write_all(&data).and_then(|()| {
            if self.body.is_none() { decoder.try_finish() } else { decoder.flush() }
        });
        fed.map_err(|error| broken(format!("its gzip is damaged: {error}")))?;
        Ok(std::mem::take(decoder.get_mut()).into())
    }
}
