//! `toolcell exec`.

use std::{
    fs::File,
    io::{self, IsTerminal, Read, Write},
    os::{fd::AsFd, unix::fs::FileTypeExt},
    process::ExitCode,
    sync::mpsc,
    thread,
};

use anyhow::Result;
use futures_util::stream;
use tokio::{io::AsyncRead, sync::oneshot};
use tokio_util::io::StreamReader;
use toolcell::{Exec, OutputStream};
use toolcell_agent::McpServers;

use crate::{
    options::{CLIENT, CallOptions, parse_pair},
    terminal,
};

const BUFFER: usize = 64 << 10;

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
    /// Give it no stdin. Otherwise it can read a pipe or a file there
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
    if !no_stdin && let Some(stdin) = redirected_stdin()? {
        exec = exec.stdin_stream(stdin);
    }
    let (sender, pieces) = mpsc::channel();
    // With a thread of its own, a slow reader such as a pager does not hold up the command.
    let printer = thread::spawn(|| print(pieces));
    exec = exec.on_output(move |stream, bytes| {
        sender.send((stream, bytes.to_vec())).map_err(|_| io::ErrorKind::BrokenPipe.into())
    });

    let held = sandbox.held().await?;
    let servers = McpServers::of(&host)?;
    let output = sandbox.exec(exec.more_tools(servers.clone())).await;
    servers.close().await;
    let printed = tokio::task::spawn_blocking(|| printer.join()).await?.expect("it does not panic");
    let output = output?;
    printed?;
    if io::stderr().is_terminal() && sandbox.held().await? > held {
        terminal::say_held(&sandbox).await?;
    }
    Ok(output.exit_code.into())
}

/// Stdin, if it is a file, a pipe or a socket. A terminal is not read.
fn redirected_stdin() -> io::Result<Option<impl AsyncRead + Send + 'static>> {
    let file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let kind = file.metadata()?.file_type();
    if !(kind.is_file() || kind.is_fifo() || kind.is_socket()) {
        return Ok(None);
    }
    let chunks = stream::try_unfold(file, |mut file| async {
        let (sender, receiver) = oneshot::channel();
        // The runtime would wait for a read on one of its own threads before the program can end.
        thread::spawn(move || {
            let mut bytes = vec![0; BUFFER];
            let read = file.read(&mut bytes).map(|length| bytes.truncate(length));
            // Nobody listens if the command has ended meanwhile.
            let _ = sender.send(read.map(|()| (bytes, file)));
        });
        let (bytes, file) = receiver.await.map_err(io::Error::other)??;
        io::Result::Ok((!bytes.is_empty()).then(|| (io::Cursor::new(bytes), file)))
    });
    Ok(Some(StreamReader::new(chunks)))
}

/// Passes a command's output on: unchanged to a pipe or a file, and escaped to a terminal.
fn print(pieces: mpsc::Receiver<(OutputStream, Vec<u8>)>) -> io::Result<()> {
    // Each has the start of a character or of a line ending whose rest is still to come.
    let mut unfinished_stdout = Vec::new();
    let mut unfinished_stderr = Vec::new();
    for (stream, bytes) in pieces {
        match stream {
            OutputStream::Stdout => write(io::stdout(), &mut unfinished_stdout, &bytes)?,
            OutputStream::Stderr => write(io::stderr(), &mut unfinished_stderr, &bytes)?,
        }
    }
    write_escaped(io::stdout(), &unfinished_stdout)?;
    write_escaped(io::stderr(), &unfinished_stderr)
}

fn write(
    mut to: impl Write + IsTerminal,
    unfinished: &mut Vec<u8>,
    bytes: &[u8],
) -> io::Result<()> {
    if !to.is_terminal() {
        to.write_all(bytes)?;
        return to.flush();
    }
    unfinished.extend_from_slice(bytes);
    let kept = match unfinished.utf8_chunks().last() {
        _ if unfinished.ends_with(b"\r") => 1,
        last => last.map_or(0, |chunk| chunk.invalid().len()),
    };
    let rest = unfinished.split_off(unfinished.len() - kept);
    write_escaped(to, &std::mem::replace(unfinished, rest))
}

fn write_escaped(mut to: impl Write, bytes: &[u8]) -> io::Result<()> {
    to.write_all(terminal::escape_controls(&String::from_utf8_lossy(bytes)).as_bytes())?;
    to.flush()
}
