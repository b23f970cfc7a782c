//! Removing a session, on request or because it has expired.

use futures_util::future::BoxFuture;
use toolcell::{Error, ErrorKind, Result};

use crate::{
    attachment::{AttachmentState, Reader},
    run::{Services, SessionHandle},
    thread::{Entry, Thread},
};

pub(super) fn remove<'a>(
    services: &'a Services,
    session: &'a SessionHandle,
) -> BoxFuture<'a, Result<()>> {
    Box::pin(async move {
        let running = || {
            let why = format!("the session `{}` is running; cancel it first", session.id());
            Error::new(ErrorKind::Conflict, why)
        };
        let _guard = session.lock.try_acquire()?.ok_or_else(running)?;
        let thread = session.load().await?.thread;
        if !thread.machine.is_idle() && session.is_running_unlocked().await? {
            return Err(running());
        }
        if let Some(sandbox) = session.own_sandbox().await? {
            sandbox.remove().await?;
        }
        remove_thread(services, session, thread).await
    })
}

/// Removes a session if it has been idle since `cutoff`, and returns whether it did. A subagent is
/// removed only with its caller.
///
/// The session first gets [`Entry::Expired`] as its last entry. That is a compare-and-swap like any
/// append, so a message either arrives before it and keeps the session, or is refused.
pub(crate) async fn expire(
    services: &Services,
    session: &SessionHandle,
    cutoff: u64,
) -> Result<bool> {
    if session.header.parent.is_some() {
        return Ok(false);
    }
    let mut cursor = session.load().await?;
    let Thread { machine, inbox, updated, .. } = &cursor.thread;
    let is_idle = machine.is_idle() && inbox.is_empty() && *updated <= cutoff;
    // A session that is marked already was left by an interrupted removal.
    let is_marked = cursor.thread.is_expired;
    if !is_idle && !is_marked {
        return Ok(false);
    }
    let Some(_guard) = session.lock.try_acquire()? else { return Ok(false) };
    if !is_marked && cursor.append(&mut vec![Entry::Expired]).await?.is_none() {
        return Ok(false);
    }
    remove_thread(services, session, cursor.thread).await?;
    tracing::info!(tenant = &*session.log.tenant, session = session.id(), "a session has expired");
    Ok(true)
}

/// Removes the subagents, the attachments, the recording and the thread. The thread goes last, so
/// that all of this can be repeated after a crash.
async fn remove_thread(services: &Services, session: &SessionHandle, thread: Thread) -> Result<()> {
    for (turn, call) in all_calls(session).await? {
        if let Some(subagent) = services.open_subagent(session, turn, call).await? {
            remove(services, &subagent).await?;
        }
    }
    for (member, id) in thread.attachments {
        let reader = Reader { member, ..session.reader(None) };
        services.attachments.mark(&reader, id, AttachmentState::Discarded).await?;
    }
    services.recorder.remove(&session.log.tenant, session.id())?;
    session.log.remove().await?;
    forget_ownership(services, session).await
}

/// This comes after the thread's removal, or a crash could undo an assignment of the session.
async fn forget_ownership(services: &Services, session: &SessionHandle) -> Result<()> {
    let key = session.header.ownership_key();
    while let Some(record) = services.host.ownership_record(&key).await?
        && !services.host.swap_ownership_record(&key, Some(&record), None).await?
    {}
    Ok(())
}

/// Lists the turn and the index of every call in the thread.
async fn all_calls(session: &SessionHandle) -> Result<Vec<(u64, usize)>> {
    let mut calls = Vec::new();
    for timed in session.log.read_from(1).await? {
        if let Entry::Answer(answer) = timed.entry {
            calls.extend((0..answer.orders.len()).map(|call| (answer.turn, call)));
        }
    }
    Ok(calls)
}
