//! The commands that toolcell adds to bashkit's, and those that it replaces.

mod external;
mod missing;
mod timeout;
mod tool;

use std::{sync::Arc, time::Duration};

use bashkit::{BashBuilder, CommandContext, CommandStatus, Result};
use toolcell_sdk::exec;

use self::{external::External, missing::Missing, timeout::Timeout, tool::Tool};

/// These would only say that they are switched off.
const USELESS: [&str; 4] = ["curl", "wget", "http", "git"];

pub(crate) fn add(builder: BashBuilder, timeout: Option<Duration>) -> BashBuilder {
    let deadline = timeout.map(timeout::after);
    let builder = builder
        .builtin_filter(|name| !USELESS.contains(&name))
        .command_resolver(Arc::new(Missing))
        .builtin("timeout", Box::new(Timeout))
        .command("tool", Tool);
    let added = exec::commands().into_iter().filter(|name| name != "bash" && name != "sh");
    added.fold(builder, |builder, name| builder.command(name, External { deadline }))
}

async fn all_input(context: &CommandContext<'_>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(chunk) = context.stdin.read_chunk().await? {
        bytes.extend(chunk);
    }
    Ok(bytes)
}

async fn fail(
    context: &CommandContext<'_>,
    code: i32,
    why: impl ToString,
) -> Result<CommandStatus> {
    let line = format!("{}: {}\n", context.name, why.to_string().trim_end());
    context.stderr.write_all(line.as_bytes()).await.map(|()| CommandStatus::with_code(code))
}
