//! The servers that `[mcp]` names, for calls that no session makes.

use std::{collections::HashSet, fmt, sync::Arc};

use futures_util::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use toolcell::{
    Error, ErrorKind, Host, Result, Tool,
    layers::{Endpoint, HostExt, ToolSource},
};

use super::{
    Listing, ServerTools, instructions,
    server::{Pause, Server},
    server_of,
};

/// None is started, or connected to, before something needs its tools.
pub struct McpServers {
    host: Host,
    servers: Vec<Known>,
}

struct Known {
    connection: String,
    server: Arc<Server>,
    /// Stays while the server fails.
    last: Mutex<Option<(Arc<Listing>, ServerTools)>>,
    /// Whether one of its tools has been looked up since, which may have changed its list.
    is_stale: Mutex<bool>,
}

impl McpServers {
    /// Those of the host's config, for its tenant.
    pub fn of(host: &Host) -> Result<Arc<Self>> {
        let known = |connection: &String| {
            let endpoint = Endpoint::new(host, connection, None).map_err(|error| {
                Error::new(error.kind(), format!("the MCP server `{connection}`: {error}"))
            })?;
            Ok(Known {
                connection: connection.clone(),
                server: Server::new(connection, endpoint, Pause::default()),
                last: Mutex::default(),
                is_stale: Mutex::default(),
            })
        };
        let mut seen = HashSet::new();
        let names = host.mcp_servers().iter().filter(|name| seen.insert(*name));
        let servers = names.map(known).collect::<Result<_>>()?;
        Ok(Arc::new(Self { host: host.clone(), servers }))
    }

    /// Whether the config names none.
    pub fn is_empty(&self) -> bool {
        self.servers.is_empty()
    }

    /// Has each server list its tools anew, and returns whether anything has changed. A failure is
    /// logged as a warning.
    pub async fn refresh(&self) -> bool {
        self.refresh_where(|_| true).await
    }

    /// As [`refresh`](Self::refresh), for the servers that have been called since.
    pub async fn refresh_called(&self) -> bool {
        self.refresh_where(|known| *known.is_stale.lock()).await
    }

    async fn refresh_where(&self, is_due: impl Fn(&Known) -> bool) -> bool {
        let due = Vec::from_iter(self.servers.iter().filter(|known| is_due(known)));
        let listed = join_all(due.into_iter().map(|known| known.refresh(&self.host))).await;
        let mut has_changed = false;
        for result in listed {
            match result {
                Ok(is_new) => has_changed |= is_new,
                Err(error) => tracing::warn!("{:?}", error.to_string()),
            }
        }
        has_changed
    }

    /// As they were last listed.
    pub fn tools(&self) -> Vec<Tool> {
        let mut seen = HashSet::new();
        let all = self.servers.iter().filter_map(Known::offer).flat_map(|offer| offer.tools);
        all.filter(|tool| seen.insert(tool.name().to_owned())).collect()
    }

    /// What they have said about using their tools, as a block of a prompt.
    pub fn instructions(&self) -> Option<String> {
        instructions(&Vec::from_iter(self.servers.iter().filter_map(Known::offer)))
    }

    /// Ends the connections and the programs.
    pub async fn close(&self) {
        join_all(self.servers.iter().map(|known| known.server.disconnect())).await;
    }
}

impl Known {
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
            self.refresh_where(|known| known.last.lock().is_none()).await;
            self.tools()
        })
    }

    fn candidates<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<Vec<Tool>>> {
        Box::pin(async move {
            let connection = server_of(self.host.mcp_servers(), name);
            let is_meant = |known: &&Known| Some(known.connection.as_str()) == connection;
            // A name that had to be shortened may have lost the end of its connection's.
            let Some(known) = self.servers.iter().find(is_meant) else { return Ok(self.tools()) };
            if known.offer().is_none() {
                known.refresh(&self.host).await?;
            }
            *known.is_stale.lock() = true;
            Ok(self.tools())
        })
    }
}

impl fmt::Debug for McpServers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpServers").field(&self.host.mcp_servers()).finish()
    }
}
