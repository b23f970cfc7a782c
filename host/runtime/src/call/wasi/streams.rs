//! Streams over the sandbox's files.
//!
//! A stream's `read` and `write` can't wait, and most need not. But the first write to a large file
//! of the host copies all of it. Such an operation is put off until the guest waits for the stream,
//! where a timeout or a cancellation can end it.

use std::{
    collections::VecDeque,
    mem,
    pin::pin,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::MutexGuard;
use toolcell_sandbox::{self as sandbox, OpenFileId, Savepoint, Transaction};
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

use super::descriptor::{Open, Refused, errno};
use crate::call::{SharedTransaction, guest::Fault};

/// The most bytes in one read or write.
pub(super) const STEP: usize = 1 << 20;

/// How often an operation may pause before it is put off. One [`STEP`] alone pauses once or twice.
const MAX_PAUSES: usize = 8;

/// The most writes that may be put off at once. A stream permits none while any is.
const MAX_BACKLOG: usize = 16;

/// Whatever a write does to a file of up to this size is quick.
const SMALL: u64 = 8 << 20;

/// Runs a short file operation on local storage to its end.
///
/// Such an operation never waits for anything. It pauses only to let other tasks run, so every poll
/// makes progress. Storage that machines share does wait for the network, and must not get here.
fn without_pausing<T>(operation: impl Future<Output = T>) -> T {
    let mut operation = pin!(operation);
    let mut context = Context::from_waker(Waker::noop());
    loop {
        if let Poll::Ready(done) = operation.as_mut().poll(&mut context) {
            return done;
        }
    }
}

/// Runs a file operation without waiting. If it turns out to be long, it is dropped unfinished.
fn if_quick<T>(operation: impl Future<Output = T>) -> Option<T> {
    let mut operation = pin!(operation);
    let mut context = Context::from_waker(Waker::noop());
    (0..=MAX_PAUSES).find_map(|_| match operation.as_mut().poll(&mut context) {
        Poll::Ready(done) => Some(done),
        Poll::Pending => None,
    })
}

#[derive(Clone)]
struct Write {
    open: Arc<Open>,
    /// None appends.
    offset: Option<u64>,
    bytes: Bytes,
}

impl Write {
    /// If the future is dropped, none of the write has happened.
    async fn run(self, transaction: MutexGuard<'_, Transaction>) -> sandbox::Result<()> {
        let mut undo = RollBackOnDrop { transaction, savepoint: None };
        undo.savepoint = Some(undo.transaction.savepoint());
        let path = self.open.path();
        let written = undo.transaction.fs.write_at(&path, self.offset, self.bytes).await;
        if let Some(savepoint) = undo.savepoint.take() {
            undo.transaction.release(savepoint);
        }
        written
    }
}

struct RollBackOnDrop<'a> {
    transaction: MutexGuard<'a, Transaction>,
    savepoint: Option<Savepoint>,
}

impl Drop for RollBackOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(savepoint) = self.savepoint.take() {
            self.transaction.roll_back(savepoint);
        }
    }
}

/// The writes of one guest that have been put off, in order.
#[derive(Default)]
pub(super) struct Backlog(Mutex<VecDeque<Write>>);

impl Backlog {
    fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    /// Carries out the writes, up to and including the first that fails.
    pub(super) async fn finish(&self, transaction: &SharedTransaction) -> sandbox::Result<()> {
        while !self.is_empty() {
            let transaction = transaction.borrow_when_free().await;
            let Some(write) = self.0.lock().front().cloned() else { break };
            let written = write.run(transaction).await;
            self.0.lock().pop_front();
            written?;
        }
        Ok(())
    }
}

/// The grant was checked when the file was opened.
pub(super) struct FileStream {
    pub(super) transaction: SharedTransaction,
    pub(super) backlog: Arc<Backlog>,
    pub(super) open: Arc<Open>,
    pub(super) opening: OpenFileId,
    /// None appends.
    pub(super) offset: Option<u64>,
    pub(super) deferred: Deferred,
    /// Whether a write may have to fetch part of the file over the network.
    pub(super) is_remote: bool,
}

/// What a stream has put off, or has to report of it.
#[derive(Default)]
pub(super) enum Deferred {
    #[default]
    Nothing,
    /// A read of this many bytes.
    Read(usize),
    /// What that read gave.
    Bytes(Bytes),
    Failure(sandbox::Error),
}

impl FileStream {
    fn advance(&mut self, len: usize) {
        self.offset = self.offset.map(|offset| offset.saturating_add(len as u64));
    }

    async fn read_now(&self, size: usize) -> sandbox::Result<Bytes> {
        let offset = self.offset.unwrap_or(0);
        let path = self.open.path();
        let mut transaction = self.transaction.borrow_when_free().await;
        let read = transaction.fs.read_opened(self.opening, &path, offset, size.min(STEP) as u64);
        read.await.map(Bytes::from)
    }

    async fn finish_writes(&mut self) {
        if let Err(error) = self.backlog.finish(&self.transaction).await {
            self.deferred = Deferred::Failure(error);
        }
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
    async fn ready(&mut self) {
        self.finish_writes().await;
        if let Deferred::Read(size) = self.deferred {
            let read = self.read_now(size).await;
            self.deferred = read.map_or_else(Deferred::Failure, Deferred::Bytes);
        }
    }
}

impl InputStream for FileStream {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let read = match mem::take(&mut self.deferred) {
            Deferred::Failure(error) => Some(Err(error)),
            Deferred::Bytes(bytes) => Some(Ok(bytes.slice(..size.min(bytes.len())))),
            Deferred::Nothing | Deferred::Read(_) => if_quick(self.read_now(size)),
        };
        let Some(bytes) = read.transpose().map_err(failed)? else {
            self.deferred = Deferred::Read(size.max(1));
            return Ok(Bytes::new());
        };
        self.advance(bytes.len());
        if bytes.is_empty() && size > 0 { Err(StreamError::Closed) } else { Ok(bytes) }
    }
}

impl OutputStream for FileStream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let len = bytes.len();
        // A permit that was given before another stream's write was put off is still good.
        if len > STEP || self.backlog.0.lock().len() >= MAX_BACKLOG {
            return Err(StreamError::trap("it wrote more than `check-write` allows"));
        }
        let offset = self.offset;
        self.advance(len);
        let mut transaction = self.transaction.borrow().map_err(failed)?;
        // Most writes are spared the cost of a savepoint.
        let is_small = self.open.size.max(offset.unwrap_or(0)) <= SMALL;
        if is_small && !self.is_remote && self.backlog.is_empty() {
            let path = self.open.path();
            return without_pausing(transaction.fs.write_at(&path, offset, bytes)).map_err(failed);
        }
        let write = Write { open: Arc::clone(&self.open), offset, bytes };
        // Behind another stream's write, this one must wait its turn.
        let written =
            if self.backlog.is_empty() { if_quick(write.clone().run(transaction)) } else { None };
        match written {
            Some(written) => written.map_err(failed),
            None => {
                self.backlog.0.lock().push_back(write);
                Ok(())
            }
        }
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        if let Deferred::Failure(error) = mem::take(&mut self.deferred) {
            return Err(failed(error));
        }
        Ok(if self.backlog.is_empty() { STEP } else { 0 })
    }
}
