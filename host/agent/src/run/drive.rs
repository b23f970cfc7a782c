//! Decides whether a thread calls for a run, and has the executor make it.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use toolcell::{Member, Result};

use super::{Outcome, RunCursor, RunEnd, RunOptions, Services, SessionHandle, lock::RunGuard};
use crate::{
    thread::{Entry, Thread},
    util::invalid,
};

/// A message that comes with a run, and is saved only once it is certain that the run can start.
pub(crate) struct FirstMessage {
    pub(crate) model: Option<String>,
    pub(crate) send: BoxFuture<'static, Result<bool>>,
}

/// Runs a session to an outcome. There is none only if it was told to end a run that never began.
pub(crate) fn drive(
    services: Arc<Services>,
    session: SessionHandle,
    guard: RunGuard,
    options: RunOptions,
    message: Option<FirstMessage>,
) -> BoxFuture<'static, Result<Option<Outcome>>> {
    Box::pin(async move {
        let _guard = guard;
        // A first message is not in the thread yet, and a subagent's failure goes to its caller.
        let reports_failure = message.is_none() && options.caller.is_none();
        let mut run = match RunCursor::load(services, session.clone(), options, None).await {
            Err(error) if reports_failure => {
                session.report_start_failure(&error).await;
                return Err(error);
            }
            loaded => loaded?,
        };
        let context = Arc::clone(&run.context);
        if let Some(message) = message {
            context.check_can_start(&run.cursor.thread, message.model.as_deref()).await?;
            message.send.await?;
            run.cursor.catch_up().await?;
        }
        while is_due(&run).await? {
            take_over(&mut run).await?;
            let was_ending = run.machine().is_ending();
            let recorded = context.events.wire.start_run();
            let end = session.executor.execute(&mut run).await?;
            recorded.end(outcome(&run).map(|outcome| outcome.reason)).await;
            // Unread messages still need an answer if this has only finished a run that was killed
            // while it ended, or has only waited for someone else's run.
            let is_done = match end {
                RunEnd::Own if !was_ending => true,
                RunEnd::Own | RunEnd::Other => run.cursor.thread.inbox.is_empty(),
                RunEnd::Missed => false,
            };
            if is_done {
                break;
            }
            run.cursor.catch_up().await?;
        }
        Ok(outcome(&run))
    })
}

fn outcome(run: &RunCursor) -> Option<Outcome> {
    Outcome::of(run.context.session.id(), &run.cursor.thread)
}

/// Whether the thread calls for a run. If that run is bound to fail, this records the failure in
/// the thread and returns it.
pub(super) async fn is_due(run: &RunCursor) -> Result<bool> {
    let context = &run.context;
    let options = &context.options;
    let thread @ Thread { machine, inbox, .. } = &run.cursor.thread;
    if machine.is_ending() {
        return Ok(true);
    }
    let has_work = if options.only_pending { !inbox.is_empty() } else { machine.has_work() };
    let is_over = outcome(run).is_some() && (options.caller.is_some() || !has_work);
    if is_over || options.only_to_end {
        return Ok(false);
    }
    // The task that a fork has copied goes on only for someone who resumes it.
    if options.only_pending && !has_work && machine.is_idle() && machine.has_work() {
        return Err(invalid("the session has no message to answer; send one, or resume it"));
    }
    let model = thread.next_turn().1.model;
    if let Err(error) = context.check_can_start(thread, model.as_deref()).await {
        if options.caller.is_none() {
            context.session.report_start_failure(&error).await;
        }
        return Err(error);
    }
    Ok(true)
}

/// Has the current task go on with the rights of whoever resumes it.
pub(super) async fn take_over(run: &mut RunCursor) -> Result<()> {
    let RunCursor { context, cursor } = run;
    let options = &context.options;
    let Some(member) = &options.resumer else { return Ok(()) };
    loop {
        let Thread { machine, inbox, .. } = &cursor.thread;
        let sender = cursor.thread.next_turn().1.member;
        let is_own = sender.as_deref().map(Member::name) == member.as_deref().map(Member::name);
        // A subagent's message is its caller's task, and not a new one.
        let is_new_task = machine.is_idle() && !inbox.is_empty() && options.caller.is_none();
        let may_take = is_own || !(is_new_task || options.only_pending);
        if !may_take || machine.is_ending() || sender == *member {
            return Ok(());
        }
        // A task that is being worked on keeps the rights that it has.
        if !machine.is_idle() && context.session.is_running_unlocked().await? {
            return Ok(());
        }
        if cursor.append(&mut vec![Entry::Resumed { member: member.clone() }]).await?.is_some() {
            return Ok(());
        }
        cursor.catch_up().await?;
    }
}
