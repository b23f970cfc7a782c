//! An operation that Python can block on, poll from an event loop, or cancel.

use std::{
    future::poll_fn,
    task::{Context, Poll},
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use pyo3::{IntoPyObjectExt, exceptions::PyRuntimeError, prelude::*};
use tokio::{runtime::Runtime, sync::mpsc};
use tokio_util::task::AbortOnDropHandle;
use toolcell::{Error, ErrorKind};

use crate::{process::ProcessLocal, values::raise, wakeup::WakeupSocket};

/// How often a blocked thread looks for Ctrl-C.
const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// A value that becomes a Python object once the GIL is held.
type Deferred = Box<dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send>;

fn defer<T: for<'py> IntoPyObject<'py> + Send + 'static>(value: T) -> Deferred {
    Box::new(|py: Python<'_>| value.into_py_any(py))
}

tokio::task_local! {
    /// The channel to the Python thread or task that waits for the running operation.
    static WAITER: mpsc::UnboundedSender<Deferred>;
}

/// Makes the `wait` or `poll` of the running operation return `invocation`.
pub(crate) fn send_to_waiter<T: for<'py> IntoPyObject<'py> + Send + 'static>(invocation: T) {
    // If nobody waits, the invocation is dropped, and that fails the call that made it.
    let _ = WAITER.try_with(|waiter| waiter.send(defer(invocation)));
}

struct Running {
    future: BoxFuture<'static, toolcell::Result<Deferred>>,
    is_spawned: bool,
    invocations: mpsc::UnboundedReceiver<Deferred>,
}

/// An operation, which starts when it is first waited for or polled.
#[pyclass(frozen)]
pub(crate) struct Op(Mutex<Option<ProcessLocal<Running>>>);

enum Event {
    Done(toolcell::Result<Deferred>),
    Invoked(Deferred),
}

impl Running {
    /// Moves the future to a task, so that it runs and its time limits hold whatever Python does.
    fn spawn(&mut self, runtime: &Runtime) {
        if !std::mem::replace(&mut self.is_spawned, true) {
            let future = std::mem::replace(&mut self.future, std::future::pending().boxed());
            let crashed = |error| {
                Err(Error::new(ErrorKind::Trap, format!("toolcell itself has failed: {error}")))
            };
            self.future = AbortOnDropHandle::new(runtime.spawn(future))
                .map(move |joined| joined.unwrap_or_else(crashed))
                .boxed();
        }
    }

    fn poll(&mut self, runtime: &Runtime, context: &mut Context<'_>) -> Poll<Event> {
        if let Poll::Ready(done) = self.future.poll_unpin(context) {
            let Ok(last) = self.invocations.try_recv() else {
                return Poll::Ready(Event::Done(done));
            };
            // A command's output comes before its result.
            self.future = std::future::ready(done).boxed();
            self.is_spawned = true;
            return Poll::Ready(Event::Invoked(last));
        }
        let Poll::Ready(Some(invocation)) = self.invocations.poll_recv(context) else {
            return Poll::Pending;
        };
        self.spawn(runtime);
        Poll::Ready(Event::Invoked(invocation))
    }
}

impl Op {
    pub(crate) fn new<T>(work: impl Future<Output = toolcell::Result<T>> + Send + 'static) -> Self
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        let (waiter, invocations) = mpsc::unbounded_channel();
        let future = WAITER.scope(waiter, work).map(|result| result.map(defer)).boxed();
        Self(Mutex::new(Some(ProcessLocal::new(Running {
            future,
            is_spawned: false,
            invocations,
        }))))
    }

    fn take(&self) -> PyResult<(&'static Runtime, Running)> {
        let running = self.0.lock().take();
        running.ok_or_else(|| PyRuntimeError::new_err("the operation has ended"))?.into_inner()
    }

    fn deliver(
        &self,
        py: Python<'_>,
        running: Running,
        event: Option<Event>,
    ) -> PyResult<Py<PyAny>> {
        let pending = match event {
            Some(Event::Done(done)) => return done.map_err(raise)?(py),
            Some(Event::Invoked(invocation)) => invocation(py),
            None => Ok(py.Ellipsis()),
        };
        *self.0.lock() = Some(ProcessLocal::new(running));
        pending
    }
}

#[pymethods]
impl Op {
    /// Blocks until the operation ends, a Python tool must run, or it is time to check for Ctrl-C.
    /// The guest runs on the calling thread, which saves two thread switches.
    fn wait(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let (runtime, mut running) = self.take()?;
        let event = py.detach(|| {
            runtime.block_on(async {
                tokio::select! {
                    biased;
                    event = poll_fn(|context| running.poll(runtime, context)) => Some(event),
                    // An `async` block, so that a call which ends at once sets no timer.
                    () = async { tokio::time::sleep(SIGNAL_CHECK_INTERVAL).await } => None,
                }
            })
        });
        if event.is_none() {
            // The next `wait` may be late, because another thread can keep the GIL for long.
            running.spawn(runtime);
        }
        self.deliver(py, running, event)
    }

    fn poll(&self, py: Python<'_>, wakeups: &WakeupSocket, key: u64) -> PyResult<Py<PyAny>> {
        let (runtime, mut running) = self.take()?;
        running.spawn(runtime);
        let event = match running.poll(runtime, &mut Context::from_waker(&wakeups.waker(key))) {
            Poll::Ready(event) => Some(event),
            Poll::Pending => None,
        };
        self.deliver(py, running, event)
    }

    fn cancel(&self) {
        *self.0.lock() = None;
    }
}
