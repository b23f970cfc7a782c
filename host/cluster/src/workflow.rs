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
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ChildWorkflowOptions, ChildWorkflowStartError, SyncWorkflowContext, TimerOptions,
    WorkflowCancellationToken, WorkflowContext, WorkflowResult,
};
use toolcell_agent::backend::{Assignment, Effect};

use crate::{
    activities::{Activities, activity_options},
    run::{Progress, Report, Task},
};

/// A workflow continues as new once its history has this many events, so that replays stay quick.
const MAX_EVENTS: u32 = 1000;

pub(crate) fn workflow_id(key: &str) -> String {
    format!("session/{key}")
}

/// Clamps `lost_after` to the bounds that Temporal has for the timeout of a workflow task.
pub(crate) fn task_timeout(lost_after: Duration) -> Duration {
    lost_after.clamp(Duration::from_secs(2), Duration::from_secs(120))
}

/// What a workflow starts from, or continues with.
#[derive(Serialize, Deserialize)]
pub(crate) struct SessionInput {
    progress: Progress,
    #[serde(rename = "news")]
    known_length: u64,
    lost_after: Duration,
}

impl SessionInput {
    pub(crate) fn new(progress: Progress, lost_after: Duration) -> Self {
        Self { progress, known_length: 0, lost_after }
    }
}

#[workflow]
#[derive(Default)]
pub(crate) struct Session {
    /// The greatest length of the thread that a signal has reported.
    known_length: u64,
}

#[workflow_methods]
impl Session {
    #[run(name = "toolcell.session")]
    pub(crate) async fn run(
        ctx: &mut WorkflowContext<Self>,
        from: SessionInput,
    ) -> WorkflowResult<()> {
        ctx.state_mut(|session| session.known_length = session.known_length.max(from.known_length));
        let SessionInput { progress, lost_after, .. } = from;
        Orchestrator { ctx, progress, lost_after, under_way: Vec::new(), subagents: Vec::new() }
            .run()
            .await
    }

    /// Reports that a message, a decision or a cancellation has been added to the thread. Histories
    /// record the signal by this name.
    #[signal]
    pub(crate) fn news(&mut self, _: &mut SyncWorkflowContext<Self>, length: u64) {
        self.known_length = self.known_length.max(length);
    }
}

struct Orchestrator<'a> {
    ctx: &'a WorkflowContext<Session>,
    progress: Progress,
    lost_after: Duration,
    under_way: Vec<(Task, Stage<'a>)>,
    /// The child workflows, by their sessions' keys. A child may outlast the call that it is for,
    /// since a cancelled subagent ends by itself.
    subagents: Vec<(String, LocalBoxFuture<'a, WorkflowResult<()>>)>,
}

enum Stage<'a> {
    Timer(LocalBoxFuture<'a, ()>, WorkflowCancellationToken),
    Activity(LocalBoxFuture<'a, WorkflowResult<Report>>, WorkflowCancellationToken),
    AfterSubagent(String),
}

enum Wakeup {
    Due(Task),
    Reported(Task, Box<Report>),
    SubagentEnded(String),
    /// Something has been added to the thread from outside the run.
    Appended,
}

impl<'a> Orchestrator<'a> {
    async fn run(mut self) -> WorkflowResult<()> {
        loop {
            let known_length = self.ctx.state(|session| session.known_length);
            let wanted = self.progress.tasks(known_length);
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
            if is_quiet && self.ctx.history_length() >= MAX_EVENTS {
                let Self { progress, lost_after, .. } = self;
                match self.ctx.continue_as_new(
                    SessionInput { progress, known_length, lost_after },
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
            match self.next(known_length).await? {
                Wakeup::Due(task) => self.under_way.push((task, self.activity(task))),
                Wakeup::Reported(task, mut report) => {
                    if let Some(run) = report.subagent.take() {
                        self.under_way.push((task, Stage::AfterSubagent(run.key())));
                        self.start_subagent(run);
                    }
                    self.progress.apply(*report);
                }
                Wakeup::SubagentEnded(key) => {
                    self.under_way.retain(
                        |(_, stage)| !matches!(stage, Stage::AfterSubagent(other) if *other == key),
                    );
                }
                Wakeup::Appended => {}
            }
        }
    }

    /// Waits for the next thing to happen. The order of polling is fixed, so that replays agree.
    async fn next(&mut self, known_length: u64) -> WorkflowResult<Wakeup> {
        let mut signalled = self
            .ctx
            .wait_condition(move |session| session.known_length != known_length)
            .boxed_local();
        poll_fn(|context| {
            for index in 0..self.under_way.len() {
                let wakeup = match &mut self.under_way[index] {
                    (task, Stage::Timer(timer, _)) => {
                        timer.poll_unpin(context).map(|()| Ok(Wakeup::Due(*task)))
                    }
                    (task, Stage::Activity(step, _)) => step
                        .poll_unpin(context)
                        .map_ok(|report| Wakeup::Reported(*task, report.into())),
                    (_, Stage::AfterSubagent(_)) => Poll::Pending,
                };
                if wakeup.is_ready() {
                    self.under_way.remove(index);
                    return wakeup;
                }
            }
            for index in 0..self.subagents.len() {
                if let Poll::Ready(ended) = self.subagents[index].1.poll_unpin(context) {
                    return Poll::Ready(
                        ended.map(|()| Wakeup::SubagentEnded(self.subagents.remove(index).0)),
                    );
                }
            }
            signalled.poll_unpin(context).map(|result| Ok(result.map(|()| Wakeup::Appended)?))
        })
        .await
    }

    fn timer(&self) -> Stage<'a> {
        let ctx = self.ctx;
        let deadline = UNIX_EPOCH + Duration::from_millis(self.progress.deadline());
        let left = ctx
            .workflow_time()
            .and_then(|now| deadline.duration_since(now).ok())
            .unwrap_or_default();
        let token = ctx.cancellation_token().child_token();
        // The minimum prevents a busy loop if a worker's clock is behind, and it finds the wait not over.
        let options = TimerOptions::builder(left.max(Duration::from_millis(200)))
            .cancellation_token(token.clone());
        Stage::Timer(ctx.timer(options.build()).map(drop).boxed_local(), token)
    }

    fn activity(&self, task: Task) -> Stage<'a> {
        let token = self.ctx.cancellation_token().child_token();
        let mut options = activity_options(self.lost_after);
        options.cancellation_token = Some(token.clone());
        options.summary = Some(format!("{task:?}"));
        let step = self.ctx.execute_activity(Activities::step, self.progress.step(task), options);
        Stage::Activity(step.map(|report| Ok(report?)).boxed_local(), token)
    }

    fn start_subagent(&mut self, run: Assignment) {
        let Self { ctx, lost_after, .. } = *self;
        let key = run.key();
        if self.subagents.iter().any(|(other, _)| *other == key) {
            return;
        }
        let options = ChildWorkflowOptions::builder()
            .workflow_id(workflow_id(&key))
            .task_timeout(task_timeout(lost_after));
        let from = SessionInput::new(Progress::new(run), lost_after);
        let child = async move {
            match ctx.start_child_workflow(Session::run, from, options.build()).await {
                // The subagent has a workflow already, which is ending. The next step checks on it.
                Err(ChildWorkflowStartError::StartFailed { .. }) => {
                    ctx.timer(Duration::from_secs(1)).await;
                }
                started => started?.result().await?,
            }
            Ok(())
        };
        self.subagents.push((key, child.boxed_local()));
    }
}
