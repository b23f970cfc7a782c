//! The process that makes a cluster's runs.

use std::{fmt, sync::Arc, thread, time::Duration};

use temporalio_client::WorkflowHistory;
use temporalio_sdk::{
    Runtime, WorkerOptions,
    runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder},
    workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions},
};
use tokio::sync::oneshot;
use toolcell::{
    Error, ErrorKind, Result,
    layers::{HostExt, causes},
};
use toolcell_agent::{
    Sessions,
    layers::{SessionsExt, Steps},
};

use crate::{
    activities::Activities,
    config::SHORTEST_LOST_AFTER,
    temporal::Temporal,
    tidying::{Pace, Tidying},
    workflow::Session,
};

/// How long the steps that are under way get to end when it is stopped. Then another makes them.
const GRACE: Duration = Duration::from_secs(25);

/// Makes runs, of all tenants, with the agents, models, hooks and tools of some [`Sessions`].
/// Every worker of a cluster must have the same.
pub struct Worker {
    temporal: Temporal,
    steps: Arc<Steps>,
    pace: Pace,
}

impl Worker {
    /// Finds out whether the bucket, the stores and Temporal will do.
    pub async fn connect(sessions: &Sessions) -> Result<Self> {
        let (host, temporal) = (sessions.host(), Temporal::new(sessions.host())?);
        if let Some(error) = host.load_errors().into_iter().next() {
            return Err(Error::new(
                ErrorKind::Config,
                format!("a worker needs all that the others have, but {error}"),
            ));
        }
        if let Some(remote) = host.state().0.remote() {
            remote.check().await?;
        }
        host.check_stores().await?;
        let settings = &temporal.settings;
        let pace = Pace { every: settings.tidy_every.0, lost_after: settings.lost_after.0 };
        temporal
            .start_workflow(Tidying::run, pace, &format!("tidying/{}", settings.queue()?))
            .await?;
        Ok(Self { temporal, steps: Steps::new(sessions).into(), pace })
    }

    /// Works until `stop` ends, and then gives the steps that are under way 25 seconds. It has
    /// threads of its own.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        let no_thread =
            |error| Error::new(ErrorKind::Storage, format!("can't start a thread: {error}"));
        let steps = Arc::clone(&self.steps);
        let ((stopping, stopped), (finish, mut finished)) =
            (oneshot::channel(), oneshot::channel());
        // Workflows stay on one thread. Activities get a runtime that lasts until they have ended.
        let work = move || {
            let runtime = tokio::runtime::Runtime::new().map_err(no_thread);
            drop(finish.send(runtime.and_then(|runtime| runtime.block_on(self.work(stopped)))));
        };
        thread::Builder::new().name("toolcell-workflows".into()).spawn(work).map_err(no_thread)?;
        let meanwhile = async {
            loop {
                tokio::time::sleep(Duration::from_secs(10)).await;
                steps.forget_idle().await;
            }
        };
        let ended = tokio::select! {
            () = stop => {
                _ = stopping.send(());
                (&mut finished).await
            }
            ended = &mut finished => ended,
            never = meanwhile => never,
        };
        ended.map_err(|_| Error::new(ErrorKind::Trap, "the worker has panicked"))?
    }

    async fn work(self, stopped: oneshot::Receiver<()>) -> Result<()> {
        let Self { temporal, steps, pace } = self;
        let failed = |error: &(dyn std::error::Error + 'static)| temporal.failed(error);
        let slots = || FixedSizeSlotSupplier::new(temporal.settings.steps.get().max(2));
        let tuner = TunerHolder::builder()
            .workflow_task_slot_supplier(slots())
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(temporal.settings.steps.get()))
            .local_activity_task_slot_supplier(slots())
            .nexus_task_slot_supplier(slots());
        let options = WorkerOptions::new(temporal.settings.queue()?)
            .tuner(tuner.build())
            // Activities pace their own heartbeats. The SDK would hold each back until four fifths
            // of the timeout, which leaves little time for one that is late.
            .max_heartbeat_throttle_interval(SHORTEST_LOST_AFTER / 2)
            .sticky_queue_schedule_to_start_timeout(pace.lost_after.min(Duration::from_secs(5)))
            .graceful_shutdown_period(GRACE)
            .register_activities(Activities { steps, pace })
            .register_workflow::<Session>()
            .and_then(|options| options.register_workflow::<Tidying>())
            .map_err(|error| failed(&error))?;
        let runtime =
            Runtime::from_current_tokio(Default::default()).map_err(|error| failed(&error))?;
        let worker = temporalio_sdk::Worker::new(
            &runtime,
            temporal.client().await?.clone(),
            options.build(),
        );
        let mut worker = worker.map_err(|error| failed(&error))?;
        let shut_down = worker.shutdown_handle();
        let stop = async {
            drop(stopped.await);
            shut_down();
            std::future::pending().await
        };
        tokio::select! {
            ended = worker.run() => ended.map_err(|error| failed(&error)),
            never = stop => never,
        }
    }

    /// Fails unless this version could go on with a workflow, given its history as the SDK saves it.
    #[doc(hidden)]
    pub async fn replay(history: &[u8]) -> Result<()> {
        let failed = |error: &(dyn std::error::Error + 'static)| {
            Error::new(ErrorKind::Invalid, causes(error))
        };
        let options = WorkflowReplayerOptions::new()
            .register_workflow::<Session>()
            .and_then(|options| options.register_workflow::<Tidying>());
        let replayer = WorkflowReplayer::new(options.map_err(|error| failed(&error))?.build())
            .map_err(|error| failed(&error))?;
        let history = WorkflowHistory::from_json(history).map_err(|error| failed(&error))?;
        replayer.replay_workflow(history).await.map_err(|error| failed(&error))
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker")
            .field("temporal", &self.temporal.settings.temporal)
            .finish_non_exhaustive()
    }
}
