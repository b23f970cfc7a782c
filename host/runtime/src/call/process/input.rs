//! The stdin that a command's caller gives it.

use std::{pin::Pin, sync::Arc};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::descriptor::length_to_read;
use crate::{Error, Result, call::CallInfo};

const BUFFER: usize = 64 << 10;

pub(crate) type InputStream = Arc<tokio::sync::Mutex<Pin<Box<dyn AsyncRead + Send>>>>;

/// To a process it is a pipe. A stream is read only when a process asks for input.
pub(crate) struct Input {
    state: Mutex<State>,
    stream: Option<(InputStream, Arc<CallInfo>)>,
}

struct State {
    buffer: Bytes,
    /// Whether nothing follows the buffer.
    is_complete: bool,
}

impl Input {
    pub(crate) fn from_bytes(buffer: Bytes) -> Self {
        Self { state: State { buffer, is_complete: true }.into(), stream: None }
    }

    pub(crate) fn from_stream(stream: InputStream, info: Arc<CallInfo>) -> Self {
        let state = State { buffer: Bytes::new(), is_complete: false };
        Self { state: state.into(), stream: Some((stream, info)) }
    }

    /// Returns `None` if it would have to wait, and no bytes at the end.
    pub(super) fn try_read(&self, most: usize, delimiter: Option<u8>) -> Option<Vec<u8>> {
        let mut state = self.state.lock();
        if state.buffer.is_empty() && !state.is_complete {
            return None;
        }
        let length = length_to_read(&state.buffer, most, delimiter);
        Some(state.buffer.split_to(length).into())
    }

    pub(super) async fn wait_readable(&self) -> Result<()> {
        let Some((stream, info)) = &self.stream else { return Ok(()) };
        let mut stream = stream.lock().await;
        if self.try_read(0, None).is_some() {
            return Ok(());
        }
        info.restart.rule_out()?;
        let mut bytes = Vec::with_capacity(BUFFER);
        stream.read_buf(&mut bytes).await.map_err(|error| Error::io("can't read stdin", error))?;
        *self.state.lock() = State { is_complete: bytes.is_empty(), buffer: bytes.into() };
        Ok(())
    }
}
