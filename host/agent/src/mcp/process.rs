//! A server's process, which does not outlive its handle or this process.

use std::{io, process::Stdio, sync::Arc, time::Duration};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    task::JoinHandle,
    time::timeout,
};
use toolcell::net::Mask;

/// This script leads the server's process group. It reads the server's pid, and then waits for the
/// end of its own stdin, which comes however this process ends, even by `kill -9`. The server's
/// stdin ends at the same time. As MCP asks, a server that stays gets SIGTERM after two seconds, and
/// SIGKILL after two more; so does all that it has started.
const WATCHDOG: &str = r#"
trap '' TERM HUP TTIN TTOU
read -r server
read -r nothing
for signal in TERM KILL; do
    tries=20
    while kill -0 "$server" && [ "$((tries -= 1))" -ge 0 ]; do sleep 0.1; done
    kill -s "$signal" 0
done"#;

/// How many bytes from the end of its stderr explain a server's end.
const STDERR_KEPT: usize = 800;

/// How long the exit status and the rest of stderr may follow the end of stdout.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct Process {
    child: Child,
    /// Dropping it closes its stdin.
    _watchdog: Child,
    /// The task that logs the server's stderr, and returns the last bytes of it.
    stderr: JoinHandle<Vec<u8>>,
    ending: Ending,
}

/// How a process has ended, once it has.
#[derive(Clone, Default)]
pub(super) struct Ending(Arc<Mutex<Option<String>>>);

impl Ending {
    pub(super) fn get(&self) -> Option<String> {
        self.0.lock().clone()
    }
}

impl Process {
    /// `mask` is for its stderr, which is logged under the name of its `connection`.
    pub(super) async fn spawn(
        connection: &str,
        mut command: Command,
        mask: Mask,
    ) -> Result<(Self, ChildStdin, ChildStdout), String> {
        let mut watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG, "toolcell-watchdog"])
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .map_err(|error| format!("can't start /bin/sh, which is to stop it again: {error}"))?;
        let group = watchdog.id().expect("it has not been waited for").cast_signed();

        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let spawned = command.process_group(group).spawn();
        let mut child = spawned.map_err(|error| not_started(&command, &error))?;
        let id = format!("{}\n", child.id().expect("it has not been waited for"));
        let told = watchdog.stdin.as_mut().expect("it is piped").write_all(id.as_bytes()).await;
        told.map_err(|error| format!("/bin/sh, which is to stop it again, has ended: {error}"))?;

        let stdin = child.stdin.take().expect("it is piped");
        let stdout = child.stdout.take().expect("it is piped");
        let stderr = child.stderr.take().expect("it is piped");
        let stderr = tokio::spawn(log(connection.into(), stderr, mask));
        Ok((Self { child, _watchdog: watchdog, stderr, ending: Ending::default() }, stdin, stdout))
    }

    pub(super) fn ending(&self) -> Ending {
        self.ending.clone()
    }

    /// Finds out how it has ended, once its stdout has. The future may be dropped and made again.
    pub(super) async fn note_ending(&mut self) {
        if self.ending.get().is_some() {
            return;
        }
        let mut how = match timeout(EXIT_TIMEOUT, self.child.wait()).await {
            Ok(Ok(status)) => format!("its program has ended ({status})"),
            _ => "its program has closed its stdout".into(),
        };
        if let Ok(Ok(last)) = timeout(EXIT_TIMEOUT, &mut self.stderr).await
            && !last.trim_ascii().is_empty()
        {
            how += &format!(", and last wrote: {}", String::from_utf8_lossy(last.trim_ascii()));
        }
        *self.ending.0.lock() = Some(how);
    }
}

fn not_started(command: &Command, error: &io::Error) -> String {
    let program = command.as_std().get_program().to_string_lossy();
    let advice = match error.kind() {
        io::ErrorKind::NotFound if program.contains(' ') => {
            "; `command` is the program alone, and the rest goes in `args`"
        }
        io::ErrorKind::NotFound => "; install it, or give its path as `command`",
        _ => "",
    };
    format!("can't start `{program}`: {error}{advice}")
}

/// Logs a server's stderr until it ends, and returns its last bytes.
async fn log(connection: String, mut stderr: ChildStderr, mut mask: Mask) -> Vec<u8> {
    let mut last = Vec::new();
    let mut chunk = vec![0; 4096];
    while let Ok(count @ 1..) = stderr.read(&mut chunk).await {
        let masked = mask.push(Bytes::copy_from_slice(&chunk[..count]));
        tracing::info!(connection, "{:?}", String::from_utf8_lossy(masked.trim_ascii_end()));
        last.extend_from_slice(&masked);
        last.drain(..last.len().saturating_sub(STDERR_KEPT));
    }
    last.extend_from_slice(&mask.finish());
    last
}
