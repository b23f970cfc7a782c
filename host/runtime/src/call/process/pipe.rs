//! Pipes.

use std::sync::Arc;

use bytes::{Buf, BytesMut};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{IoFault, descriptor::length_to_read};
use crate::wasm::Reservation;

/// As on Linux.
const CAPACITY: usize = 64 << 10;

struct Pipe {
    state: Mutex<State>,
    is_bounded: bool,
    changed: Notify,
}

struct State {
    buffer: BytesMut,
    /// The most that the buffer has held since it was last empty, which is when it is freed.
    memory: Reservation,
    is_one_end_closed: bool,
}

impl Pipe {
    async fn wait_until(&self, is_met: impl Fn() -> bool) {
        loop {
            let changed = self.changed.notified();
            if is_met() {
                return;
            }
            changed.await;
        }
    }

    fn close_one_end(&self) {
        self.state.lock().is_one_end_closed = true;
        self.changed.notify_waiters();
    }
}

pub(super) fn pipe(is_bounded: bool, memory: Reservation) -> (PipeReader, PipeWriter) {
    let state = State { buffer: BytesMut::new(), memory, is_one_end_closed: false };
    let pipe = Arc::new(Pipe { state: state.into(), is_bounded, changed: Notify::new() });
    (PipeReader(Arc::clone(&pipe)), PipeWriter(pipe))
}

pub(super) struct PipeReader(Arc<Pipe>);

impl PipeReader {
    /// Returns `None` if the pipe is empty and may get more, and no bytes at its end.
    pub(super) fn try_read(&self, most: usize, delimiter: Option<u8>) -> Option<Vec<u8>> {
        let mut state = self.0.state.lock();
        if state.buffer.is_empty() {
            return state.is_one_end_closed.then(Vec::new);
        }
        let was_full = state.buffer.len() >= CAPACITY;
        let length = length_to_read(&state.buffer, most, delimiter);
        let bytes = state.buffer.get(..length)?.to_vec();
        state.buffer.advance(length);
        if state.buffer.is_empty() {
            state.buffer = BytesMut::new();
            state.memory.release();
        }
        if was_full && state.buffer.len() < CAPACITY {
            self.0.changed.notify_waiters();
        }
        Some(bytes)
    }

    pub(super) async fn wait_readable(&self) {
        let is_readable = || {
            let state = self.0.state.lock();
            !state.buffer.is_empty() || state.is_one_end_closed
        };
        self.0.wait_until(is_readable).await;
    }
}

impl Drop for PipeReader {
    fn drop(&mut self) {
        self.0.close_one_end();
    }
}

pub(super) struct PipeWriter(Arc<Pipe>);

impl PipeWriter {
    /// Takes all of `bytes`, so that two processes' writes never mix.
    pub(super) fn write(&self, bytes: &[u8]) -> Result<(), IoFault> {
        let state = &mut *self.0.state.lock();
        if state.is_one_end_closed {
            return Err(IoFault::BrokenPipe);
        }
        state.memory.raise_to(state.buffer.len() + bytes.len())?;
        if state.buffer.is_empty() {
            self.0.changed.notify_waiters();
        }
        state.buffer.extend_from_slice(bytes);
        Ok(())
    }

    /// Whether a write would not have to wait. One that would fail does not.
    pub(super) fn has_room(&self) -> bool {
        let state = self.0.state.lock();
        !self.0.is_bounded || state.buffer.len() < CAPACITY || state.is_one_end_closed
    }

    pub(super) async fn wait_for_room(&self) {
        self.0.wait_until(|| self.has_room()).await;
    }
}

impl Drop for PipeWriter {
    fn drop(&mut self) {
        self.0.close_one_end();
    }
}
