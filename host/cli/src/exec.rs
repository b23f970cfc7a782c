//! `toolcell exec`.

use std::{
    fs::File,
    io::{self, IsTerminal, Read, Write},
    os::{fd::AsFd, unix::fs::FileTypeExt},
    process::ExitCode,
    time::Duration,
};

use anyhow::Result;
use toolcell::Exec;
use toolcell_agent::McpServers;

use crate::{
    error::usage,
    options::{CLIENT, CallOptions, parse_pair},
    terminal,
};

/// More than the shell could hold under any sensible `limits.memory`.
const MAX_STDIN: u64 = 1 << 30;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The command line, in quotes, as for bash -c
    #[arg(value_name = "COMMAND")]
    line: String,
    /// Where in the sandbox it starts [default: /workspace]
    #[arg(long, value_name = "DIR")]
    cwd: Option<String>,
    /// Set a variable. It gets none of yours otherwise
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_pair)]
    env: Vec<(String, String)>,
    /// Don't read stdin. Otherwise a pipe or a file there is read to its end first
    #[arg(long, short)]
    no_stdin: bool,
    /// Run it once only: the same name again prints the first result, and runs nothing
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    #[command(flatten)]
    options: CallOptions,
}

pub(crate) async fn run(
    Arguments { line, cwd, env, no_stdin, name, options }: Arguments,
) -> Result<ExitCode> {
    let host = options.host.build().await?;
    let sandbox = options.sandbox.open(&host).await?.for_client(CLIENT);
    let mut exec = Exec::new(line);
    for (name, value) in env {
        exec = exec.env(name, value);
    }
    if let Some(name) = name {
        exec = exec.named(name);
    }
    if let Some(cwd) = cwd {
        exec = exec.cwd(cwd);
    }
    if let Some(timeout) = options.timeout {
        exec = exec.timeout(timeout);
    }
    let held = sandbox.held().await?;
    if !no_stdin {
        exec = exec.stdin(read_stdin().await?);
    }
    let servers = McpServers::of(&host)?;
    let output = sandbox.exec(exec.more_tools(servers.clone())).await;
    servers.close().await;
    let output = output?;
    write_output(io::stdout(), &output.stdout)?;
    write_output(io::stderr(), &output.stderr)?;
    if io::stderr().is_terminal() && sandbox.held().await? > held {
        terminal::say_held(&sandbox).await?;
    }
    Ok(output.exit_code.into())
}

/// Reads stdin to its end if it is a file, a pipe or a socket. A terminal is not read.
async fn read_stdin() -> Result<Vec<u8>> {
    let file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let kind = file.metadata()?.file_type();
    if !(kind.is_file() || kind.is_fifo() || kind.is_socket()) {
        return Ok(Vec::new());
    }
    let mut read = tokio::task::spawn_blocking(move || {
        let mut bytes = Vec::new();
        file.take(MAX_STDIN + 1).read_to_end(&mut bytes).map(|_| bytes)
    });
    let bytes = match tokio::time::timeout(Duration::from_secs(3), &mut read).await {
        Ok(done) => done,
        Err(_) => {
            terminal::say("Waiting for the end of stdin. With --no-stdin, it is not read.");
            read.await
        }
    }??;
    if bytes.len() as u64 > MAX_STDIN {
        return Err(usage("stdin is over 1 GiB; mount the directory that holds the data"));
    }
    Ok(bytes)
}

fn write_output(mut stream: impl Write + IsTerminal, bytes: &[u8]) -> io::Result<()> {
    if stream.is_terminal() {
        stream.write_all(terminal::escape_controls(&String::from_utf8_lossy(bytes)).as_bytes())?;
    } else {
        stream.write_all(bytes)?;
    }
    stream.flush()
}
