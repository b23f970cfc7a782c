//! Other MCP servers' tools, reached through connections on a member's behalf.

mod transport;

use std::{sync::Arc, time::Duration};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::join_all;
use parking_lot::Mutex;
use rmcp::{
    ClientLifecycleMode, ClientServiceExt, Peer, RoleClient,
    model::{CallToolRequestParams, CallToolResult, ClientConfig, Implementation, ProtocolVersion},
    service::RunningService,
    transport::streamable_http_client::{
        StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
    },
};
use serde_json::{Value, json};
use tokio::time::timeout;
use toolcell::{
    Content, ErrorKind, Host, Member, NativeTool, Output, Tool,
    layers::{HostExt, Link, causes},
};

use self::transport::{EXACT_ARGUMENTS, Transport};
use crate::tap::Tap;

/// How long a turn waits for a server's tools, and the end of a run for its goodbye.
const LISTING: Duration = Duration::from_secs(30);
const CLOSING: Duration = Duration::from_secs(2);

type Failure = Box<dyn std::error::Error + Send + Sync>;

struct Client {
    connection: String,
    member: Arc<Member>,
    service: RunningService<RoleClient, ClientConfig>,
}

/// The clients of one run: one for each server and member, so that none is ever shared.
#[derive(Default)]
pub(crate) struct Upstreams(Mutex<Vec<Client>>);

impl Upstreams {
    /// Each server's tools, each with whether it may write. A server that fails, or that the
    /// member may not use, is left out of this turn.
    pub(crate) async fn tools<'a>(
        &self,
        host: &Host,
        connections: &'a [String],
        member: &Arc<Member>,
        tap: &Tap,
    ) -> Vec<(&'a String, Vec<(Tool, bool)>)> {
        let list = async |connection: &String| {
            let listed = match Link::new(host, connection, Arc::clone(member)) {
                Err(error) if error.kind() == ErrorKind::Denied => return None,
                Err(error) => Err(error.into()),
                Ok(link) => timeout(LISTING, self.list(host, connection, member, link))
                    .await
                    .unwrap_or_else(|late| Err(late.into())),
            };
            listed.map(Some).unwrap_or_else(|error| {
                self.0
                    .lock()
                    .retain(|client| (&client.connection, &client.member) != (connection, member));
                tap.notice(format!(
                    "the MCP server `{connection}` is left out of this turn: {}",
                    explain(&*error)
                ));
                None
            })
        };
        let listed = connections.iter().zip(join_all(connections.iter().map(list)).await);
        listed.filter_map(|(connection, tools)| Some((connection, tools?))).collect()
    }

    async fn list(
        &self,
        host: &Host,
        connection: &str,
        member: &Arc<Member>,
        link: Link,
    ) -> Result<Vec<(Tool, bool)>, Failure> {
        let is_theirs =
            |client: &&Client| client.connection == connection && client.member == *member;
        let known =
            self.0.lock().iter().find(is_theirs).map(|client| client.service.peer().clone());
        let peer = match known {
            Some(peer) => peer,
            None => {
                let service = connect(link, &host.connection_url(connection)?).await?;
                let peer = service.peer().clone();
                self.0.lock().push(Client {
                    connection: connection.into(),
                    member: Arc::clone(member),
                    service,
                });
                peer
            }
        };
        let tools = peer.list_all_tools().await?.into_iter().map(|tool| {
            let is_reader =
                tool.annotations.as_ref().and_then(|hints| hints.read_only_hint) == Some(true);
            (host.adopt(native(connection, tool, peer.clone())), !is_reader)
        });
        Ok(tools.collect())
    }

    pub(crate) async fn close(&self) {
        let clients = std::mem::take(&mut *self.0.lock());
        join_all(clients.into_iter().map(|client| timeout(CLOSING, client.service.cancel()))).await;
    }
}

async fn connect(
    link: Link,
    url: &str,
) -> Result<RunningService<RoleClient, ClientConfig>, Failure> {
    let transport = StreamableHttpClientTransport::with_client(
        Transport(link),
        StreamableHttpClientTransportConfig::with_uri(url),
    );
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    let mut info = ClientConfig::default();
    info.client_info = Implementation::new("toolcell", env!("CARGO_PKG_VERSION"));
    Ok(info.serve_with_lifecycle(transport, lifecycle).await?)
}

/// To the sandbox it is read-only, so it takes no lock.
fn native(connection: &str, tool: rmcp::model::Tool, peer: Peer<RoleClient>) -> NativeTool {
    let (name, description) =
        (format!("{connection}__{}", tool.name), tool.description.unwrap_or_default());
    let run = move |call: toolcell::NativeCall| {
        let arguments = call.arguments().as_object().cloned().unwrap_or_default();
        let mut params = CallToolRequestParams::new(tool.name.clone()).with_arguments(arguments);
        let meta = params.meta.get_or_insert_default();
        meta.insert(EXACT_ARGUMENTS.into(), call.arguments_json().into());
        let peer = peer.clone();
        async move { output(peer.call_tool(params).await.map_err(|error| explain(&error))?) }
    };
    NativeTool::new(name, description, json!(*tool.input_schema), run).read_only()
}

fn output(result: CallToolResult) -> Result<Output, Failure> {
    let mut output =
        Output::new(result.content.iter().map(|block| content(&json!(block))).collect());
    if output.content.is_empty() {
        output
            .content
            .extend(result.structured_content.map(|json| Content::Json(json.to_string())));
    }
    if result.is_error == Some(true) { Err(output.text().into()) } else { Ok(output) }
}

/// Text, images, audio and embedded resources have the same few fields. A link stays JSON.
fn content(block: &Value) -> Content {
    let inner = block.get("resource").unwrap_or(block);
    let bytes = inner["data"]
        .as_str()
        .or(inner["blob"].as_str())
        .and_then(|data| BASE64_STANDARD.decode(data).ok());
    match (inner["text"].as_str(), bytes) {
        (Some(text), _) => Content::Text(text.into()),
        (None, Some(bytes)) => Content::File {
            name: inner["uri"].as_str().unwrap_or("result").into(),
            media_type: inner["mimeType"].as_str().unwrap_or("application/octet-stream").into(),
            bytes,
        },
        (None, None) => Content::Json(block.to_string()),
    }
}

/// Without the names of Rust types that rmcp puts in front.
fn explain(error: &(dyn std::error::Error + 'static)) -> String {
    let all = causes(error);
    let starts = ["Client error: ", "unexpected server response: "]
        .iter()
        .filter_map(|label| Some(all.rfind(label)? + label.len()));
    format!("{:.1000}", &all[starts.max().unwrap_or(0)..])
}
