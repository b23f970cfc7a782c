//! What a tool prints, which goes to the log, and the refusals that WASI could not pass on.

use std::{mem, sync::Arc};

use bytes::Bytes;
use parking_lot::Mutex;
use toolcell_sandbox::Exceeded;
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

use crate::{Error, Result};

/// How much of the end of stderr explains a crash.
pub(crate) const STDERR_TAIL: usize = 2 << 10;

/// How many lines of each stream a call can add to the log.
const LOGGED_LINES: usize = 1000;

fn is_informative(line: &str) -> bool {
    !line.trim().is_empty() && !line.starts_with("note: run with `RUST_BACKTRACE")
}

#[derive(Default)]
struct Captured {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    charged: u64,
    /// The last refusal that the guest could only be given as an error code.
    refusal: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Capture {
    captured: Arc<Mutex<Captured>>,
    limit: u64,
    is_stderr: bool,
}

impl Capture {
    /// `limit` bounds all that is printed and logged.
    pub(crate) fn new(limit: u64) -> Self {
        Self { captured: Arc::default(), limit, is_stderr: false }
    }

    pub(super) fn stderr(&self) -> Self {
        Self { is_stderr: true, ..self.clone() }
    }

    pub(crate) fn charge(&self, bytes: usize) -> Result<()> {
        let mut captured = self.captured.lock();
        captured.charged = captured.charged.saturating_add(bytes as u64);
        if captured.charged > self.limit {
            return Err(Error::limit(Exceeded::bytes(
                "what it printed and logged",
                self.limit,
                "limits.log",
            )));
        }
        Ok(())
    }

    pub(super) fn refused(&self, why: String) {
        self.captured.lock().refusal = Some(why);
    }

    fn append(&self, bytes: &[u8]) -> Result<()> {
        self.charge(bytes.len())?;
        let Captured { stdout, stderr, .. } = &mut *self.captured.lock();
        if self.is_stderr { stderr } else { stdout }.extend_from_slice(bytes);
        Ok(())
    }

    pub(crate) fn last_refusal(&self) -> Option<String> {
        self.captured.lock().refusal.clone()
    }

    /// Logs what has been printed, and forgets all that has been captured.
    pub(crate) fn log(&self, plugin: &str) {
        let captured = mem::take(&mut *self.captured.lock());
        for (stream, bytes) in [("stdout", &captured.stdout), ("stderr", &captured.stderr)] {
            let text = String::from_utf8_lossy(bytes);
            for line in text.lines().filter(|line| is_informative(line)).take(LOGGED_LINES) {
                tracing::info!(target: "guest", plugin, stream, "{line:?}");
            }
        }
    }

    pub(crate) fn stderr_tail(&self) -> Option<String> {
        tail(&self.captured.lock().stderr)
    }
}

/// The informative lines at the end of `stderr`.
pub(crate) fn tail(stderr: &[u8]) -> Option<String> {
    let stderr = String::from_utf8_lossy(stderr);
    let lines: Vec<_> = stderr.lines().filter(|line| is_informative(line)).collect();
    let text = lines.join("\n");
    let tail = text.get(text.ceil_char_boundary(text.len().saturating_sub(STDERR_TAIL))..)?;
    (!tail.is_empty()).then(|| tail.to_owned())
}

#[wasmtime_wasi::async_trait]
impl Pollable for Capture {
    async fn ready(&mut self) {}
}

impl OutputStream for Capture {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.append(&bytes).map_err(|error| StreamError::Trap(error.into()))
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}
