//! A cluster's worker for tests that run sessions through the library.

use tokio::{sync::oneshot, task::JoinHandle};
use toolcell_agent::Sessions;
use toolcell_cluster::Worker;

use crate::support::*;

/// A worker in this process, for as long as this lives.
pub(crate) struct LocalWorker(Option<(oneshot::Sender<()>, JoinHandle<toolcell::Result<()>>)>);

impl LocalWorker {
    pub(crate) fn of(sessions: &Sessions) -> Self {
        Self(in_cluster().then(|| {
            let (worker, (stop, stopped)) =
                (Cell::wait(Worker::connect(sessions)).unwrap(), oneshot::channel());
            (stop, Cell::spawn(worker.run(async { drop(stopped.await) })))
        }))
    }
}

impl Drop for LocalWorker {
    fn drop(&mut self) {
        if let Some((stop, worker)) = self.0.take().filter(|_| !std::thread::panicking()) {
            drop(stop);
            Cell::wait(worker).unwrap().unwrap();
        }
    }
}
