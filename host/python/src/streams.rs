//! A command's output on its way to a Python function, and its input from a Python iterator.
//!
//! Both go through the thread or task that waits for the command, as a Python tool's calls do.

use std::io::{self, Cursor};

use futures_util::stream;
use parking_lot::Mutex;
use pyo3::{prelude::*, pybacked::PyBackedBytes};
use tokio::{io::AsyncRead, sync::oneshot};
use tokio_util::io::StreamReader;
use toolcell::OutputStream;

use crate::op::send_to_waiter;

/// Something that a command has printed.
#[pyclass(frozen)]
pub(crate) struct Printed {
    #[pyo3(get)]
    stream: &'static str,
    #[pyo3(get)]
    data: Vec<u8>,
}

pub(crate) fn send_output(stream: OutputStream, bytes: &[u8]) -> io::Result<()> {
    let stream = match stream {
        OutputStream::Stdout => "stdout",
        OutputStream::Stderr => "stderr",
    };
    send_to_waiter(Printed { stream, data: bytes.to_vec() });
    Ok(())
}

/// A command's wish for more input.
#[pyclass(frozen)]
pub(crate) struct InputRequest(Mutex<Option<oneshot::Sender<Option<Vec<u8>>>>>);

#[pymethods]
impl InputRequest {
    /// `None` is the end of the input.
    fn reply(&self, data: Option<PyBackedBytes>) {
        if let Some(sender) = self.0.lock().take() {
            // The receiver is gone if the command has ended.
            let _ = sender.send(data.map(|data| data.to_vec()));
        }
    }
}

pub(crate) fn requested_input() -> impl AsyncRead + Send + 'static {
    StreamReader::new(stream::try_unfold((), |()| async {
        let (sender, reply) = oneshot::channel();
        send_to_waiter(InputRequest(Mutex::new(Some(sender))));
        let data = reply.await.map_err(io::Error::other)?;
        io::Result::Ok(data.map(|data| (Cursor::new(data), ())))
    }))
}
