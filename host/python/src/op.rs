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

use crate::{
    bell::Bell,
    invocation::{CALLER, Invocation},
    process::Owned,
    values::raise,
};

/// How often a blocked thread looks for Ctrl-C.
const SIGNALS: Duration = Duration::from_millis(50);

/// A result, which becomes an object once the GIL is held.
type Done = Box<dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send>;

struct Running {
    future: BoxFuture<'static, toolcell::Result<Done>>,
    is_spawned: bool,
    invocations: mpsc::UnboundedReceiver<Invocation>,
}

/// Nothing runs until it is waited for.
#[pyclass(frozen)]
pub(crate) struct Op(Mutex<Option<Owned<Running>>>);

enum Event {
    Done(toolcell::Result<Done>),
    Invoked(Invocation),
}

impl Running {
    /// From here on it runs, and its time limits hold, whatever Python does.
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
            return Poll::Ready(Event::Done(done));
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
        let (caller, invocations) = mpsc::unbounded_channel();
        let later = |value: T| Box::new(|py: Python<'_>| value.into_py_any(py)) as Done;
        let future = CALLER.scope(caller, work).map(move |result| result.map(later)).boxed();
        Self(Mutex::new(Some(Owned::new(Running { future, is_spawned: false, invocations }))))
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
            Some(Event::Invoked(invocation)) => invocation.into_py_any(py),
            None => Ok(py.Ellipsis()),
        };
        *self.0.lock() = Some(Owned::new(running));
        pending
    }
}

#[pymethods]
impl Op {
    /// The guest runs on this very thread, which saves two hops.
    fn wait(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let (runtime, mut running) = self.take()?;
        let event = py.detach(|| {
            runtime.block_on(async {
                tokio::select! {
                    biased;
                    event = poll_fn(|context| running.poll(runtime, context)) => Some(event),
                    // An `async` block, so that a call which ends at once sets no timer.
                    () = async { tokio::time::sleep(SIGNALS).await } => None,
                }
            })
        });
        if event.is_none() {
            // Another thread may keep the GIL for long.
            running.spawn(runtime);
        }
        self.deliver(py, running, event)
    }

    fn poll(&self, py: Python<'_>, bell: &Bell, key: u64) -> PyResult<Py<PyAny>> {
        let (runtime, mut running) = self.take()?;
        running.spawn(runtime);
        let event = match running.poll(runtime, &mut Context::from_waker(&bell.waker(key))) {
            Poll::Ready(event) => Some(event),
            Poll::Pending => None,
        };
        self.deliver(py, running, event)
    }

    fn cancel(&self) {
        drop(self.0.lock().take());
    }
}
