//! `toolcell call`.

use std::{
    fs,
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde_json::value::RawValue;
use toolcell::{Call, Case, Content, Host, Output, Recorded};
use toolcell_agent::McpServers;
use toolcell_server::mcp;

use crate::{
    error::usage,
    hints, input,
    options::{CLIENT, CallOptions},
    terminal,
};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The tool, as `toolcell tools` lists it
    tool: String,
    /// Its arguments as a JSON object, or - to read them from stdin
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    /// Print MCP's result object, with a large result spilled as it is for a model
    #[arg(long)]
    json: bool,
    /// Also write the call to a file, as a case for `toolcell plugin test`
    #[arg(long, value_name = "FILE.toml")]
    record: Option<PathBuf>,
    /// Run it once only: the same name again prints the first result, and runs nothing
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    #[command(flatten)]
    options: CallOptions,
}

pub(crate) async fn run(
    Arguments { tool, arguments, json, record, name, options }: Arguments,
) -> Result<()> {
    let host = options.host.build().await?;
    let max_size = host.configuration().limits.arguments.0;
    let arguments = input::json(arguments, max_size)?;
    if arguments.len() as u64 <= max_size
        && let Err(error) = serde_json::from_str::<&RawValue>(&arguments)
    {
        let example = r#"'{"path": "README.md"}'"#;
        return Err(usage(format!(
            "the arguments are not JSON ({error}); quote them for the shell, like {example}"
        )));
    }
    let sandbox = options.sandbox.open(&host).await?.for_client(CLIENT);
    let mut call = Call::from_json(tool, arguments);
    if let Some(timeout) = options.timeout {
        call = call.timeout(timeout);
    }
    if let Some(name) = name {
        call = call.named(name);
    }
    if json {
        call = call.for_model();
    }
    let servers = McpServers::of(&host)?;
    let (result, recorded) = match &record {
        // A case is replayed offline, so a call that is recorded has no MCP servers.
        None => (sandbox.call(call.more_tools(servers.clone())).await, Ok(())),
        Some(file) => {
            // Checked first, because a call that has run can't simply be made again.
            check_writable(file)?;
            let Recorded { result, case, .. } = host.record(&sandbox, call).await;
            (result, save(&host, case, file).await.context("the call is not recorded"))
        }
    };
    servers.close().await;
    let failure = result.as_ref().err().cloned();
    if json {
        terminal::line(mcp::result_json(result))?;
    } else if let Ok(output) = &result {
        print(output)?;
    }
    let Some(failure) = failure else { return recorded };
    if let Err(error) = recorded {
        terminal::warn(hints::explain_chain(&error));
    }
    Err(failure.into())
}

/// Fails unless `file` is new and can be created.
fn check_writable(file: &Path) -> Result<()> {
    ensure!(!file.exists(), "{} exists; remove it, or name another file", file.display());
    let dir = file.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(dir)
        .and_then(|()| tempfile::tempfile_in(dir))
        .with_context(|| format!("can't write {}", file.display()))?;
    Ok(())
}

async fn save(host: &Host, case: toolcell::Result<Case>, file: &Path) -> Result<()> {
    let case = case?;
    fs::write(file, case.to_string())?;
    terminal::say(format_args!(
        "Recorded {}. Read it before you share it: it has what the call read.",
        file.display()
    ));
    for difference in host.replay(&case).await?.differences {
        terminal::say(format_args!("warning: a replay differs in {difference}"));
    }
    Ok(())
}

fn print(output: &Output) -> io::Result<()> {
    let mut text = output.text();
    if output.content.iter().any(|content| matches!(content, Content::Json(_)))
        && !text.ends_with('\n')
    {
        text.push('\n');
    }
    terminal::data(&text)?;
    // A result that is a single file goes to stdout, if that is redirected.
    let mut stdout_is_free = text.is_empty() && !io::stdout().is_terminal();
    for content in &output.content {
        match content {
            Content::File { bytes, .. } if std::mem::take(&mut stdout_is_free) => {
                io::stdout().write_all(bytes)?
            }
            Content::File { name, media_type, bytes } => terminal::say(format_args!(
                "note: {name} ({media_type}, {} bytes) is not shown. A lone file can be redirected; --json has them all.",
                bytes.len()
            )),
            Content::Note(note) => terminal::say(format_args!("note: {note}")),
            _ => {}
        }
    }
    io::stdout().flush()
}
