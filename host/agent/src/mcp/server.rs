//! One server for one member. It connects when it is needed, and again after a failure.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde_json::json;
use tokio::time::{Instant, timeout};
use toolcell::{Endpoint, External, Host, NativeCall, NativeTool, Output};

use super::{Listing, ServerTools, client::Client, output::output};

/// This includes the start of a program, which `npx` or `uvx` may first have to download.
const LIST_TIMEOUT: Duration = Duration::from_secs(60);

/// If a listing takes this long to fail, the server is not asked for another for a while, so that a
/// server that hangs does not hold up every turn. Calls are still tried.
const SLOW_FAILURE: Duration = Duration::from_secs(5);
const PAUSE_AFTER_SLOW_FAILURE: Duration = Duration::from_mins(2);

/// Until when a server is not asked to list its tools, and why.
pub(super) type Pause = Arc<Mutex<Option<(Instant, String)>>>;

pub(super) struct Server {
    connection: String,
    endpoint: Endpoint,
    client: Mutex<Option<Arc<Client>>>,
    /// Held while connecting, so that a program is started once.
    connecting: tokio::sync::Mutex<()>,
    last_used: Mutex<Instant>,
    pause: Pause,
}

impl Server {
    pub(super) fn new(connection: &str, endpoint: Endpoint, pause: Pause) -> Arc<Self> {
        Arc::new(Self {
            connection: connection.into(),
            endpoint,
            client: Mutex::default(),
            connecting: tokio::sync::Mutex::default(),
            last_used: Instant::now().into(),
            pause,
        })
    }

    pub(super) async fn list(&self) -> Result<Arc<Listing>, String> {
        let start = Instant::now();
        let pause = self.pause.lock().clone();
        if let Some((until, why)) = pause
            && start < until
        {
            return Err(why);
        }
        self.list_now().await.inspect_err(|why| {
            if start.elapsed() >= SLOW_FAILURE {
                *self.pause.lock() = Some((Instant::now() + PAUSE_AFTER_SLOW_FAILURE, why.clone()));
            }
        })
    }

    async fn list_now(&self) -> Result<Arc<Listing>, String> {
        let list = async {
            // Listing is harmless, so it is tried again on a new connection.
            let known = self.connected();
            if let Some(client) = &known
                && let Ok(listing) = client.list().await
            {
                return Ok(listing);
            }
            let _alone = self.connecting.lock().await;
            match self.connected() {
                // Someone else has connected meanwhile.
                Some(client) if known.is_none_or(|known| !Arc::ptr_eq(&known, &client)) => {
                    client.list().await
                }
                _ => self.connect().await.map(|(_, listing)| listing),
            }
        };
        timeout(LIST_TIMEOUT, list).await.unwrap_or_else(|_| {
            self.client.lock().take();
            Err(format!("it has not listed its tools within {}s", LIST_TIMEOUT.as_secs()))
        })
    }

    /// The tools of `listing`, as calls to this server.
    pub(super) fn offer(self: &Arc<Self>, host: &Host, listing: &Listing) -> ServerTools {
        ServerTools {
            connection: self.connection.clone(),
            tools: listing.tools.iter().map(|tool| host.adopt(self.native(tool))).collect(),
            instructions: listing.instructions.clone(),
        }
    }

    fn native(self: &Arc<Self>, tool: &rmcp::model::Tool) -> NativeTool {
        let server = Arc::clone(self);
        let own_name = tool.name.clone();
        let run = move |call: NativeCall| {
            let server = Arc::clone(&server);
            let own_name = own_name.clone();
            async move { Ok(server.call(&own_name, &call).await?) }
        };
        let name = format!("{}__{}", self.connection, tool.name);
        let description = tool.description.as_deref().unwrap_or_default();
        let effect = match tool.annotations.as_ref().and_then(|hints| hints.read_only_hint) {
            Some(true) => External::Reads,
            _ => External::Writes,
        };
        NativeTool::new(name, description, json!(*tool.input_schema), run).external(effect)
    }

    /// A call is never retried, since it may have had an effect.
    async fn call(&self, tool: &str, call: &NativeCall) -> Result<Output, String> {
        let name = &self.connection;
        let client = self.connected_or_new().await.map_err(|why| {
            format!("the MCP server `{name}` can't be reached, so the call was not made: {why}")
        })?;
        let result = client.call(tool, call).await;
        output(result.map_err(|why| format!("the MCP server `{name}`: {why}"))?)
    }

    fn connected(&self) -> Option<Arc<Client>> {
        *self.last_used.lock() = Instant::now();
        self.client.lock().clone().filter(|client| !client.is_closed())
    }

    async fn connected_or_new(&self) -> Result<Arc<Client>, String> {
        let _alone = self.connecting.lock().await;
        match self.connected() {
            Some(client) => Ok(client),
            None => self.connect().await.map(|(client, _)| client),
        }
    }

    /// Lists the tools even for a call, since their schemas say which headers a call needs.
    async fn connect(&self) -> Result<(Arc<Client>, Arc<Listing>), String> {
        self.client.lock().take();
        let client = Arc::new(Box::pin(Client::connect(&self.connection, &self.endpoint)).await?);
        let listing = client.list().await?;
        *self.client.lock() = Some(Arc::clone(&client));
        self.pause.lock().take();
        Ok((client, listing))
    }

    pub(super) fn last_used(&self) -> Instant {
        *self.last_used.lock()
    }

    /// Calls under way go on, and the connection ends with the last of them.
    pub(super) async fn disconnect(&self) {
        let client = self.client.lock().take();
        if let Some(client) = client.and_then(Arc::into_inner) {
            client.close().await;
        }
    }
}
