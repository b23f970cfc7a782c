//! The workflow, one for each cluster, that has the bucket tidied at intervals.

use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{WorkflowContext, WorkflowResult};

use crate::activities::{Activities, TidySchedule, activity_options};

#[workflow]
#[derive(Default)]
pub(crate) struct Tidying;

#[workflow_methods]
impl Tidying {
    #[run(name = "toolcell.tidying")]
    pub(crate) async fn run(
        ctx: &mut WorkflowContext<Self>,
        schedule: TidySchedule,
    ) -> WorkflowResult<()> {
        ctx.timer(schedule.every).await;
        let next = ctx
            .execute_activity(Activities::tidy, (), activity_options(schedule.lost_after))
            .await?;
        match ctx.continue_as_new(next, Default::default())? {}
    }
}
