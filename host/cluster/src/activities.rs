//! What a worker does for the workflows.

use std::sync::Arc;

use temporalio_macros::activities;
use temporalio_sdk::{
    ApplicationFailure,
    activities::{ActivityContext, ActivityError},
};
use toolcell::{ErrorKind, Result};
use toolcell_agent::layers::{Report, Step, Steps};

use crate::tidying::Pace;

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
        let attempt = ctx.info().attempt;
        let error =
            match beating(&ctx, Box::pin(self.steps.make(step.clone(), attempt > 1))).await? {
                Ok(report) => return Ok(report),
                Err(error) => error,
            };
        tracing::warn!(workflow = ctx.info().workflow_id, attempt, "a step has failed: {error}");
        let is_lasting = LASTING.contains(&error.kind());
        if is_lasting {
            Box::pin(self.steps.give_up(&step, &error)).await;
        }
        let failure = ApplicationFailure::builder(error.to_string())
            .type_name(error.kind().as_str().to_owned());
        Err(failure.non_retryable(is_lasting).build().into())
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

/// Sends a heartbeat each time that half of the activity's timeout has passed, so a shorter step
/// sends none. Drops `work` if the activity is cancelled, which Temporal says in its reply to one.
async fn beating<T>(
    ctx: &ActivityContext,
    work: impl Future<Output = T>,
) -> Result<T, ActivityError> {
    let beat = async {
        // The workflow's `lost_after` counts, which may not be this worker's.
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
