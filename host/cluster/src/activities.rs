//! What a worker does for the workflows.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::activities;
use temporalio_sdk::{
    ActivityOptions, ApplicationFailure,
    activities::{ActivityContext, ActivityError},
};
use toolcell::{ErrorKind, Result};
use toolcell_agent::Sessions;

use crate::{
    attachments,
    bucket::Bucket,
    run::{Report, Step, Steps, live},
};

/// How long a step may take while it sends heartbeats. The limits that matter are the host's and
/// the agent's.
const STEP_TIMEOUT: Duration = Duration::from_hours(7 * 24);

/// The errors that a retry would meet again. They end the workflow, and leave the session to be run
/// again, as they would on one machine.
pub(crate) const FATAL: [ErrorKind; 7] = [
    ErrorKind::Config,
    ErrorKind::NotFound,
    ErrorKind::Invalid,
    ErrorKind::Denied,
    ErrorKind::NotSupported,
    ErrorKind::Limit,
    ErrorKind::Storage,
];

/// When the bucket is tidied. It comes from the config of the worker that has tidied last.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct TidySchedule {
    pub(crate) every: Duration,
    pub(crate) lost_after: Duration,
}

pub(crate) struct Activities {
    pub(crate) sessions: Sessions,
    pub(crate) bucket: Arc<Bucket>,
    pub(crate) steps: Arc<Steps>,
    pub(crate) schedule: TidySchedule,
}

#[activities]
impl Activities {
    #[activity(name = "toolcell.step")]
    pub(crate) async fn step(
        self: Arc<Self>,
        ctx: ActivityContext,
        step: Step,
    ) -> Result<Report, ActivityError> {
        let attempt = ctx.info().attempt;
        let error = match with_heartbeats(&ctx, self.steps.make(&step, attempt > 1)).await? {
            Ok(report) => return Ok(report),
            Err(error) => error,
        };
        tracing::warn!(workflow = ctx.info().workflow_id, attempt, "a step has failed: {error}");
        let is_fatal = FATAL.contains(&error.kind());
        if is_fatal {
            self.steps.give_up(&step, &error).await;
        }
        let failure = ApplicationFailure::builder(error.to_string())
            .type_name(error.kind().as_str().to_owned());
        Err(failure.non_retryable(is_fatal).build().into())
    }

    /// What a round fails to remove is left to the next round.
    #[activity(name = "toolcell.tidy")]
    pub(crate) async fn tidy(
        self: Arc<Self>,
        ctx: ActivityContext,
    ) -> Result<TidySchedule, ActivityError> {
        if let Err(error) = with_heartbeats(&ctx, tidy_all(&self.sessions, &self.bucket)).await? {
            tracing::warn!("can't tidy the bucket: {error}");
        }
        Ok(self.schedule)
    }
}

/// Removes from the bucket what nothing needs any more. A part that fails does not stop the others.
fn tidy_all<'a>(sessions: &'a Sessions, bucket: &'a Bucket) -> BoxFuture<'a, Result<()>> {
    Box::pin(async move {
        let expired = match sessions.expire_after() {
            Some(_) => sessions.expire().await,
            None => Ok(0),
        };
        let sandboxes = sessions.host().tidy().await;
        let attachments = attachments::sweep(bucket).await;
        let live = live::sweep(bucket).await;
        expired.and(sandboxes).and(attachments).and(live)
    })
}

/// An activity is retried until it succeeds, or fails with one of the [`FATAL`] errors.
pub(crate) fn activity_options(lost_after: Duration) -> ActivityOptions {
    let retries = RetryPolicy::builder()
        .initial_interval(Duration::from_millis(250))
        .maximum_interval(Duration::from_secs(10));
    ActivityOptions::with_start_to_close_timeout(STEP_TIMEOUT)
        .heartbeat_timeout(lost_after)
        .retry_policy(retries.build())
        .build()
}

/// Sends a heartbeat each time that half of the activity's timeout has passed, so a shorter step
/// sends none. Drops `work` if the activity is cancelled, which Temporal says in its reply to one.
async fn with_heartbeats<T>(
    ctx: &ActivityContext,
    work: impl Future<Output = T>,
) -> Result<T, ActivityError> {
    let beat = async {
        // The timeout is the workflow's `lost_after`, which may differ from this worker's.
        let Some(timeout) = ctx.info().heartbeat_timeout.filter(|timeout| !timeout.is_zero())
        else {
            return std::future::pending().await;
        };
        loop {
            tokio::time::sleep(timeout / 2).await;
            // Only encoding the details can fail, and there are none.
            let _ = ctx.record_heartbeat(()).await;
        }
    };
    tokio::select! {
        done = work => Ok(done),
        () = ctx.cancelled() => Err(ActivityError::cancelled()),
        never = beat => never,
    }
}
