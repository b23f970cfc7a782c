//! JSON-RPC as lines. Unlike rmcp's own transport, this answers every line that it can't parse, so
//! that no client waits for ever.

use std::{
    io::{self, Cursor},
    sync::Arc,
    time::Duration,
};

use rmcp::{
    ErrorData, RoleServer,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::Transport,
};
use serde::Serialize;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    sync::Mutex,
    task::JoinHandle,
    time::timeout,
};

use super::{
    frame::{Frame, Refusal},
    id::IdScanner,
};

/// How long a client that has stopped reading can hold up the end.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// rmcp drops its calls of `receive` and `send` at any time, so all progress is kept in here.
pub(super) struct LineTransport {
    input: BufReader<Box<dyn AsyncRead + Send + Unpin>>,
    max_line: usize,
    line: Vec<u8>,
    /// Set while the rest of a line that is too long is being passed over.
    skipped: Option<IdScanner>,
    output: Arc<Mutex<Output>>,
    /// Nothing more is read until this refusal is written.
    refusing: Option<JoinHandle<io::Result<()>>>,
}

struct Output {
    writer: Box<dyn AsyncWrite + Send + Unpin>,
    unsent: Cursor<Vec<u8>>,
}

impl Output {
    async fn flush(&mut self) -> io::Result<()> {
        self.writer.write_all_buf(&mut self.unsent).await?;
        self.unsent = Cursor::default();
        self.writer.flush().await
    }
}

async fn write_line(output: Arc<Mutex<Output>>, message: impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(&message)?;
    line.push(b'\n');
    let mut output = output.lock().await;
    if !output.unsent.get_ref().is_empty() {
        output.flush().await?;
    }
    output.unsent = Cursor::new(line);
    output.flush().await
}

impl LineTransport {
    pub(super) fn new(
        input: Box<dyn AsyncRead + Send + Unpin>,
        writer: Box<dyn AsyncWrite + Send + Unpin>,
        max_line: usize,
    ) -> Self {
        Self {
            input: BufReader::with_capacity(64 << 10, input),
            max_line,
            line: Vec::new(),
            skipped: None,
            output: Arc::new(Mutex::new(Output { writer, unsent: Cursor::default() })),
            refusing: None,
        }
    }

    /// The next line that is not blank, parsed. Returns `None` at the end of the input.
    async fn read(&mut self) -> io::Result<Option<Result<ClientJsonRpcMessage, Refusal>>> {
        loop {
            let room = self.max_line.saturating_sub(self.line.len()) as u64;
            (&mut self.input).take(room).read_until(b'\n', &mut self.line).await?;
            let line = std::mem::take(&mut self.line);
            let is_whole = line.ends_with(b"\n");
            if !is_whole && line.len() >= self.max_line {
                self.skipped.get_or_insert_default().feed(&line);
            } else if let Some(mut scanner) = self.skipped.take() {
                scanner.feed(&line);
                let why = format!(
                    "the message is longer than {} bytes (limits.arguments)",
                    self.max_line
                );
                return Ok(Some(Err(Refusal::new(scanner, ErrorData::invalid_request(why, None)))));
            } else if !line.trim_ascii().is_empty() {
                return Ok(Some(Frame::split(&line).and_then(Frame::parse)));
            } else if !is_whole {
                return Ok(None);
            }
        }
    }
}

impl Transport<RoleServer> for LineTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        write_line(Arc::clone(&self.output), message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(refusing) = &mut self.refusing {
                let written = refusing.await;
                self.refusing = None;
                written.ok()?.ok()?;
            }
            let read = self.read().await;
            match read.inspect_err(|error| tracing::error!("can't read stdin: {error}")).ok()?? {
                Ok(message) => return Some(message),
                Err(refusal) => {
                    let write = write_line(Arc::clone(&self.output), refusal);
                    self.refusing = Some(tokio::spawn(write));
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        let output = Arc::clone(&self.output);
        timeout(CLOSE_TIMEOUT, async move { output.lock().await.flush().await }).await?
    }
}
