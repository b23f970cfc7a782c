//! The other MCP servers whose tools this one offers as its own.

use std::{sync::Arc, time::Duration};

use tokio::{runtime::Handle, sync::watch, time::timeout};
use toolcell::{Host, Result};
use toolcell_agent::McpServers;

/// How long a client waits for these servers to list their tools. Tools that come later reach it as a
/// change of the list.
const LISTING_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub(super) struct Upstream {
    pub(super) servers: Arc<McpServers>,
    changes: watch::Sender<()>,
    /// Where their clients run: beside the calls, and not on the protocol's one thread.
    runtime: Handle,
}

impl Upstream {
    /// Returns `None` if the config names no server.
    pub(super) fn from_config(host: &Host, changes: &watch::Sender<()>) -> Result<Option<Self>> {
        let servers = McpServers::of(host)?;
        if servers.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self { servers, changes: changes.clone(), runtime: Handle::current() }))
    }

    /// Has all the servers list their tools anew.
    pub(super) async fn refresh(&self) {
        let Self { servers, changes, .. } = self.clone();
        let listing = self.runtime.spawn(async move {
            if servers.refresh().await {
                changes.send_replace(());
            }
        });
        // A listing that is late goes on in its task.
        let _ = timeout(LISTING_TIMEOUT, listing).await;
    }

    /// A call may have changed a server's tools, so those that were called list them anew.
    pub(super) fn refresh_called(&self) {
        let Self { servers, changes, .. } = self.clone();
        self.runtime.spawn(async move {
            if servers.refresh_called().await {
                changes.send_replace(());
            }
        });
    }

    pub(super) fn instructions(&self) -> String {
        let about = "The tools named SERVER__TOOL are those of other servers. They work outside the workspace, and an \
                     error does not undo what they did. The shell can call them, as `tool NAME 'JSON'`.";
        match self.servers.instructions() {
            Some(theirs) => format!("{about}\n\n{theirs}"),
            None => about.into(),
        }
    }
}
