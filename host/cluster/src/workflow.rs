//! A session's run as a workflow. It keeps the agent's state machine, and has each effect made by
//! an activity, a timer or a child workflow.
//!
//! Running workflows replay this code, so a change to what it asks of Temporal needs a patch
//! (`ctx.patched`). The histories in tests/cluster/histories hold it to that.

use std::{
    future::poll_fn,
    task::Poll,
    time::{Duration, UNIX_EPOCH},
};

use futures::{FutureExt, future::LocalBoxFuture};
use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityOptions, ChildWorkflowOptions, ChildWorkflowStartError, SyncWorkflowContext,
    TimerOptions, WorkflowCancellationToken, WorkflowContext, WorkflowResult,
};
use toolcell_agent::layers::{Assignment, Effect, Progress, Report, Task};

use crate::{activities::Activities, temporal::task_timeout};

/// The events at which a workflow continues as new, so that replaying one stays quick.
const MOST_EVENTS: u32 = 1000;

/// A step that is alive may take this long. The limits that count are the host's and the agent's.
const LONGEST_STEP: Duration = Duration::from_hours(7 * 24);

pub(crate) fn id_of(key: &str) -> String {
    format!("session/{key}")
}

/// What a workflow starts from, or continues with.
#[derive(Serialize, Deserialize)]
pub(crate) struct Resumption {
    pub(crate) progress: Progress,
    pub(crate) news: u64,
    pub(crate) lost_after: Duration,
}

#[workflow]
#[derive(Default)]
pub(crate) struct Session {
    /// The longest that the thread is said to be.
    news: u64,
}

#[workflow_methods]
impl Session {
    #[run(name = "toolcell.session")]
    pub(crate) async fn run(
        ctx: &mut WorkflowContext<Self>,
        from: Resumption,
    ) -> WorkflowResult<()> {
        ctx.state_mut(|session| session.news = session.news.max(from.news));
        let Resumption { progress, lost_after, .. } = from;
        Driver { ctx, progress, lost_after, under_way: Vec::new(), subagents: Vec::new() }
            .run()
            .await
    }

    /// A message, a decision or a cancellation has been added to the thread.
    #[signal]
    pub(crate) fn news(&mut self, _: &mut SyncWorkflowContext<Self>, length: u64) {
        self.news = self.news.max(length);
    }
}

