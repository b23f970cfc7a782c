//! The servers that `[mcp]` names, for calls that no session makes.

use std::{collections::HashSet, fmt, sync::Arc};

use futures_util::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use toolcell::{Endpoint, Error, ErrorKind, Host, Result, Tool, ToolSource};

use super::{
    Listing, ServerTools, instructions,
    server::{Pause, Server},
    server_of,
};

/// The MCP servers that `servers` under `[mcp]` names, as a source of tools for calls that no session
/// makes. A server is not started, or connected to, until something needs its tools.
pub struct McpServers {
    host: Host,
    servers: Vec<ListedServer>,
}

struct ListedServer {
    connection: String,
    server: Arc<Server>,
    /// The last listing that succeeded. It is kept while the server fails.
    last: Mutex<Option<(Arc<Listing>, ServerTools)>>,
    /// Whether one of its tools has been looked up since the last listing. A call may change the list.
    is_stale: Mutex<bool>,
}

impl McpServers {
    /// Sets up the servers of the host's config, for the host's tenant.
    ///
    /// # Errors
    ///
    /// It fails if a server's connection is missing, or the tenant may not use it.
    pub fn of(host: &Host) -> Result<Arc<Self>> {
        let listed = |connection: &String| {
            let endpoint = Endpoint::open(host, connection, None).map_err(|error| {
                Error::new(error.kind(), format!("the MCP server `{connection}`: {error}"))
            })?;
            Ok(ListedServer {
                connection: connection.clone(),
                server: Server::new(connection, endpoint, Pause::default()),
                last: Mutex::default(),
                is_stale: Mutex::default(),
            })
        };
        let mut seen = HashSet::new();
        let names = host.configuration().mcp.servers.iter().filter(|name| seen.insert(*name));
        let servers = names.map(listed).collect::<Result<_>>()?;
        Ok(Arc::new(Self { host: host.clone(), servers }))
    }

    /// Whether the config names none.
    pub fn is_empty(&self) -> bool {
        self.servers.is_empty()
    }

    /// Has each server list its tools anew, and returns whether anything has changed. A failure is
    /// logged as a warning.
    pub fn refresh(&self) -> BoxFuture<'_, bool> {
        Box::pin(self.refresh_where(|_| true))
    }

    /// As [`refresh`](Self::refresh), for the servers that have been called since.
    pub fn refresh_called(&self) -> BoxFuture<'_, bool> {
        Box::pin(self.refresh_where(|listed| *listed.is_stale.lock()))
    }

    async fn refresh_where(&self, is_due: fn(&ListedServer) -> bool) -> bool {
        let due: Vec<_> = self.servers.iter().filter(|listed| is_due(listed)).collect();
        let results = join_all(due.into_iter().map(|listed| listed.refresh(&self.host))).await;
        let mut has_changed = false;
        for result in results {
            match result {
                Ok(is_new) => has_changed |= is_new,
                Err(error) => tracing::warn!("{:?}", error.to_string()),
            }
        }
        has_changed
    }

    /// Returns the tools as they were last listed.
    pub fn tools(&self) -> Vec<Tool> {
        let mut seen = HashSet::new();
        let all = self.servers.iter().filter_map(ListedServer::offer).flat_map(|offer| offer.tools);
        all.filter(|tool| seen.insert(tool.name().to_owned())).collect()
    }

    /// Returns what the servers have said about using their tools, as a block of a prompt.
    pub fn instructions(&self) -> Option<String> {
        instructions(&self.servers.iter().filter_map(ListedServer::offer).collect::<Vec<_>>())
    }

    /// Ends the connections and the programs.
    pub fn close(&self) -> BoxFuture<'_, ()> {
        let closing = join_all(self.servers.iter().map(|listed| listed.server.disconnect()));
        Box::pin(async move {
            closing.await;
        })
    }
}

impl ListedServer {
    fn offer(&self) -> Option<ServerTools> {
        self.last.lock().as_ref().map(|(_, offer)| offer.clone())
    }

    /// Returns whether the listing has changed.
    async fn refresh(&self, host: &Host) -> Result<bool> {
        *self.is_stale.lock() = false;
        let name = &self.connection;
        let listing = self.server.list().await.map_err(|why| {
            Error::new(ErrorKind::Tool, format!("the MCP server `{name}` can't be reached: {why}"))
        })?;
        let mut last = self.last.lock();
        if last.as_ref().is_some_and(|(last, _)| *last == listing) {
            return Ok(false);
        }
        let mut offer = self.server.offer(host, &listing);
        let mut taken = host.tool_names();
        for tool in offer.tools.extract_if(.., |tool| !taken.insert(tool.name().into())) {
            tracing::warn!(
                "`{}` of the MCP server `{name}` is left out, since another tool has that name",
                tool.name()
            );
        }
        *last = Some((listing, offer));
        Ok(true)
    }
}

impl ToolSource for McpServers {
    fn list(&self) -> BoxFuture<'_, Vec<Tool>> {
        Box::pin(async {
            self.refresh_where(|listed| listed.last.lock().is_none()).await;
            self.tools()
        })
    }

    fn candidates<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<Vec<Tool>>> {
        Box::pin(async move {
            let connection = server_of(&self.host.configuration().mcp.servers, name);
            let is_meant = |listed: &&ListedServer| Some(listed.connection.as_str()) == connection;
            // A name that had to be shortened may have lost the end of its connection's.
            let Some(listed) = self.servers.iter().find(is_meant) else { return Ok(self.tools()) };
            if listed.offer().is_none() {
                listed.refresh(&self.host).await?;
            }
            *listed.is_stale.lock() = true;
            Ok(self.tools())
        })
    }
}

impl fmt::Debug for McpServers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpServers").field(&self.host.configuration().mcp.servers).finish()
    }
}
