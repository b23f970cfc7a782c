//! `toolcell tools`.

use anyhow::Result;
use toolcell::{Tool, ToolSource};
use toolcell_agent::McpServers;
use toolcell_server::mcp;

use crate::{
    options::{HostOptions, SandboxOptions},
    terminal,
};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Print MCP's tool list, with descriptions and schemas
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sandbox: SandboxOptions,
    #[command(flatten)]
    host: HostOptions,
}

pub(crate) async fn run(Arguments { json, sandbox, host }: Arguments) -> Result<()> {
    let host = host.build().await?;
    let mut tools = match sandbox.named(&host).await? {
        Some(sandbox) => sandbox.tools().await?,
        None => host.tools()?,
    };
    let servers = McpServers::of(&host)?;
    tools.extend(servers.list().await);
    servers.close().await;
    if json {
        return Ok(terminal::line(format_args!("{:#}", mcp::tools_json(tools)))?);
    }
    let row = |tool: Tool| {
        let kind = if tool.may_write() { "writes" } else { "reads" };
        let plugin = if tool.external().is_some() { "(MCP)" } else { tool.plugin() };
        let paragraph = tool.description().lines().next().unwrap_or_default();
        let sentence = paragraph.split_inclusive(". ").next().unwrap_or_default();
        [tool.name(), plugin, kind, sentence].map(Into::into)
    };
    Ok(terminal::table(
        ["TOOL", "PLUGIN", "KIND", "DESCRIPTION"],
        tools.into_iter().map(row).collect(),
    )?)
}
