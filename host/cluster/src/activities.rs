//! What a worker does for the workflows.

use std::{sync::Arc, time::Duration};

use temporalio_macros::activities;
use temporalio_sdk::{
    ApplicationFailure,
    activities::{ActivityContext, ActivityError},
};
use toolcell::{ErrorKind, Result};
use toolcell_agent::layers::{Report, Step, Steps};

use crate::tidying::Pace;

/// Temporal tells of a cancellation in its reply to a heartbeat.
pub(crate) const HEARTBEAT: Duration = Duration::from_millis(250);

/// The errors that another try would not mend. They end the workflow, and leave the session to be
/// run again, as they would on one machine.
pub(crate) const LASTING: [ErrorKind; 7] = [
    ErrorKind::Config,
    ErrorKind::NotFound,
    ErrorKind::Invalid,
    ErrorKind::Denied,
    ErrorKind::NotSupported,
    ErrorKind::Limit,
    ErrorKind::Storage,
];

pub(crate) struct Activities {
    pub(crate) steps: Arc<Steps>,
    pub(crate) pace: Pace,
}

#[activities]
impl Activities {
    #[activity(name = "toolcell.step")]
    pub(crate) async fn step(
        self: Arc<Self>,
        ctx: ActivityContext,
        step: Step,
    ) -> Result<Report, ActivityError> {
        beating(&ctx, Box::pin(self.steps.make(step, ctx.info().attempt > 1))).await?.map_err(
            |error| {
                tracing::warn!(
                    workflow = ctx.info().workflow_id,
                    attempt = ctx.info().attempt,
                    "a step has failed: {error}"
                );
                let failure = ApplicationFailure::builder(error.to_string())
                    .type_name(error.kind().as_str().to_owned());
                failure.non_retryable(LASTING.contains(&error.kind())).build().into()
            },
        )
    }

    /// A round that fails is left to the next.
    #[activity(name = "toolcell.tidy")]
    pub(crate) async fn tidy(self: Arc<Self>, ctx: ActivityContext) -> Result<Pace, ActivityError> {
        if let Err(error) = beating(&ctx, Box::pin(self.steps.tidy())).await? {
            tracing::warn!("can't tidy the bucket: {error}");
        }
        Ok(self.pace)
    }
}

/// Drops `work` if the activity is cancelled.
async fn beating<T>(
    ctx: &ActivityContext,
    work: impl Future<Output = T>,
) -> Result<T, ActivityError> {
    let beat = async {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            drop(ctx.record_heartbeat(()).await);
        }
    };
    tokio::select! {
        done = work => Ok(done),
        () = ctx.cancelled() => Err(ActivityError::cancelled()),
        never = beat => never,
    }
}
