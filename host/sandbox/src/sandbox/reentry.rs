//! Refusing a transaction that would wait for the very call that it comes from.

use std::sync::Arc;

use super::Sandbox;
use crate::{Error, Result};

tokio::task_local! {
    /// The sandboxes whose calls the running code is inside.
    static IN_CALLS_OF: Vec<Sandbox>;
    /// The sandbox whose call waits for the running hook.
    static IN_HOOK_OF: Sandbox;
}

pub(super) async fn inside_call<T>(sandbox: &Sandbox, work: impl Future<Output = T>) -> T {
    let mut entered = IN_CALLS_OF.try_get().unwrap_or_default();
    entered.push(sandbox.clone());
    IN_CALLS_OF.scope(entered, work).await
}

pub(super) async fn inside_hook<T>(sandbox: &Sandbox, hook: impl Future<Output = T>) -> T {
    IN_HOOK_OF.scope(sandbox.clone(), hook).await
}

pub(super) fn check_may_read(sandbox: &Sandbox) -> Result<()> {
    let is_inside =
        IN_CALLS_OF.try_with(|entered| entered.iter().any(|other| is_same(sandbox, other)));
    if is_inside.unwrap_or(false) {
        return Err(Error::InsideCall(sandbox.name().into()));
    }
    Ok(())
}

pub(super) fn check_may_lock(sandbox: &Sandbox) -> Result<()> {
    check_may_read(sandbox)?;
    if IN_HOOK_OF.try_with(|other| is_same(sandbox, other)).unwrap_or(false) {
        return Err(Error::InsideHook(sandbox.name().into()));
    }
    Ok(())
}

fn is_same(one: &Sandbox, other: &Sandbox) -> bool {
    one.stored().id() == other.stored().id() && Arc::ptr_eq(&one.inner.shared, &other.inner.shared)
}
