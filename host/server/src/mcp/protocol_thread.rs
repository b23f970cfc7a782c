//! One thread for a connection's protocol, and for the calls that take only a moment.
//!
//! A message passes through four tasks. On a runtime with several threads each of those may wake
//! another, which takes longer than a short call does.

use std::{io, panic};

use futures_util::future::poll_immediate;
use tokio::{
    runtime::{Builder, Handle, Runtime},
    task::JoinSet,
};

/// The runtime is in an `Option` so that `drop` can shut it down without blocking.
pub(super) struct ProtocolThread(Option<Runtime>);

impl ProtocolThread {
    pub(super) fn new() -> io::Result<Self> {
        let mut builder = Builder::new_multi_thread();
        Ok(Self(Some(builder.worker_threads(1).thread_name("toolcell-mcp").enable_all().build()?)))
    }

    pub(super) async fn run<T: Send + 'static>(
        self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> io::Result<T> {
        Ok(self.0.as_ref().expect("only dropping takes it").spawn(work).await?)
    }
}

impl Drop for ProtocolThread {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

/// Runs `work` until it first waits or yields, and from then on beside other work, on `runtime`.
/// Its timers, sockets and tasks are that runtime's throughout. Dropping the future drops it.
pub(super) async fn begin_here<T: Send + 'static>(
    mut work: impl Future<Output = T> + Unpin + Send + 'static,
    runtime: &Handle,
) -> T {
    let entered = std::future::poll_fn(|context| {
        let _entered = runtime.enter();
        std::pin::Pin::new(&mut work).poll(context)
    });
    if let Some(done) = poll_immediate(entered).await {
        return done;
    }
    let mut task = JoinSet::new();
    task.spawn_on(work, runtime);
    match task.join_next().await {
        Some(Ok(done)) => done,
        Some(Err(error)) if error.is_panic() => panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and the protocol thread with it.
        _ => std::future::pending().await,
    }
}
