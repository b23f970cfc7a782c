//! One connection to a server, from its handshake to its end.

use std::{error::Error, sync::Arc, time::Duration};

use rmcp::{
    ClientLifecycleMode, ClientServiceExt, RoleClient, ServiceError,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ClientConfig,
        DEFAULT_LIST_ALL_MAX_PAGES, Implementation, PaginatedRequestParams, ProtocolVersion, Tool,
    },
    service::RunningService,
    transport::streamable_http_client::{
        StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
    },
};
use serde_json::json;
use tokio::time::{sleep, timeout};
use toolcell::{
    Endpoint, NativeCall,
    net::{ConnectionClient, Launcher, error_chain},
};

use super::{
    Listing, encode::EXACT_ARGUMENTS, http::HttpTransport, process::Ending, stdio::StdioTransport,
};
use crate::util::to_json;

/// The most bytes of a server's tools, as JSON. They stay in memory, for each member.
const MAX_LISTING: usize = 8 << 20;

const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

/// The pause before an unfinished call is sent again doubles from the first of these to the second.
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const MAX_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Client {
    service: RunningService<RoleClient, ClientConfig>,
    /// How the server's program has ended. It stays empty for a server that is not a program.
    ending: Ending,
}

impl Client {
    pub(super) async fn connect(connection: &str, endpoint: &Endpoint) -> Result<Self, String> {
        match endpoint {
            Endpoint::Http(link) => Self::dial(link).await,
            Endpoint::Program(launcher) => {
                if let Ok(client) = Self::launch(connection, launcher, any_version()).await {
                    return Ok(client);
                }
                // Some programs that predate `server/discover` crash on it.
                Self::launch(connection, launcher, ClientLifecycleMode::Initialize).await
            }
        }
    }

    async fn dial(link: &ConnectionClient) -> Result<Self, String> {
        let transport = StreamableHttpClientTransport::with_client(
            HttpTransport(link.clone()),
            StreamableHttpClientTransportConfig::with_uri(link.url()),
        );
        let served = identity().serve_with_lifecycle(transport, any_version()).await;
        Ok(Self { service: served.map_err(|error| explain(&error))?, ending: Ending::default() })
    }

    async fn launch(
        connection: &str,
        launcher: &Launcher,
        lifecycle: ClientLifecycleMode,
    ) -> Result<Self, String> {
        let transport = StdioTransport::start(connection, launcher).await?;
        let ending = transport.ending();
        match identity().serve_with_lifecycle(transport, lifecycle).await {
            Ok(service) => Ok(Self { service, ending }),
            Err(error) => Err(ending.get().unwrap_or_else(|| explain(&error))),
        }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.service.is_transport_closed() || self.ending.get().is_some()
    }

    pub(super) async fn list(&self) -> Result<Arc<Listing>, String> {
        let mut tools = self.all_pages().await?;
        tools.sort_by(|one, other| one.name.cmp(&other.name));
        let info = self.service.peer_info();
        let instructions = info.as_ref().and_then(|info| info.instructions.as_deref());
        let instructions = instructions.map(str::trim).filter(|text| !text.is_empty());
        Ok(Arc::new(Listing { tools, instructions: instructions.map(Arc::from) }))
    }

    /// rmcp's own loop bounds the number of pages, but not their size.
    async fn all_pages(&self) -> Result<Vec<Tool>, String> {
        let mut tools = Vec::new();
        let mut size = 0;
        let mut cursor = None;
        for _ in 0..DEFAULT_LIST_ALL_MAX_PAGES {
            let params = PaginatedRequestParams::default().with_cursor(cursor);
            let page = self
                .service
                .list_tools(Some(params))
                .await
                .map_err(|error| self.describe(&error))?;
            size += to_json(&page.tools).len();
            if size > MAX_LISTING {
                return Err(format!("its list of tools is over {} MiB", MAX_LISTING >> 20));
            }
            tools.extend(page.tools);
            cursor = page.next_cursor;
            if cursor.is_none() {
                return Ok(tools);
            }
        }
        Err(format!("its list of tools has over {DEFAULT_LIST_ALL_MAX_PAGES} pages"))
    }

    /// A server that has not finished may answer with a state, and gets the call again with that.
    /// Only the call's timeout bounds the rounds.
    pub(super) async fn call(
        &self,
        tool: &str,
        call: &NativeCall,
    ) -> Result<CallToolResult, String> {
        let arguments = call.arguments().as_object().cloned().unwrap_or_default();
        let mut params = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let meta = params.meta.get_or_insert_default();
        meta.insert(EXACT_ARGUMENTS.into(), call.arguments_json().into());
        let mut pause = FIRST_PAUSE;
        loop {
            let response = self.service.call_tool_once(params.clone()).await;
            let unfinished = match response.map_err(|error| self.describe(&error))? {
                CallToolResponse::Complete(result) => return Ok(result),
                CallToolResponse::InputRequired(unfinished) => unfinished,
                _ => return Err("it has answered with a task, and toolcell runs none".into()),
            };
            if let Some(request) =
                unfinished.input_requests.iter().flat_map(|all| all.values()).next()
            {
                let method = &json!(request)["method"];
                return Err(format!("it asks for input ({method}), and toolcell can give none"));
            }
            if unfinished.request_state.is_none() {
                return Err("it asks for input, and does not say which".into());
            }
            params.request_state = unfinished.request_state;
            sleep(pause).await;
            pause = MAX_PAUSE.min(2 * pause);
        }
    }

    pub(super) async fn close(self) {
        // A server that does not hear of it ends its session by itself in time.
        let _ = timeout(CLOSE_TIMEOUT, self.service.cancel()).await;
    }

    fn describe(&self, error: &ServiceError) -> String {
        match (self.ending.get(), error) {
            (Some(ending), _) => ending,
            (None, ServiceError::McpError(error)) => {
                format!("{:.1000} (error {})", error.message, error.code.0)
            }
            (None, ServiceError::TransportClosed) => "it broke off before it had answered".into(),
            (None, ServiceError::ResponseTooLarge { .. }) => {
                "its answer is far larger than `limits.result`".into()
            }
            (None, error) => explain(error),
        }
    }
}

fn identity() -> ClientConfig {
    let mut info = ClientConfig::default();
    info.client_info = Implementation::new("toolcell", env!("CARGO_PKG_VERSION"));
    info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
    info
}

fn any_version() -> ClientLifecycleMode {
    ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    }
}

/// Describes an error for the user. This only trims the names of Rust types that rmcp puts in front.
fn explain(error: &(dyn Error + 'static)) -> String {
    let all = error_chain(error);
    let starts = ["Client error: ", "unexpected server response: "]
        .iter()
        .filter_map(|label| Some(all.rfind(label)? + label.len()));
    format!("{:.1000}", &all[starts.max().unwrap_or(0)..])
}
