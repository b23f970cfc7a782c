//! The process that makes a cluster's runs.

use std::{fmt, sync::Arc, thread, time::Duration};

use futures::future::{BoxFuture, LocalBoxFuture};
use temporalio_client::WorkflowHistory;
use temporalio_sdk::{
    Runtime, WorkerOptions,
    runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder},
    workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions},
};
use tokio::sync::oneshot;
use toolcell::{Error, ErrorKind, Result, net::error_chain};
use toolcell_agent::Sessions;

use crate::{
    activities::{Activities, TidySchedule},
    config::{SHORTEST_LOST_AFTER, unusable},
    executor::bucket_of,
    run::Steps,
    temporal::Temporal,
    tidying::Tidying,
    workflow::Session,
};

/// When a worker is stopped, the steps that are under way get this long to end. After that,
/// another worker makes them.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(25);

/// How often the runs that have gone on elsewhere are dropped from the cache.
const EVICT_INTERVAL: Duration = Duration::from_secs(10);

/// Makes runs, of all tenants, with the agents, models, hooks and tools of some [`Sessions`].
/// Every worker of a cluster must have the same.
pub struct Worker {
    temporal: Temporal,
    activities: Activities,
}

impl Worker {
    /// Checks that the bucket, the stores and Temporal can be used.
    ///
    /// # Errors
    ///
    /// [`Config`](ErrorKind::Config) if the config has no `[cluster]` or a plugin has failed to
    /// load, and [`Unavailable`](ErrorKind::Unavailable) if a server can't be reached.
    pub fn connect(sessions: &Sessions) -> BoxFuture<'_, Result<Self>> {
        Box::pin(async move {
            let host = sessions.host();
            let temporal = Temporal::new(host)?;
            let bucket = bucket_of(host).ok_or_else(|| unusable("the host has no bucket"))?;
            if let Some(error) = host.load_errors().first() {
                let why = format!("a worker needs all that the others have, but {error}");
                return Err(Error::new(ErrorKind::Config, why));
            }
            bucket.check().await?;
            host.check_stores().await?;
            let settings = &temporal.settings;
            let schedule =
                TidySchedule { every: settings.tidy_every.0, lost_after: settings.lost_after.0 };
            let id = format!("tidying/{}", settings.queue()?);
            temporal.start_workflow(Tidying::run, schedule, &id).await?;
            let steps = Steps::new(sessions, Arc::clone(&bucket)).into();
            let activities = Activities { sessions: sessions.clone(), bucket, steps, schedule };
            Ok(Self { temporal, activities })
        })
    }

    /// Works until `stop` ends, and then gives the steps that are under way 25 seconds. It has
    /// threads of its own.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        let (stopping, stopped) = oneshot::channel();
        let mut finished = self.start(stopped)?;
        tokio::select! {
            () = stop => {
                // This fails only if the worker has already ended.
                let _ = stopping.send(());
                finished.await
            }
            ended = &mut finished => ended,
        }
    }

    /// Starts the worker's thread, and returns a future for its end. Workflows must stay on that one
    /// thread. Activities run on a runtime of its own, which lasts until they have ended.
    fn start(self, stopped: oneshot::Receiver<()>) -> Result<BoxFuture<'static, Result<()>>> {
        let no_thread =
            |error| Error::new(ErrorKind::Storage, format!("can't start a thread: {error}"));
        let (finish, finished) = oneshot::channel();
        let work = move || {
            let runtime = tokio::runtime::Runtime::new().map_err(no_thread);
            let ended = runtime.and_then(|runtime| runtime.block_on(Box::pin(self.work(stopped))));
            // This fails only if nobody waits for the worker any more.
            let _ = finish.send(ended);
        };
        thread::Builder::new().name("toolcell-workflows".into()).spawn(work).map_err(no_thread)?;
        Ok(Box::pin(async move {
            finished.await.map_err(|_| Error::new(ErrorKind::Trap, "the worker has panicked"))?
        }))
    }

    async fn work(self, stopped: oneshot::Receiver<()>) -> Result<()> {
        let Self { temporal, activities } = self;
        let steps = Arc::clone(&activities.steps);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(EVICT_INTERVAL).await;
                steps.evict_idle().await;
            }
        });
        let sticky_timeout = activities.schedule.lost_after.min(Duration::from_secs(5));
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
            .sticky_queue_schedule_to_start_timeout(sticky_timeout)
            .graceful_shutdown_period(SHUTDOWN_TIMEOUT)
            .register_activities(activities)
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
            // If the sender is dropped, the worker stops too.
            let _ = stopped.await;
            shut_down();
            std::future::pending().await
        };
        tokio::select! {
            ended = worker.run() => ended.map_err(|error| failed(&error)),
            never = stop => never,
        }
    }

    /// Checks that this version could go on with a workflow that another version has begun, for
    /// example before an upgrade. `history` is the workflow's history, as Temporal exports it in JSON.
    ///
    /// # Errors
    ///
    /// [`Invalid`](ErrorKind::Invalid) if the history can't be read, or this version would have
    /// acted differently.
    pub fn replay(history: &[u8]) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let failed = |error: &(dyn std::error::Error + 'static)| {
                Error::new(ErrorKind::Invalid, error_chain(error))
            };
            let options = WorkflowReplayerOptions::new()
                .register_workflow::<Session>()
                .and_then(|options| options.register_workflow::<Tidying>());
            let replayer = WorkflowReplayer::new(options.map_err(|error| failed(&error))?.build())
                .map_err(|error| failed(&error))?;
            let history = WorkflowHistory::from_json(history).map_err(|error| failed(&error))?;
            replayer.replay_workflow(history).await.map_err(|error| failed(&error))
        })
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker")
            .field("temporal", &self.temporal.settings.temporal)
            .finish_non_exhaustive()
    }
}
