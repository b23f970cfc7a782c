//! Running work on other tasks and threads. Each function passes a panic on to its caller.

use futures_util::future::BoxFuture;
use tokio::task::JoinHandle;

use crate::{Error, Result};

/// Runs `work` on a thread that may block, and to its end even if the returned future is dropped.
pub(crate) async fn off_executor<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let runtime = tokio::runtime::Handle::current();
    let work: BoxFuture<'static, Result<T>> = Box::pin(work);
    blocking(move || runtime.block_on(work)).await
}

/// Runs `work` on a thread that may block.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let work: Box<dyn FnOnce() -> Result<T> + Send> = Box::new(work);
    join(tokio::task::spawn_blocking(work)).await
}

/// Runs `work` on the executor, and to its end even if the returned future is dropped.
pub(crate) async fn detached<T: Send + 'static>(work: BoxFuture<'static, Result<T>>) -> Result<T> {
    join(tokio::spawn(work)).await
}

async fn join<T>(task: JoinHandle<Result<T>>) -> Result<T> {
    match task.await {
        Ok(result) => result,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        Err(error) => Err(Error::io("shutting down")(error.into())),
    }
}
