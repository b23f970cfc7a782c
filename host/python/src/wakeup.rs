//! Tells an asyncio event loop that an operation can make progress, without taking the GIL.

use std::{
    io::{Read, Write},
    os::{fd::AsRawFd, unix::net::UnixStream},
    sync::Arc,
    task::{Wake, Waker},
};

use parking_lot::Mutex;
use pyo3::prelude::*;

/// A socket that is readable while some operation has been woken. Each operation has a key.
#[pyclass(frozen)]
pub(crate) struct WakeupSocket {
    reader: UnixStream,
    queue: Arc<WakeupQueue>,
}

/// The keys that have been woken. The socket holds one byte exactly while there are any.
struct WakeupQueue {
    writer: UnixStream,
    keys: Mutex<Vec<u64>>,
}

struct KeyWaker {
    queue: Arc<WakeupQueue>,
    key: u64,
}

impl Wake for KeyWaker {
    fn wake(self: Arc<Self>) {
        let mut keys = self.queue.keys.lock();
        if keys.is_empty() {
            // The write fails only if the event loop is gone.
            let _ = (&self.queue.writer).write(&[0]);
        }
        keys.push(self.key);
    }
}

impl WakeupSocket {
    pub(crate) fn waker(&self, key: u64) -> Waker {
        Arc::new(KeyWaker { queue: Arc::clone(&self.queue), key }).into()
    }
}

#[pymethods]
impl WakeupSocket {
    #[new]
    fn new() -> PyResult<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        Ok(Self { reader, queue: Arc::new(WakeupQueue { writer, keys: Mutex::default() }) })
    }

    fn fileno(&self) -> i32 {
        self.reader.as_raw_fd()
    }

    /// Returns the keys that have been woken since the last call.
    fn take(&self) -> Vec<u64> {
        let mut keys = self.queue.keys.lock();
        // There is no byte to read if no key has been woken.
        let _ = (&self.reader).read(&mut [0]);
        std::mem::take(&mut keys)
    }
}
