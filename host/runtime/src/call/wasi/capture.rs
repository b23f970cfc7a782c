//! A guest's stdout and stderr. A command's are its result, and a tool's go to the log.

use std::{
    io, mem,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use toolcell_sandbox::Exceeded;
use wasmtime_wasi::{
    cli::{IsTerminal, StdoutStream},
    p2::{OutputStream, Pollable, StreamError, StreamResult},
};

use crate::{Error, Result};

/// How much of the end of stderr explains a crash.
const STDERR_TAIL: usize = 2 << 10;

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
    key: &'static str,
    is_stderr: bool,
}

impl Capture {
    /// `key` names the limit on all that is printed and logged.
    pub(crate) fn new(limit: u64, key: &'static str) -> Self {
        Self { captured: Arc::default(), limit, key, is_stderr: false }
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
                self.key,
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

    /// Returns stdout and stderr, and forgets all that has been captured.
    pub(crate) fn take(&self) -> (Vec<u8>, Vec<u8>) {
        let Captured { stdout, stderr, .. } = mem::take(&mut *self.captured.lock());
        (stdout, stderr)
    }

    pub(crate) fn log(&self, plugin: &str) {
        let captured = self.captured.lock();
        for (stream, bytes) in [("stdout", &captured.stdout), ("stderr", &captured.stderr)] {
            let text = String::from_utf8_lossy(bytes);
            for line in text.lines().filter(|line| is_informative(line)).take(LOGGED_LINES) {
                tracing::info!(target: "guest", plugin, stream, "{line:?}");
            }
        }
    }

    pub(crate) fn stderr_tail(&self) -> Option<String> {
        let captured = self.captured.lock();
        let stderr = String::from_utf8_lossy(&captured.stderr);
        let lines: Vec<_> = stderr.lines().filter(|line| is_informative(line)).collect();
        let text = lines.join("\n");
        let tail = text.get(text.ceil_char_boundary(text.len().saturating_sub(STDERR_TAIL))..)?;
        (!tail.is_empty()).then(|| tail.to_owned())
    }
}

impl IsTerminal for Capture {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Capture {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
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

impl AsyncWrite for Capture {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Poll::Ready(self.append(bytes).map(|()| bytes.len()).map_err(io::Error::other))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
