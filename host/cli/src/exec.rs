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
use toolcell_agent::layers::McpServers;

use crate::{
    CLIENT, Usage,
    options::{CallOptions, parse_pair},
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
    #[command(flatten)]
    options: CallOptions,
}

pub(crate) async fn run(
    Arguments { line, cwd, env, no_stdin, options }: Arguments,
) -> Result<ExitCode> {
    let host = options.host.build().await?;
    let sandbox = options.sandbox.open(&host).await?.for_client(CLIENT);
    let exec = env.into_iter().fold(Exec::new(line), |exec, (name, value)| exec.env(name, value));
    let exec =
        options.timeout.into_iter().fold(cwd.into_iter().fold(exec, Exec::cwd), Exec::timeout);
    let held = sandbox.held().await?;
    let exec = exec.stdin(if no_stdin { Vec::new() } else { stdin().await? });
    let servers = McpServers::of(&host)?;
    let output = sandbox.exec(exec.more_tools(servers.clone())).await;
    servers.close().await;
    let output = output?;
    pass_on(io::stdout(), &output.stdout)?;
    pass_on(io::stderr(), &output.stderr)?;
    if io::stderr().is_terminal() && sandbox.held().await? > held {
        terminal::say_held(&sandbox).await?;
    }
    Ok(output.exit_code.into())
}

async fn stdin() -> Result<Vec<u8>> {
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
        return Err(
            Usage("stdin is over 1 GiB; mount the directory that holds the data".into()).into()
        );
    }
    Ok(bytes)
}

fn pass_on(mut stream: impl Write + IsTerminal, bytes: &[u8]) -> io::Result<()> {
    match stream.is_terminal() {
        true => stream.write_all(terminal::harmless(&String::from_utf8_lossy(bytes)).as_bytes())?,
        false => stream.write_all(bytes)?,
    }
    stream.flush()
}
