//! How an event loop hears that an operation can go on, without anyone taking the GIL to tell it.

use std::{
    io::{Read, Write},
    os::{fd::AsRawFd, unix::net::UnixStream},
    sync::Arc,
    task::{Wake, Waker},
};

use parking_lot::Mutex;
use pyo3::prelude::*;

/// A socket that is readable while there are keys to take.
#[pyclass(frozen)]
pub(crate) struct Bell {
    heard: UnixStream,
    rope: Arc<Rope>,
}

struct Rope {
    socket: UnixStream,
    keys: Mutex<Vec<u64>>,
}

struct Pull(Arc<Rope>, u64);

impl Wake for Pull {
    fn wake(self: Arc<Self>) {
        let mut keys = self.0.keys.lock();
        if keys.is_empty() {
            // It fails only if the loop is gone.
            drop((&self.0.socket).write(&[0]));
        }
        keys.push(self.1);
    }
}

impl Bell {
    pub(crate) fn waker(&self, key: u64) -> Waker {
        Arc::new(Pull(Arc::clone(&self.rope), key)).into()
    }
}

#[pymethods]
impl Bell {
    #[new]
    fn new() -> PyResult<Self> {
        let (heard, socket) = UnixStream::pair()?;
        heard.set_nonblocking(true)?;
        Ok(Self { heard, rope: Rope { socket, keys: Mutex::default() }.into() })
    }

    fn fileno(&self) -> i32 {
        self.heard.as_raw_fd()
    }

    fn take(&self) -> Vec<u64> {
        let mut keys = self.rope.keys.lock();
        drop((&self.heard).read(&mut [0]));
        std::mem::take(&mut keys)
    }
}
