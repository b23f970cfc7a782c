//! `native = true`: the `command` backend's lines, run by the host's own shell.

use std::{
    io, os::unix::process::ExitStatusExt, path::Path, pin::pin, process::Stdio, time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::Command,
    time::timeout,
};
use toolcell_sandbox::Exceeded;

use crate::{Error, Result, tool::ExecOutput};

/// A line gets its arguments in these variables, so none of them may be inherited from the host.
const ARGUMENTS: [&str; 7] =
    ["KEY", "VALUE", "TASK_ID", "LIMIT", "OFFSET", "MAX_ENTRIES", "TTL_DAYS"];

/// How long to wait for more output after a line has ended. A process that the line has left
/// running may keep the pipes open.
const LINGER: Duration = Duration::from_millis(500);

/// When dropped, kills the process group of a line that has not ended.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            // This fails only if the group has ended already.
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

/// `limit` bounds each of the two streams.
pub(crate) async fn run_natively(
    argv: Vec<String>,
    env: Vec<(String, String)>,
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
    let pipes = (child.stdout.take(), child.stderr.take());
    let mut stdout = Vec::new();
    let mut stderr = Vec::new();
    let status = {
        let mut reading = pin!(async {
            tokio::try_join!(read(pipes.0, &mut stdout, limit), read(pipes.1, &mut stderr, limit))
        });
        tokio::select! {
            read = &mut reading => read.map(drop).map(|()| child.wait())?.await,
            status = child.wait() => timeout(LINGER, reading).await.map_or(Ok(()), |read| read.map(drop)).map(|()| status)?,
        }
    };
    let status = status.map_err(failed)?;
    group.0 = None;
    let exit_code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8;
    Ok(ExecOutput { exit_code, stdout, stderr, notes: Vec::new() })
}

async fn read(
    stream: Option<impl AsyncRead + Unpin>,
    bytes: &mut Vec<u8>,
    limit: u64,
) -> Result<()> {
    if let Some(stream) = stream {
        stream.take(limit.saturating_add(1)).read_to_end(bytes).await.map_err(failed)?;
    }
    if bytes.len() as u64 > limit {
        return Err(Error::limit(Exceeded::bytes("what a line printed", limit, "limits.result")));
    }
    Ok(())
}

fn failed(error: io::Error) -> Error {
    Error::invalid(format!("the host's shell did not run it: {error}")).with_source(error)
}
