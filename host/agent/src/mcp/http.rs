//! MCP's streamable HTTP over a [`ConnectionClient`], which adds the credentials and masks them
//! in answers.

use std::{collections::HashMap, sync::Arc};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream::BoxStream};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode, header};
use rmcp::{
    model::{ClientJsonRpcMessage, JsonRpcMessage},
    transport::streamable_http_client::{
        StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse as Posted,
    },
};
use serde_json::json;
use sse_stream::{Sse, SseStream};
use toolcell::{Error, net::ConnectionClient};

use super::encode::encode;
use crate::util::invalid;

const SESSION: &str = "mcp-session-id";
const LAST_EVENT: HeaderName = HeaderName::from_static("last-event-id");

type Headers = HashMap<HeaderName, HeaderValue>;
type Failed = StreamableHttpError<Error>;
type Body = BoxStream<'static, toolcell::Result<Bytes>>;

#[derive(Clone)]
pub(super) struct HttpTransport(pub(super) ConnectionClient);

impl HttpTransport {
    async fn send(
        &self,
        method: Method,
        uri: &str,
        session: Option<&str>,
        headers: Headers,
        body: String,
    ) -> Result<Response<Body>, Failed> {
        let mut request = Request::builder()
            .method(method)
            .uri(uri)
            .header(header::ACCEPT, "application/json, text/event-stream")
            .header(header::CONTENT_TYPE, "application/json");
        if let Some(session) = session {
            request = request.header(SESSION, session);
        }
        for (name, value) in headers {
            request = request.header(name, value);
        }
        let request = request
            .body(body.into())
            .map_err(|error| Failed::Client(invalid(error.to_string())))?;
        self.0.send(request).await.map_err(Failed::Client)
    }
}

impl StreamableHttpClient for HttpTransport {
    type Error = Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Posted, Failed> {
        let (head, body) = self
            .send(Method::POST, &uri, session.as_deref(), headers, encode(&message))
            .await?
            .into_parts();
        let status = head.status;
        let given = head.headers.get(SESSION).and_then(|id| id.to_str().ok()).map(String::from);
        if status == StatusCode::NOT_FOUND && session.is_some() {
            return Err(Failed::SessionExpired);
        }
        if status.is_success() {
            if status == StatusCode::ACCEPTED || !matches!(message, JsonRpcMessage::Request(_)) {
                return Ok(Posted::Accepted);
            }
            if is_stream(&head.headers) {
                return Ok(Posted::Sse(SseStream::from_bytes_stream(body).boxed(), given));
            }
        }
        let body = body.try_collect::<Vec<_>>().await.map_err(Failed::Client)?.concat();
        let sent = json!(message);
        let text = String::from_utf8_lossy(&body);
        let why = format!("HTTP {}: {:.300}", status.as_u16(), text.trim());
        let mut answer = serde_json::from_slice(&body).unwrap_or(json!({}));
        // A server from before `server/discover` refuses it in any of many ways, and often with no id.
        if sent["method"] == "server/discover"
            && matches!(status.as_u16(), 400 | 404 | 405 | 406 | 415 | 422)
            && answer["id"] != sent["id"]
        {
            answer = json!({ "jsonrpc": "2.0", "id": sent["id"], "error": { "code": -32601, "message": why } });
        }
        match serde_json::from_value(answer.clone()) {
            Ok(message) if answer["id"] == sent["id"] => Ok(Posted::Json(message, given)),
            _ => Err(Failed::UnexpectedServerResponse(why.into())),
        }
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), Failed> {
        self.send(Method::DELETE, &uri, Some(&session), headers, String::new()).await.map(drop)
    }

    /// Resumes the stream of an answer, which a server may close so that the client polls.
    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        mut headers: Headers,
    ) -> Result<BoxStream<'static, Result<Sse, sse_stream::Error>>, Failed> {
        // Without an id, rmcp is asking for the stream of announcements. That is not needed, since
        // the tools are listed anew for each turn.
        let last_event = last_event.and_then(|id| HeaderValue::try_from(id).ok());
        headers.insert(LAST_EVENT, last_event.ok_or(Failed::ServerDoesNotSupportSse)?);
        let response =
            self.send(Method::GET, &uri, session.as_deref(), headers, String::new()).await?;
        // rmcp gives up after the first two errors, and tries again after any other.
        match response.status() {
            StatusCode::OK if is_stream(response.headers()) => {
                Ok(SseStream::from_bytes_stream(response.into_body()).boxed())
            }
            StatusCode::NOT_FOUND if session.is_some() => Err(Failed::SessionExpired),
            status if !is_retryable(status) => Err(Failed::ServerDoesNotSupportSse),
            status => Err(Failed::UnexpectedServerResponse(status.to_string().into())),
        }
    }
}

fn is_stream(headers: &HeaderMap) -> bool {
    let kind = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    kind.is_some_and(|kind| kind.to_lowercase().starts_with("text/event-stream"))
}

/// Whether a failure may be gone at the next attempt.
fn is_retryable(status: StatusCode) -> bool {
    status.is_server_error() || matches!(status.as_u16(), 408 | 409 | 429)
}
