//! WASI's streams over descriptors: files, pipes and devices alike.

use bytes::Bytes;
use futures_util::FutureExt;
use std::sync::Arc;
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

use super::descriptor::{Refused, io_errno};
use crate::call::process::{Descriptor, IoFault, MAX_TRANSFER, Process};

pub(super) struct Reader {
    descriptor: Descriptor,
    /// What has gone wrong in a wait, for the next read to report.
    failure: Option<IoFault>,
}

impl Reader {
    pub(super) fn new(descriptor: Descriptor) -> Self {
        Self { descriptor, failure: None }
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Reader {
    async fn ready(&mut self) {
        self.failure = self.descriptor.wait_readable().await.err();
    }
}

#[wasmtime_wasi::async_trait]
impl InputStream for Reader {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        if let Some(failure) = self.failure.take() {
            return Err(failed(failure));
        }
        match self.descriptor.read(size, None).now_or_never() {
            Some(read) => to_stream(read, size),
            None => Ok(Bytes::new()),
        }
    }

    async fn blocking_read(&mut self, size: usize) -> StreamResult<Bytes> {
        to_stream(self.descriptor.read(size, None).await, size)
    }
}

fn to_stream(read: Result<Vec<u8>, IoFault>, size: usize) -> StreamResult<Bytes> {
    let bytes = read.map_err(failed)?;
    if bytes.is_empty() && size > 0 { Err(StreamError::Closed) } else { Ok(bytes.into()) }
}

pub(super) struct Writer {
    descriptor: Descriptor,
    /// Whom SIGPIPE ends.
    process: Option<Arc<Process>>,
    /// What has gone wrong in a wait, for the next check to report.
    failure: Option<IoFault>,
}

impl Writer {
    pub(super) fn new(descriptor: Descriptor, process: Option<Arc<Process>>) -> Self {
        Self { descriptor, process, failure: None }
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Writer {
    async fn ready(&mut self) {
        self.failure = self.descriptor.wait_for_room().await.err();
    }
}

impl OutputStream for Writer {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        if bytes.len() > MAX_TRANSFER {
            return Err(StreamError::trap("it wrote more than `check-write` allows"));
        }
        let written = self.descriptor.write_now(&bytes);
        written.map_err(|fault| failed(fault.raise_sigpipe(self.process.as_deref())))
    }

    /// Whatever has been written is visible to every reader already.
    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        if let Some(failure) = self.failure.take() {
            return Err(failed(failure));
        }
        Ok(if self.descriptor.has_room() { MAX_TRANSFER } else { 0 })
    }
}

/// The stream for a descriptor that a process has not been given.
pub(super) struct Closed;

#[wasmtime_wasi::async_trait]
impl Pollable for Closed {
    async fn ready(&mut self) {}
}

impl OutputStream for Closed {
    fn write(&mut self, _: Bytes) -> StreamResult<()> {
        Err(failed(IoFault::BadDescriptor))
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_TRANSFER)
    }
}

fn failed(fault: IoFault) -> StreamError {
    match io_errno(fault).downcast() {
        Ok(code) => StreamError::LastOperationFailed(code.into()),
        Err(error) => match error.downcast_ref() {
            Some(Refused(code, _)) => StreamError::LastOperationFailed((*code).into()),
            None => StreamError::Trap(error),
        },
    }
}
