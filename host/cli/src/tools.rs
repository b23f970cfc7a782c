//! `toolcell tools`.

use anyhow::Result;
use toolcell::Tool;
use toolcell_server::mcp;

use crate::{options::Options, terminal};

pub(crate) async fn run(options: &Options, json: bool) -> Result<()> {
    let host = options.host().await?;
    let tools = match options.named_sandbox(&host).await? {
        Some(sandbox) => sandbox.tools().await?,
        None => host.tools()?,
    };
    if json {
        return Ok(terminal::line(format_args!("{:#}", mcp::tools_json(tools)))?);
    }
    let row = |tool: Tool| {
        let kind = if tool.is_read_only() { "reads" } else { "writes" };
        let paragraph = tool.description().lines().next().unwrap_or_default();
        let sentence = paragraph.split_inclusive(". ").next().unwrap_or_default();
        [tool.name(), tool.plugin(), kind, sentence].map(Into::into)
    };
    Ok(terminal::table(
        ["TOOL", "PLUGIN", "KIND", "DESCRIPTION"],
        tools.into_iter().map(row).collect(),
    )?)
}
