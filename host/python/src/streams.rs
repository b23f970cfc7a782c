//! A command's output on its way to a Python function, and its input from a Python iterator.
//!
//! Both go through the thread or task that waits for the command, as a Python tool's calls do.

use std::{
    io::{self, Cursor},
    sync::Arc,
};

use futures_util::stream;
use parking_lot::Mutex;
use pyo3::{prelude::*, pybacked::PyBackedBytes};
use tokio::{io::AsyncRead, sync::oneshot};
use tokio_util::io::StreamReader;
use toolcell::OutputStream;

use crate::op::send_to_waiter;

/// The name of a stream, and bytes that were written to it.
type Piece = (&'static str, Vec<u8>);

/// What a command has printed, and Python has not taken yet.
#[pyclass(frozen)]
#[derive(Clone, Default)]
pub(crate) struct Printed(Arc<Mutex<Vec<Piece>>>);

#[pymethods]
impl Printed {
    fn take(&self) -> Vec<Piece> {
        std::mem::take(&mut self.0.lock())
    }
}

/// A function for `Exec::on_output`. What is printed while Python is busy is joined.
pub(crate) fn output_sender() -> impl Fn(OutputStream, &[u8]) -> io::Result<()> {
    let printed = Printed::default();
    move |stream, bytes| {
        let name = match stream {
            OutputStream::Stdout => "stdout",
            OutputStream::Stderr => "stderr",
        };
        let mut pieces = printed.0.lock();
        if pieces.is_empty() {
            send_to_waiter(printed.clone());
        }
        match pieces.last_mut() {
            Some((last, piece)) if *last == name => piece.extend_from_slice(bytes),
            _ => pieces.push((name, bytes.to_vec())),
        }
        Ok(())
    }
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
