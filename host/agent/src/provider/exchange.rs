//! One attempt over HTTP: a request, and its stream of events.

use std::{borrow::Cow, io, pin::pin, time::Duration};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use reqwest::{Response, header::CONTENT_TYPE};
use sse_stream::SseStream;
use tokio::time::{Instant, timeout, timeout_at};
use toolcell::net::error_chain;

use super::{Api, Decoded, Endpoint, Headers, ResponseFailure, StreamDecoder, anthropic};
use crate::{Answer, Request};

/// Far more than any model writes at once, with what surrounds each token.
const MAX_STREAM: usize = 128 << 20;
const MAX_ERROR: usize = 1 << 20;

/// A model that thinks may send only keep-alives, for this many times `stall_timeout`.
const STALL_TIMEOUTS_OF_THINKING: u32 = 12;

/// How long a response's end is waited for after its last event, so that its connection is kept.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(50);

pub(super) struct Exchange<'a> {
    endpoint: &'a Endpoint,
    model: &'a str,
    headers: &'a Headers,
    request: &'a Request,
    /// Whether the listener has been shown a piece of the answer.
    pub(super) has_streamed: bool,
    /// Whether the events say that they are Ollama's.
    pub(super) is_ollama: bool,
}

impl<'a> Exchange<'a> {
    pub(super) fn new(
        endpoint: &'a Endpoint,
        model: &'a str,
        headers: &'a Headers,
        request: &'a Request,
    ) -> Self {
        Self { endpoint, model, headers, request, has_streamed: false, is_ollama: false }
    }

    pub(super) async fn run(&mut self, body: Vec<u8>) -> Result<Answer, ResponseFailure> {
        let response = self.send(body).await?;
        let media_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let is_document = ["application/json", "text/html"]
            .iter()
            .any(|document| media_type.is_some_and(|media_type| media_type.starts_with(document)));
        if !response.status().is_success() || is_document {
            return Err(self.read_error(response).await);
        }
        let mut decoder = StreamDecoder::new(self.endpoint.api);
        let read = self.read_events(response, &mut decoder).await;
        self.is_ollama = decoder.is_ollama();
        let usage = decoder.usage();
        read.and_then(|()| decoder.finish()).map_err(|failure| {
            self.request.count_discarded(usage);
            ResponseFailure { why: self.headers.mask(&failure.why).into(), ..failure }
        })
    }

    async fn send(&self, body: Vec<u8>) -> Result<Response, ResponseFailure> {
        let url = self.endpoint.url(self.endpoint.api.path());
        let server = url.origin();
        let mut post = self.endpoint.client()?.post(url).header(CONTENT_TYPE, "application/json");
        if self.endpoint.api == Api::Anthropic {
            post = post.header(anthropic::VERSION_HEADER, anthropic::version_for(self.request));
        }
        let post = post.headers(self.headers.map.clone()).body(body);
        let sent = timeout(self.request.stall_timeout, post.send()).await;
        sent.map_err(|_| self.stalled())?.map_err(|error| {
            let cause = root_cause(&error.without_url());
            ResponseFailure::retryable(format!(
                "can't reach {}: {cause}",
                server.ascii_serialization()
            ))
        })
    }