struct Driver<'a> {
    ctx: &'a WorkflowContext<Session>,
    progress: Progress,
    lost_after: Duration,
    under_way: Vec<(Task, Stage<'a>)>,
    /// By their keys. One outlasts the call that it is for, since cancelling has it end by itself.
    subagents: Vec<(String, LocalBoxFuture<'a, WorkflowResult<()>>)>,
}

enum Stage<'a> {
    Timer(LocalBoxFuture<'a, ()>, WorkflowCancellationToken),
    Activity(LocalBoxFuture<'a, WorkflowResult<Report>>, WorkflowCancellationToken),
    AfterSubagent(String),
}

enum Happened {
    Due(Task),
    Reported(Task, Box<Report>),
    SubagentEnded(String),
    News,
}

impl<'a> Driver<'a> {
    async fn run(mut self) -> WorkflowResult<()> {
        loop {
            let news = self.ctx.state(|session| session.news);
            let wanted = self.progress.tasks(news);
            for (_, stage) in self.under_way.extract_if(.., |(task, _)| !wanted.contains(task)) {
                if let Stage::Timer(_, token) | Stage::Activity(_, token) = &stage {
                    token.cancel();
                }
            }
            if wanted.is_empty() {
                return Ok(());
            }
            let is_quiet = self.subagents.is_empty()
                && self.under_way.iter().all(|(_, stage)| matches!(stage, Stage::Timer(..)));
            if is_quiet && self.ctx.history_length() >= MOST_EVENTS {
                let Self { progress, lost_after, .. } = self;
                match self.ctx.continue_as_new(
                    Resumption { progress, news, lost_after },
                    Default::default(),
                )? {}
            }
            for task in wanted {
                if self.under_way.iter().all(|(other, _)| *other != task) {
                    let stage = if task == Task::Perform(Effect::Wait) {
                        self.timer()
                    } else {
                        self.activity(task)
                    };
                    self.under_way.push((task, stage));
                }
            }
            match self.next(news).await? {
                Happened::Due(task) => self.under_way.push((task, self.activity(task))),
                Happened::Reported(task, mut report) => {
                    if let Some(run) = report.subagent.take() {
                        self.under_way.push((task, Stage::AfterSubagent(run.key())));
                        self.start_subagent(run);
                    }
                    self.progress.absorb(*report);
                }
                Happened::SubagentEnded(key) => {
                    self.under_way.retain(
                        |(_, stage)| !matches!(stage, Stage::AfterSubagent(other) if *other == key),
                    );
                }
                Happened::News => {}
            }
        }
    }

    /// Takes out the first to end, in a fixed order.
    async fn next(&mut self, news: u64) -> WorkflowResult<Happened> {
        let mut signalled =
            self.ctx.wait_condition(move |session| session.news != news).boxed_local();
        poll_fn(|context| {
            for index in 0..self.under_way.len() {
                let happened = match &mut self.under_way[index] {
                    (task, Stage::Timer(timer, _)) => {
                        timer.poll_unpin(context).map(|()| Ok(Happened::Due(*task)))
                    }
                    (task, Stage::Activity(step, _)) => step
                        .poll_unpin(context)
                        .map_ok(|report| Happened::Reported(*task, report.into())),
                    (_, Stage::AfterSubagent(_)) => Poll::Pending,
                };
                if happened.is_ready() {
                    drop(self.under_way.remove(index));
                    return happened;
                }
            }
            for index in 0..self.subagents.len() {
                if let Poll::Ready(ended) = self.subagents[index].1.poll_unpin(context) {
                    return Poll::Ready(
                        ended.map(|()| Happened::SubagentEnded(self.subagents.remove(index).0)),
                    );
                }
            }
            signalled.poll_unpin(context).map(|result| Ok(result.map(|()| Happened::News)?))
        })
        .await
    }

    fn timer(&self) -> Stage<'a> {
        let (ctx, deadline) =
            (self.ctx, UNIX_EPOCH + Duration::from_millis(self.progress.deadline()));
        let left = ctx
            .workflow_time()
            .and_then(|now| deadline.duration_since(now).ok())
            .unwrap_or_default();
        let token = ctx.cancellation_token().child_token();
        // Never at once, in case the worker's clock is behind and it finds the wait not over.
        let options = TimerOptions::builder(left.max(Duration::from_millis(200)))
            .cancellation_token(token.clone());
        Stage::Timer(ctx.timer(options.build()).map(drop).boxed_local(), token)
    }

    fn activity(&self, task: Task) -> Stage<'a> {
        let token = self.ctx.cancellation_token().child_token();
        let mut options = activity_options(self.lost_after);
        (options.cancellation_token, options.summary) =
            (Some(token.clone()), Some(format!("{task:?}")));
        let step = self.ctx.execute_activity(Activities::step, self.progress.step(task), options);
        Stage::Activity(step.map(|report| Ok(report?)).boxed_local(), token)
    }

    fn start_subagent(&mut self, run: Assignment) {
        let (ctx, key, lost_after) = (self.ctx, run.key(), self.lost_after);
        if self.subagents.iter().any(|(other, _)| *other == key) {
            return;
        }
        let options = ChildWorkflowOptions::builder()
            .workflow_id(id_of(&key))
            .task_timeout(task_timeout(lost_after));
        let from = Resumption { progress: Progress::new(run), news: 0, lost_after };
        let child = async move {
            match ctx.start_child_workflow(Session::run, from, options.build()).await {
                // Someone is bringing it to its end. The next step finds out whether they have.
                Err(ChildWorkflowStartError::StartFailed { .. }) => {
                    _ = ctx.timer(Duration::from_secs(1)).await
                }
                started => started?.result().await?,
            }
            Ok(())
        };
        self.subagents.push((key, child.boxed_local()));
    }
}

/// Tried until it succeeds, or fails for good.
pub(crate) fn activity_options(lost_after: Duration) -> ActivityOptions {
    let retries = RetryPolicy::builder()
        .initial_interval(Duration::from_millis(250))
        .maximum_interval(Duration::from_secs(10));
    ActivityOptions::with_start_to_close_timeout(LONGEST_STEP)
        .heartbeat_timeout(lost_after)
        .retry_policy(retries.build())
        .build()
}
