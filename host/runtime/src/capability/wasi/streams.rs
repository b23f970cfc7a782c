//! Streams over the sandbox's files.

use std::{
    pin::pin,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use bytes::Bytes;
use toolcell_sandbox::Opening;
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

use super::descriptor::{Open, Refused, errno};
use crate::{capability::Fault, lent::SharedTransaction};

/// The most bytes in one read or write.
pub(super) const STEP: usize = 1 << 20;

/// Runs a file operation to its end, for the stream methods that can't wait. Such an operation
/// only ever pauses to let other calls run, and one [`STEP`] is too short to need that.
pub(super) fn at_once<T>(operation: impl Future<Output = T>) -> T {
    let mut operation = pin!(operation);
    loop {
        if let Poll::Ready(done) = operation.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        {
            return done;
        }
    }
}

/// The grant was checked when the file was opened.
pub(super) struct FileStream {
    pub(super) transaction: SharedTransaction,
    pub(super) open: Arc<Open>,
    pub(super) opening: Opening,
    /// None appends.
    pub(super) offset: Option<u64>,
}

impl FileStream {
    fn advance(&mut self, len: usize) {
        self.offset = self.offset.map(|offset| offset.saturating_add(len as u64));
    }
}

fn failed(fault: impl Into<Fault>) -> StreamError {
    match errno(fault).downcast() {
        Ok(code) => StreamError::LastOperationFailed(code.into()),
        Err(error) => match error.downcast_ref() {
            Some(Refused(code, _)) => StreamError::LastOperationFailed((*code).into()),
            None => StreamError::Trap(error),
        },
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for FileStream {
    async fn ready(&mut self) {}
}

impl InputStream for FileStream {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let (offset, len) = (self.offset.unwrap_or(0), size.min(STEP) as u64);
        let bytes = {
            let fs = &mut self.transaction.borrow().map_err(failed)?.fs;
            at_once(fs.read_opened(self.opening, &self.open.path(), offset, len)).map_err(failed)?
        };
        self.advance(bytes.len());
        if bytes.is_empty() && size > 0 { Err(StreamError::Closed) } else { Ok(bytes.into()) }
    }
}

impl OutputStream for FileStream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let (offset, len) = (self.offset, bytes.len());
        if len > STEP {
            return Err(StreamError::trap("it wrote more than `check-write` allows"));
        }
        self.advance(len);
        let fs = &mut self.transaction.borrow().map_err(failed)?.fs;
        at_once(fs.write_at(&self.open.path(), offset, bytes)).map_err(failed)
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(STEP)
    }
}
