//! Runs the commands of `toolcell-commands`, which are blocking functions, inside bashkit.
//!
//! They can't wait for another stage of a pipeline. So their stdin is read to its end first, and
//! what they write to a full pipe is queued until they return.

mod output;
mod system;

use std::{
    cell::RefCell,
    io::{self, BufReader, BufWriter, Read},
    pin::pin,
    task::{Context, Poll, Waker},
};

use bashkit::{Builtin, BuiltinContext, ExecResult, StreamData, async_trait};
use toolcell_commands::Process;

use self::{
    output::{Queue, Stream},
    system::Sandbox,
};
use super::io::{Io, Outcome};

const BUFFER: usize = 64 << 10;

pub(super) async fn run(io: Io<'_>, command: fn(Process<'_>) -> u8) -> Outcome {
    let stdin = io.read("-").await?;
    let (code, queue) = call(io, command, &stdin);
    queue.finish().await?;
    Ok(code.into())
}

fn call(io: Io<'_>, command: fn(Process<'_>) -> u8, stdin: &[u8]) -> (u8, Queue) {
    let queue = RefCell::new(Queue::default());
    let code = command(Process {
        arguments: io.args.iter().map(Into::into).collect(),
        stdin_is_redirected: !stdin.is_empty(),
        stdin: &mut { stdin },
        stdout: &mut BufWriter::with_capacity(BUFFER, Stream::new(&io.stdout, &queue)),
        stderr: &mut Stream::new(&io.stderr, &queue),
        system: &Sandbox { files: &*io.fs, cwd: io.cwd, env: io.env, stdin },
    });
    (code, queue.into_inner())
}

/// `rg` must tell an empty pipe from no input at all, which only a `Builtin` of bashkit can.
pub(super) struct Ripgrep;

#[async_trait]
impl Builtin for Ripgrep {
    async fn execute(&self, context: BuiltinContext<'_>) -> bashkit::Result<ExecResult> {
        let mut stdout = Vec::new();
        let mut stderr = Vec::new();
        let input = context.stdin_bytes().unwrap_or_default();
        let mut stdin = Stdin { bytes: input, was_read: false };
        let code = toolcell_commands::rg(Process {
            arguments: context.args.iter().map(Into::into).collect(),
            stdin: &mut BufReader::new(&mut stdin),
            stdin_is_redirected: context.stdin.is_some(),
            stdout: &mut stdout,
            stderr: &mut stderr,
            system: &Sandbox {
                files: &*context.fs,
                cwd: context.cwd,
                env: context.env,
                stdin: input,
            },
        });
        // To bashkit, `/dev/null` and what `xargs` gives its commands are empty pipes.
        if stdin.was_read && context.stdin.is_some_and(StreamData::is_empty) {
            stderr.extend(b"rg: its input was empty; to search files, name a path such as `.`\n");
        }
        Ok(ExecResult {
            stdout: stdout.into(),
            stderr: stderr.into(),
            exit_code: code.into(),
            ..ExecResult::default()
        })
    }
}

struct Stdin<'a> {
    bytes: &'a [u8],
    was_read: bool,
}

impl Read for Stdin<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.was_read = true;
        self.bytes.read(buffer)
    }
}

/// Polls a future once, with nobody to wake. Tokio must not make it wait just to be fair.
fn poll<T>(future: impl Future<Output = T>) -> Poll<T> {
    pin!(tokio::task::unconstrained(future)).poll(&mut Context::from_waker(Waker::noop()))
}

fn io_error(error: bashkit::Error) -> io::Error {
    match error {
        bashkit::Error::Io(error) if error.kind() == io::ErrorKind::IsADirectory => {
            io::Error::new(error.kind(), "Is a directory")
        }
        bashkit::Error::Io(error) => error,
        other => io::Error::other(other.to_string()),
    }
}
