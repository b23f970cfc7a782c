//! `toolcell mcp`.

use std::io::{self, IsTerminal};

use anyhow::Result;
use toolcell_server::mcp;

use crate::{options::CallOptions, terminal};

pub(crate) async fn run(options: &CallOptions) -> Result<()> {
    let host = options.host.build().await?;
    let sandbox = options.sandbox.open(&host).await?;
    terminal::say_held(&sandbox).await?;
    if io::stdin().is_terminal() {
        terminal::say(
            "This serves MCP on stdin and stdout: it is for a client to start. Ctrl-D stops it.",
        );
    }
    let mut server = mcp::Server::new(host, sandbox);
    if let Some(timeout) = options.timeout {
        server = server.timeout(timeout);
    }
    Ok(server.serve_stdio().await?)
}
