//! bashkit's asynchronous stdout and stderr, as writers that never wait.

use std::{
    cell::RefCell,
    collections::VecDeque,
    io::{self, Write},
    pin::Pin,
    task::Poll,
};

use bashkit::CommandOutput;

use super::{io_error, poll};

type PendingWrite = Pin<Box<dyn Future<Output = bashkit::Result<()>> + Send>>;

/// The writes to both streams that have not finished, in order.
#[derive(Default)]
pub(super) struct Queue(VecDeque<PendingWrite>);

impl Queue {
    pub(super) async fn finish(self) -> bashkit::Result<()> {
        for write in self.0 {
            write.await?;
        }
        Ok(())
    }
}

pub(super) struct Stream<'a> {
    output: &'a CommandOutput,
    queue: &'a RefCell<Queue>,
}

impl<'a> Stream<'a> {
    pub(super) fn new(output: &'a CommandOutput, queue: &'a RefCell<Queue>) -> Self {
        Self { output, queue }
    }
}

impl Write for Stream<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let output = self.output.clone();
        let owned = bytes.to_vec();
        let Queue(writes) = &mut *self.queue.borrow_mut();
        writes.push_back(Box::pin(async move { output.write_all(&owned).await }));
        while let Some(Poll::Ready(outcome)) = writes.front_mut().map(poll) {
            writes.pop_front();
            outcome.map_err(io_error)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
