//! The one workflow that has a cluster's bucket tidied, again and again.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{WorkflowContext, WorkflowResult};

use crate::{activities::Activities, workflow::activity_options};

/// From the config of the worker that has tidied last.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Pace {
    pub(crate) every: Duration,
    pub(crate) lost_after: Duration,
}

#[workflow]
#[derive(Default)]
pub(crate) struct Tidying;

#[workflow_methods]
impl Tidying {
    #[run(name = "toolcell.tidying")]
    pub(crate) async fn run(ctx: &mut WorkflowContext<Self>, pace: Pace) -> WorkflowResult<()> {
        ctx.timer(pace.every).await;
        let next =
            ctx.execute_activity(Activities::tidy, (), activity_options(pace.lost_after)).await?;
        match ctx.continue_as_new(next, Default::default())? {}
    }
}
