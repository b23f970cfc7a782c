//! Performs the machine's effects.
//!
//! An effect first copies what it needs from the thread, since the thread changes while the effect
//! is under way. It ends in the entries to save.

mod call;
mod compact;
mod hook;
mod model;
mod nested;
mod subagent;

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use toolcell::{Error, ErrorKind, Result, Sandbox};

use self::call::PendingCall;
use super::{Assignment, RunContext};
use crate::{
    machine::Effect,
    thread::{Entry, Thread},
    util::{if_found, now},
};

/// An effect that is under way. Dropping it cancels the effect.
pub(super) type Work = BoxFuture<'static, Result<Vec<Entry>>>;

/// `is_alone` says that the caller's task performs no other effect meanwhile.
pub(super) fn start(
    context: Arc<RunContext>,
    thread: &Thread,
    effect: Effect,
    is_alone: bool,
) -> Work {
    match effect {
        Effect::Hook(point) => hook::call(context, thread, point),
        Effect::Compact => compact::compact(context, thread),
        Effect::CallModel => model::call(context, thread),
        Effect::Call(index) => PendingCall::new(context, thread, index).run(is_alone).boxed(),
        Effect::RecoverCall(index) => PendingCall::new(context, thread, index).recover().boxed(),
        Effect::Wait => wait(&context, thread),
        Effect::Close(reason) => {
            let ended = thread.ended(reason);
            Box::pin(async move {
                let own_sandbox = context.session.own_sandbox().await?;
                close(context, own_sandbox, ended).await
            })
        }
    }
}

/// Returns the subagent's run that `effect` would wait for, if there is one.
pub(super) async fn due_subagent(
    context: &Arc<RunContext>,
    thread: &Thread,
    effect: Effect,
) -> Result<Option<Assignment>> {
    let (Effect::Call(index) | Effect::RecoverCall(index)) = effect else { return Ok(None) };
    let call = PendingCall::new(Arc::clone(context), thread, index);
    subagent::due_run(&call, effect).await
}

fn wait(context: &RunContext, thread: &Thread) -> Work {
    let limit = humantime::format_duration(context.services.settings.wait.0);
    let why = format!("no input came within {limit} (`wait` under [sessions])");
    let left = Duration::from_millis(context.deadline(thread).saturating_sub(now()));
    tokio::time::sleep(left).map(|()| Ok(vec![Entry::Cancelled(Some(why))])).boxed()
}

/// Closes the run's connections, removes the session's own sandbox, and returns `ended`.
pub(super) async fn close(
    context: Arc<RunContext>,
    own_sandbox: Option<Sandbox>,
    ended: Entry,
) -> Result<Vec<Entry>> {
    context.mcp_servers.close().await;
    context.forget_sandbox();
    if let Some(sandbox) = own_sandbox {
        if_found(sandbox.remove().await)?;
    }
    Ok(vec![ended])
}

/// Turns a panic in an embedder's code into an error, so that the run still reaches its end.
async fn catch_panic<T>(who: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    let panicked = |_| Error::new(ErrorKind::Trap, format!("{who} panicked"));
    AssertUnwindSafe(work).catch_unwind().await.map_err(panicked)?
}
