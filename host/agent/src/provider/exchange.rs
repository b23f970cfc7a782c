//! One attempt: a request, and its stream of events.

use std::{borrow::Cow, io, pin::pin};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use reqwest::{
    Client, Response,
    header::{CONTENT_TYPE, HeaderValue},
    redirect,
};
use sse_stream::SseStream;
use tokio::time::{Duration, Instant, timeout, timeout_at};
use toolcell::layers::causes;

use super::{Api, Assembly, Failure, Provider, Step};
use crate::{Answer, Request};

/// Far more than any model writes at once, with what surrounds each token.
const LARGEST_STREAM: usize = 128 << 20;
const LARGEST_ERROR: usize = 1 << 20;

/// How long a response's end is waited for after its last event, so that its connection is kept.
const LINGER: Duration = Duration::from_millis(50);

impl Provider {
    /// `has_emitted` is set once the user has seen a piece of the answer.
    pub(super) async fn exchange(
        &self,
        request: &Request,
        body: Vec<u8>,
        has_emitted: &mut bool,
    ) -> Result<Answer, Failure> {
        let mut post = self
            .client()?
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .body(body);
        if self.api == Api::Anthropic {
            post = post.header("anthropic-version", "2023-06-01");
        }
        if let Some((name, key)) = &self.credential {
            let scheme = if *name == "authorization" { "Bearer " } else { "" };
            let mut value = HeaderValue::try_from([scheme, key].concat())
                .map_err(|error| Failure::lasting(error.to_string()))?;
            value.set_sensitive(true);
            post = post.header(*name, value);
        }
        let response = timeout(request.stall_timeout, post.send())
            .await
            .map_err(|_| stalled(request))?
            .map_err(|error| {
                let server = self.url.origin().ascii_serialization();
                Failure::passing(format!(
                    "can't reach {server}: {}",
                    causes(&error.without_url()).rsplit(": ").next().unwrap_or_default()
                ))
            })?;
        let media_type = response
            .headers()
            .get(CONTENT_TYPE)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default();
        let is_whole =
            ["application/json", "text/html"].iter().any(|whole| media_type.starts_with(whole));
        match response.status().is_success() && !is_whole {
            true => self.stream(request, response, has_emitted).await,
            false => Err(self.refusal(request, response).await),
        }
    }

    async fn stream(
        &self,
        request: &Request,
        response: Response,
        has_emitted: &mut bool,
    ) -> Result<Answer, Failure> {
        let (mut size, last_chunk) = (0, Mutex::new(Bytes::new()));
        let chunks = response.bytes_stream().map(|chunk| {
            let chunk = chunk.map_err(|error| io::Error::other(causes(&error.without_url())))?;
            (size, *last_chunk.lock()) = (size + chunk.len(), chunk.clone());
            if size > LARGEST_STREAM {
                Err(io::Error::other("it is over 128 MiB"))
            } else {
                Ok(chunk)
            }
        });
        // The last event counts even if no empty line follows it.
        let chunks = chunks.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
        let (mut events, mut assembly) =
            (pin!(SseStream::from_bytes_stream(chunks)), Assembly::new(self.api));
        let later = || Instant::now() + request.stall_timeout.min(Duration::from_hours(24 * 365));
        let mut deadline = later();
        loop {
            let data = match timeout_at(deadline, events.next()).await {
                Ok(Some(Ok(event))) => event.data.unwrap_or_default(),
                Ok(None) => break,
                // All that can be missing is the count of tokens.
                _ if assembly.has_stopped() => break,
                Ok(Some(Err(sse_stream::Error::Body(error)))) => {
                    return Err(Failure::passing(format!("its response broke off: {error}")));
                }
                Ok(Some(Err(_))) => {
                    let chunk = self
                        .record(request, &String::from_utf8_lossy(&last_chunk.lock()))
                        .into_owned();
                    return Err(Failure::passing(format!(
                        "its response is not a stream of events: {:.500}",
                        chunk.trim()
                    )));
                }
                Err(_) => return Err(stalled(request)),
            };
            if data.trim().is_empty() {
                continue;
            }
            self.record(request, &data);
            match assembly
                .push(&data)
                .map_err(|failure| Failure { why: self.masked(&failure.why).into(), ..failure })?
            {
                Step::Nothing => {}
                Step::More(text) => {
                    *has_emitted |= request.is_streamed && !text.is_empty();
                    request.stream(&text);
                    deadline = later();
                }
                Step::End => {
                    drop(timeout(LINGER, events.next()).await);
                    break;
                }
            }
        }
        assembly.finish()
    }

    async fn refusal(&self, request: &Request, mut response: Response) -> Failure {
        let mut body = Vec::new();
        let read = async {
            while let Some(chunk) =
                response.chunk().await.ok().flatten().filter(|_| body.len() < LARGEST_ERROR)
            {
                body.extend_from_slice(&chunk);
            }
        };
        _ = timeout(request.stall_timeout, read).await;
        let (status, body) = (response.status(), String::from_utf8_lossy(&body));
        let body = self.record(request, &body);
        let base_url = self.api.variable("BASE_URL");
        if status.is_success() {
            let told = serde_json::from_str(&body).ok().and_then(|body| Failure::in_event(&body));
            return told.unwrap_or_else(|| {
                Failure::lasting(format!(
                    "it did not answer with a stream; check {base_url}: {:.200}",
                    body.trim()
                ))
            });
        }
        let failure = Failure::of_response(status, response.headers(), &body);
        let advice = match status.as_u16() {
            401 => format!("; check {}", self.api.variable("API_KEY")),
            300..=399 | 404 | 405 => format!(
                "; check the model's name, and {base_url}, which has led to {}",
                self.url.path()
            ),
            _ => String::new(),
        };
        Failure { why: failure.why + &advice, ..failure }
    }

    /// Returns what it has recorded, or would have.
    fn record<'a>(&self, request: &Request, data: &'a str) -> Cow<'a, str> {
        let data = self.masked(data);
        if !data.trim().is_empty() {
            request.tap.track.event(self.api, &self.model, &data);
        }
        data
    }

    /// Servers quote a key that they refuse. A very short one is a placeholder, and a common word.
    fn masked<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match &self.credential {
            Some((_, key)) if key.len() >= 8 && text.contains(key) => {
                text.replace(key, "[secret]").into()
            }
            _ => text.into(),
        }
    }

    fn client(&self) -> Result<&Client, Failure> {
        let build = || {
            // A redirect would take the key to another server.
            // Over HTTP/2, all sessions would queue for the streams of one connection.
            let mut builder = Client::builder()
                .http1_only()
                .redirect(redirect::Policy::none())
                .user_agent(concat!("toolcell/", env!("CARGO_PKG_VERSION")));
            let host = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
            if host == "localhost"
                || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
            {
                builder = builder.no_proxy();
            }
            if self.url.scheme() == "http" {
                builder = builder.tls_certs_only([]);
            }
            builder.connect_timeout(Duration::from_secs(30)).build().map_err(|error| causes(&error))
        };
        self.client.get_or_init(build).as_ref().map_err(|why| Failure::lasting(why.clone()))
    }
}

fn stalled(request: &Request) -> Failure {
    let limit = humantime::format_duration(request.stall_timeout);
    Failure::passing(format!("it sent nothing for {limit} (`stall_timeout` under [sessions])"))
}
