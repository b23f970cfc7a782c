//! `native = true`: the `command` backend's lines, run by the host's own shell.

use std::{io, os::unix::process::ExitStatusExt, path::Path, process::Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::Command,
};
use toolcell_sandbox::Exceeded;

use crate::{Error, ErrorKind, ExecOutput, Result, lent::Process};

/// A line tells what it is asked by which of these are set, so none may come from the host.
const ARGUMENTS: [&str; 7] =
    ["KEY", "VALUE", "TASK_ID", "LIMIT", "OFFSET", "MAX_ENTRIES", "TTL_DAYS"];

/// Ends a line that is given up on, with all that it has started.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        let _already_gone = self.0.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}

/// `limit` bounds each of the two streams.
pub(crate) async fn run(
    Process { argv, env, .. }: Process,
    dir: &Path,
    limit: u64,
) -> Result<ExecOutput> {
    let mut command = Command::new(argv.first().map_or("", String::as_str));
    for name in ARGUMENTS {
        command.env_remove(name);
    }
    command.args(argv.iter().skip(1)).envs(env).current_dir(dir).process_group(0);
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(failed)?;
    let mut group = Group(child.id().and_then(|id| Pid::from_raw(id as i32)));
    let (stdout, stderr) =
        tokio::try_join!(read(child.stdout.take(), limit), read(child.stderr.take(), limit))?;
    let status = child.wait().await.map_err(failed)?;
    group.0 = None;
    let exit_code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8;
    Ok(ExecOutput { exit_code, stdout, stderr })
}

async fn read(stream: Option<impl AsyncRead + Unpin>, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(stream) = stream {
        stream.take(limit.saturating_add(1)).read_to_end(&mut bytes).await.map_err(failed)?;
    }
    match bytes.len() as u64 > limit {
        true => Err(Error::limit(Exceeded::bytes("what a line printed", limit, "limits.result"))),
        false => Ok(bytes),
    }
}

fn failed(error: io::Error) -> Error {
    Error::new(ErrorKind::Invalid, format!("the host's shell did not run it: {error}"))
}