    async fn read_events(
        &mut self,
        response: Response,
        decoder: &mut StreamDecoder,
    ) -> Result<(), ResponseFailure> {
        let stall_timeout = self.request.stall_timeout.min(Duration::from_hours(24 * 365));
        let longest_thinking = stall_timeout * STALL_TIMEOUTS_OF_THINKING;
        let last_chunk = Mutex::new(Bytes::new());
        let chunks = chunks(response, stall_timeout).inspect(|chunk| {
            if let Ok(chunk) = chunk {
                *last_chunk.lock() = chunk.clone();
            }
        });
        // The last event counts even if no empty line follows it.
        let chunks = chunks.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
        let mut events = pin!(SseStream::from_bytes_stream(chunks));
        let mut deadline = Instant::now() + longest_thinking;
        loop {
            let data = match timeout_at(deadline, events.next()).await {
                Ok(Some(Ok(event))) => event.data.unwrap_or_default(),
                Ok(None) => return Ok(()),
                // All that can be missing is the count of tokens.
                _ if decoder.has_stopped() => return Ok(()),
                Ok(Some(Err(sse_stream::Error::Body(error)))) => {
                    return Err(match error.downcast_ref().map(io::Error::kind) {
                        Some(io::ErrorKind::TimedOut) => self.stalled(),
                        _ => ResponseFailure::retryable(format!("its response broke off: {error}")),
                    });
                }
                Ok(Some(Err(_))) => {
                    let chunk = String::from_utf8_lossy(&last_chunk.lock()).into_owned();
                    return Err(ResponseFailure::retryable(format!(
                        "its response is not a stream of events: {:.500}",
                        self.record(&chunk).trim()
                    )));
                }
                Err(_) => {
                    return Err(ResponseFailure::fatal(format!(
                        "it sent only keep-alives for {} ({STALL_TIMEOUTS_OF_THINKING} times `stall_timeout` under [sessions])",
                        humantime::format_duration(longest_thinking)
                    )));
                }
            };
            if data.trim().is_empty() {
                continue;
            }
            self.record(&data);
            match decoder.push(&data)? {
                Decoded::Nothing => {}
                Decoded::More(text) => {
                    self.has_streamed |= self.request.is_streamed && !text.is_empty();
                    self.request.stream(&text);
                    deadline = Instant::now() + longest_thinking;
                }
                Decoded::End => {
                    // Whatever comes, the answer is whole.
                    let _ = timeout(DRAIN_TIMEOUT, events.next()).await;
                    return Ok(());
                }
            }
        }
    }

    async fn read_error(&self, mut response: Response) -> ResponseFailure {
        let mut body = Vec::new();
        let read = async {
            while body.len() < MAX_ERROR
                && let Ok(Some(chunk)) = response.chunk().await
            {
                body.extend_from_slice(&chunk);
            }
        };
        // The status says enough if the body never ends.
        let _ = timeout(self.request.stall_timeout, read).await;
        let body = String::from_utf8_lossy(&body);
        let body = self.record(&body);
        let Endpoint { url_setting, key_setting, .. } = self.endpoint;
        let status = response.status();
        if status.is_success() {
            let report =
                serde_json::from_str(&body).ok().and_then(|body| ResponseFailure::in_event(&body));
            return report.unwrap_or_else(|| {
                ResponseFailure::fatal(format!(
                    "it did not answer with a stream; check {url_setting}: {:.200}",
                    body.trim()
                ))
            });
        }
        let failure = ResponseFailure::of_response(status, response.headers(), &body);
        let advice = match status.as_u16() {
            401 => format!("; check {key_setting}"),
            300..=399 | 404 | 405 => format!(
                "; check the model's name, and {url_setting}, which has led to {}",
                response.url().path()
            ),
            _ => String::new(),
        };
        ResponseFailure { why: failure.why + &advice, ..failure }
    }

    /// Masks the secrets in `data`, writes it to the wire log, and returns the masked text.
    fn record<'d>(&self, data: &'d str) -> Cow<'d, str> {
        let data = self.headers.mask(data);
        if !data.trim().is_empty() {
            self.request.events.wire.event(self.endpoint.api.name(), self.model, &data);
        }
        data
    }

    fn stalled(&self) -> ResponseFailure {
        let limit = humantime::format_duration(self.request.stall_timeout);
        ResponseFailure::retryable(format!(
            "it sent nothing for {limit} (`stall_timeout` under [sessions])"
        ))
    }
}

/// Describes the innermost cause of an error. The outer ones only say that a request has failed.
fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// Streams a response's body. Any byte shows that the server is alive, also one of a ping or a comment.
fn chunks(response: Response, stall_timeout: Duration) -> impl Stream<Item = io::Result<Bytes>> {
    stream::try_unfold((response, 0), move |(mut response, size)| async move {
        let chunk = timeout(stall_timeout, response.chunk()).await?;
        match chunk.map_err(|error| io::Error::other(error_chain(&error.without_url())))? {
            Some(chunk) if size + chunk.len() > MAX_STREAM => {
                Err(io::Error::other("it is over 128 MiB"))
            }
            Some(chunk) => {
                let size = size + chunk.len();
                Ok(Some((chunk, (response, size))))
            }
            None => Ok(None),
        }
    })
}
