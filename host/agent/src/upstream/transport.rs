//! MCP's streamable HTTP over a [`Link`], which adds the credentials and masks them in answers.

use std::{collections::HashMap, sync::Arc};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream::BoxStream};
use http::{HeaderName, HeaderValue, Method, Request, Response, StatusCode, header};
use rmcp::{
    model::{ClientJsonRpcMessage, JsonRpcMessage},
    transport::streamable_http_client::{
        StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse as Posted,
    },
};
use serde::Serialize;
use serde_json::{Map, Value, json, value::RawValue};
use sse_stream::{Sse, SseStream};
use toolcell::{Error, layers::Link};

use crate::util::{invalid, to_json};

const SESSION: &str = "mcp-session-id";

/// The key of a call's `_meta` that has its arguments as text. rmcp holds them as parsed values,
/// which round long integers, so [`encode`] sends this text in their place.
pub(super) const EXACT_ARGUMENTS: &str = "toolcell/arguments";

type Headers = HashMap<HeaderName, HeaderValue>;
type Failed = StreamableHttpError<Error>;
type Body = BoxStream<'static, toolcell::Result<Bytes>>;

#[derive(Clone)]
pub(super) struct Transport(pub(super) Link);

impl Transport {
    async fn send(
        &self,
        method: Method,
        uri: &str,
        session: Option<&str>,
        headers: Headers,
        body: String,
    ) -> Result<Response<Body>, Failed> {
        let request = Request::builder()
            .method(method)
            .uri(uri)
            .header(header::ACCEPT, "application/json, text/event-stream");
        let request = request.header(header::CONTENT_TYPE, "application/json");
        let request =
            session.into_iter().fold(request, |request, session| request.header(SESSION, session));
        let request =
            headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        let request = request
            .body(body.into())
            .map_err(|error| Failed::Client(invalid(error.to_string())))?;
        self.0.send(request).await.map_err(Failed::Client)
    }
}

fn encode(message: &ClientJsonRpcMessage) -> String {
    #[derive(Serialize)]
    struct Call<'a> {
        #[serde(flatten)]
        envelope: Map<String, Value>,
        params: Params<'a>,
    }
    #[derive(Serialize)]
    struct Params<'a> {
        #[serde(flatten)]
        others: Map<String, Value>,
        arguments: &'a RawValue,
    }
    let exact_call = || {
        let Value::Object(mut envelope) = json!(message) else { return None };
        let Value::Object(mut others) = envelope.shift_remove("params")? else { return None };
        let text = others.get_mut("_meta")?.as_object_mut()?.shift_remove(EXACT_ARGUMENTS)?;
        others.shift_remove("arguments");
        let arguments = serde_json::from_str(text.as_str()?).ok()?;
        Some(to_json(&Call { envelope, params: Params { others, arguments } }))
    };
    exact_call().unwrap_or_else(|| to_json(message))
}

impl StreamableHttpClient for Transport {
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
        let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
        let (status, given) = (head.status, header(SESSION).map(String::from));
        let is_stream = header("content-type")
            .is_some_and(|kind| kind.to_lowercase().starts_with("text/event-stream"));
        match status {
            StatusCode::NOT_FOUND if session.is_some() => return Err(Failed::SessionExpired),
            _ if !status.is_success() => {}
            _ if status == StatusCode::ACCEPTED
                || !matches!(message, JsonRpcMessage::Request(_)) =>
            {
                return Ok(Posted::Accepted);
            }
            _ if is_stream => {
                return Ok(Posted::Sse(SseStream::from_bytes_stream(body).boxed(), given));
            }
            _ => {}
        }
        let body = body.try_collect::<Vec<_>>().await.map_err(Failed::Client)?.concat();
        let (sent, text) = (json!(message), String::from_utf8_lossy(&body));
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

    /// The tools are listed for every turn, so a server has nothing to announce.
    async fn get_stream(
        &self,
        _: Arc<str>,
        _: Option<Arc<str>>,
        _: Option<String>,
        _: Option<String>,
        _: Headers,
    ) -> Result<BoxStream<'static, Result<Sse, sse_stream::Error>>, Failed> {
        Err(Failed::ServerDoesNotSupportSse)
    }
}
