//! Calls another agent as a tool. The subagent has a session of its own, whose id follows from the
//! call.

use std::sync::Arc;

use serde_json::{Value, json};
use toolcell::{Error, ErrorKind, Result};

use super::call::{CallOutcome, PendingCall};
use crate::{
    agent::{Agent, Workspace},
    machine::{Effect, Reason},
    message::Usage,
    run::{
        Assignment, Outcome, RunContext, RunCursor, RunOptions, SessionHandle,
        drive::{drive, is_due, take_over},
        options::Caller,
        toolbox::OfferKind,
    },
    thread::{Entry, Header, SandboxChoice, SentMessage, TimedEntry},
    util::now,
};

/// Runs the call's subagent to its end.
pub(super) async fn delegate(call: &PendingCall, agent: &Agent) -> Result<CallOutcome> {
    let Some(child) = find_or_create(call, agent).await? else {
        let why = format!("bad arguments for `{}`: `prompt` must be the task, as text", agent.name);
        return Ok(Err(Error::new(ErrorKind::InvalidArguments, why)).into());
    };
    run(call, child, false).await
}

/// If the call has started a subagent, cancels it and returns what has come of it.
pub(super) async fn cancel(call: &PendingCall) -> Result<Option<CallOutcome>> {
    let Some(child) = find_and_cancel(call).await? else { return Ok(None) };
    run(call, child, true).await.map(Some)
}

/// Returns the run that [`delegate`] or [`cancel`] would wait for, so that an executor can have it
/// made first.
pub(super) async fn due_run(call: &PendingCall, effect: Effect) -> Result<Option<Assignment>> {
    let toolbox = match effect {
        Effect::Call(_) => Some(call.context.toolbox(&call.turn).await?),
        _ => None,
    };
    let offer = toolbox.as_ref().and_then(|toolbox| toolbox.find(&call.call.tool));
    let (child, only_to_end) = match offer.map(|offer| &offer.kind) {
        Some(OfferKind::Tool { .. } | OfferKind::StandIn) => return Ok(None),
        Some(OfferKind::Subagent(agent)) => (find_or_create(call, agent).await?, false),
        None => (find_and_cancel(call).await?, true),
    };
    let Some(child) = child else { return Ok(None) };
    match assign(call, child, only_to_end).await {
        // The effect itself meets this error again, and tells the model.
        Err(error) if error.kind() == ErrorKind::Config => Ok(None),
        assigned => assigned,
    }
}

async fn assign(
    call: &PendingCall,
    child: SessionHandle,
    only_to_end: bool,
) -> Result<Option<Assignment>> {
    let options = options_for(call, &child, only_to_end);
    let mut run = RunCursor::load(Arc::clone(&call.context.services), child, options, None).await?;
    if !is_due(&run).await? {
        return Ok(None);
    }
    take_over(&mut run).await?;
    Ok(Some(run.assignment()))
}

async fn find(call: &PendingCall) -> Result<Option<SessionHandle>> {
    let RunContext { services, session, .. } = &*call.context;
    services.open_subagent(session, call.turn.number, call.index).await
}

async fn find_and_cancel(call: &PendingCall) -> Result<Option<SessionHandle>> {
    let Some(child) = find(call).await? else { return Ok(None) };
    child.request_cancel().await?;
    Ok(Some(child))
}

/// Returns `None` if there is no subagent yet and the call gives no task for one.
async fn find_or_create(call: &PendingCall, agent: &Agent) -> Result<Option<SessionHandle>> {
    if let Some(child) = find(call).await? {
        return Ok(Some(child));
    }
    let arguments: Value = serde_json::from_str(&call.call.arguments).unwrap_or_default();
    let prompt = arguments["prompt"].as_str().filter(|prompt| !prompt.trim().is_empty());
    let Some(prompt) = prompt else { return Ok(None) };
    match create(call, agent, prompt).await {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => find(call).await,
        created => created.map(Some),
    }
}

async fn create(call: &PendingCall, agent: &Agent, prompt: &str) -> Result<SessionHandle> {
    let RunContext { services, session: parent, .. } = &*call.context;
    let sandbox = call.context.sandbox().await?;
    let project = Some(sandbox.project().to_owned());
    let id = parent.header.subagent_id(call.turn.number, call.index);
    let header = Header {
        time: now(),
        uid: id.clone(),
        agent: agent.name.as_str().into(),
        parent: Some(parent.id().into()),
        state: json!({}),
        sandbox: match agent.sandbox.unwrap_or_default() {
            Workspace::Inherit => SandboxChoice::given(&sandbox).await?,
            Workspace::Fork => SandboxChoice::Own { project, fork_of: Some(sandbox.name().into()) },
            Workspace::Own => SandboxChoice::Own { project, fork_of: None },
        },
        ..Header::clone(&parent.header)
    };
    let member = call.turn.member.clone();
    let task = SentMessage { text: prompt.into(), member, ..SentMessage::default() };
    let log = services.log(&id)?;
    log.create(&header, &[TimedEntry { time: now(), entry: Entry::Message(task) }]).await?;
    Ok(services.handle(log, header))
}

fn options_for(call: &PendingCall, child: &SessionHandle, only_to_end: bool) -> RunOptions {
    let RunContext { options, agent, events, .. } = &*call.context;
    let caller = Caller {
        depth: call.context.depth() + 1,
        model: call.model.clone(),
        approve: agent.approve.clone(),
        attachments: call.turn.attachments.clone(),
    };
    let wire = events.wire.of_subagent(&child.header.agent, call.turn.number, call.index);
    RunOptions {
        listener: options.listener.clone(),
        call_timeout: options.call_timeout,
        call_permits: options.call_permits.clone(),
        resumer: Some(call.turn.member.clone()),
        caller: Some(caller),
        reports_to: Some((Arc::clone(&events.followers), wire)),
        only_to_end,
        ..RunOptions::default()
    }
}

/// Runs a subagent, and turns its outcome into the call's.
async fn run(call: &PendingCall, child: SessionHandle, only_to_end: bool) -> Result<CallOutcome> {
    let RunContext { services, session, .. } = &*call.context;
    let name = child.header.agent.clone();
    let options = options_for(call, &child, only_to_end);
    let guard = child.lock.acquire(child.id()).await?;
    let (why, usage) = match drive(Arc::clone(services), child, guard, options, None).await {
        Ok(Some(Outcome { reason: Reason::Completed, message, usage, .. })) => {
            let answer = message.unwrap_or_else(|| "It has ended without a word.".into());
            return Ok(CallOutcome {
                result: session.host.fit_for_model(Ok(answer.into())).await,
                usage,
            });
        }
        Ok(Some(Outcome { reason, error, usage, .. })) => {
            let error = error.map(|error| format!(" ({error})")).unwrap_or_default();
            (format!("ended as {reason}{error}. What it had done by then stays done"), usage)
        }
        Ok(None) => ("was not started".into(), Usage::default()),
        Err(error) if error.kind() == ErrorKind::Config => {
            (format!("can't run: {error}"), Usage::default())
        }
        Err(error) => return Err(error),
    };
    let error = Error::new(ErrorKind::Tool, format!("the agent `{name}` {why}"));
    Ok(CallOutcome { result: Err(error), usage })
}
