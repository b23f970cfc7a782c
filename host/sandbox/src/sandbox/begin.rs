//! Beginning transactions on a sandbox.
//!
//! The rare paths are boxed, so that they don't enlarge the future that every call allocates.

use std::sync::Arc;

use super::{Inner, Sandbox, mounts, reentry};
use crate::{
    Error, Result,
    apply::Manifest,
    error::name_some,
    fs::Fs,
    history::changes_between,
    mount::MountMode,
    storage::{StoredRevision, WriteLock},
    transaction::{Access, CallName, Transaction},
    util::within,
};

/// Begins a call's transaction that only reads.
pub(super) async fn read(sandbox: &Sandbox, task: Arc<str>) -> Result<Transaction> {
    reentry::check_may_read(sandbox)?;
    if let Err(error) = sandbox.stored().note_use().await {
        tracing::warn!("can't note the use of the sandbox `{}`: {error}", sandbox.name());
    }
    let mut latest = sandbox.stored().latest().await?;
    if latest.head.table.is_empty() {
        // It has no objects that the collector could remove.
        return Ok(start(sandbox, latest, Access::Read { _guard: None }, task));
    }
    if latest.head.usage.held > 0 {
        mounts::catch_up_if_due(sandbox).await?;
    }
    let guard = sandbox.storage().protect_objects()?;
    if guard.is_some() {
        // The guard covers only the revisions that are there once it is taken.
        latest = sandbox.stored().latest().await?;
    }
    Ok(start(sandbox, latest, Access::Read { _guard: guard }, task))
}

/// Begins a call's transaction that reads, and can be given the write lock later.
pub(super) async fn optimistic(sandbox: &Sandbox, task: Arc<str>) -> Result<Transaction> {
    let mut transaction = read(sandbox, task).await?;
    transaction.fs.read_set = Some(Box::default());
    Ok(transaction)
}

/// Moves an optimistic transaction to the revision of `writer`, and gives it that one's lock.
pub(super) async fn take_over(
    sandbox: &Sandbox,
    transaction: &mut Transaction,
    writer: Transaction,
) -> Result<()> {
    let Some(read_set) = transaction.fs.read_set.take() else {
        return Err(Error::Invalid("the transaction is not an optimistic one".into()));
    };
    if writer.start.number != transaction.start.number {
        let objects = &mut transaction.fs.objects;
        let changes =
            changes_between(sandbox.stored(), objects, &transaction.start, &writer.start).await?;
        let stale = changes.iter().filter(|(path, change)| read_set.depends_on(path, change));
        let paths: Vec<String> = stale.map(|(path, _)| path.to_string()).collect();
        if !paths.is_empty() {
            let message = format!(
                "another call has changed {} since this one looked there; run it again",
                name_some(&paths)
            );
            return Err(Error::WriteConflict { paths, message });
        }
    }
    transaction.continue_as(writer);
    Ok(())
}

/// Begins a transaction that can read any revision.
pub(super) async fn read_history(sandbox: &Sandbox) -> Result<Transaction> {
    let access = Access::Read { _guard: sandbox.storage().protect_objects()? };
    Ok(start(sandbox, sandbox.stored().latest().await?, access, Arc::default()))
}

/// Begins a call's transaction that may write.
pub(super) async fn write(
    sandbox: &Sandbox,
    name: Option<&CallName>,
    task: Arc<str>,
) -> Result<Transaction> {
    let mode = sandbox.mount().map(|mount| mount.mode);
    if mode == Some(MountMode::Held) {
        mounts::catch_up_if_due(sandbox).await?;
    }
    let lock = wait_for_lock(sandbox, name).await?;
    let transaction = under_lock(sandbox, lock, task).await?;
    sandbox.stored().adopt_retention().await?;
    let head = &transaction.fs.head;
    // A sandbox that is opened by name can have handles in both modes.
    if let Some(mode @ (MountMode::Held | MountMode::ReadWrite)) = mode
        && head.usage.held > 0
        && head.unapplied != (mode == MountMode::ReadWrite)
    {
        return Err(Error::HeldInOtherMode {
            sandbox: sandbox.name().into(),
            held: head.usage.held,
        });
    }
    if transaction.fs.has_unapplied() {
        return Box::pin(mounts::finish_landing(sandbox, transaction)).await;
    }
    Ok(transaction)
}

/// Begins a transaction with the write lock, for work that is not a call.
pub(super) async fn locked(sandbox: &Sandbox) -> Result<Transaction> {
    under_lock(sandbox, wait_for_lock(sandbox, None).await?, Arc::default()).await
}

/// Like [`locked`], unless somebody else has the lock.
pub(super) async fn try_locked(sandbox: &Sandbox) -> Result<Option<Transaction>> {
    let Some(lock) = Arc::clone(&sandbox.inner.stored).try_lock()? else { return Ok(None) };
    under_lock(sandbox, lock, Arc::default()).await.map(Some)
}

pub(super) async fn wait_for_lock(
    sandbox: &Sandbox,
    name: Option<&CallName>,
) -> Result<Box<dyn WriteLock>> {
    reentry::check_may_lock(sandbox)?;
    let timeout = sandbox.storage().settings().limits.queue_wait;
    let wait = Arc::clone(&sandbox.inner.stored).lock(name.map(CallName::attempt));
    within(timeout, "the wait for other writes to the sandbox", wait).await
}

/// If the lock's last holder was cut short in a landing, this first cleans up after it.
async fn under_lock(
    sandbox: &Sandbox,
    lock: Box<dyn WriteLock>,
    task: Arc<str>,
) -> Result<Transaction> {
    let must_recover = sandbox.mount().is_some() && Manifest::is_left_in(&*lock);
    let transaction = start(sandbox, lock.base().await?, Access::Write(lock), task);
    if must_recover {
        return Box::pin(mounts::recover_landing(transaction)).await;
    }
    Ok(transaction)
}

pub(super) fn start(
    sandbox: &Sandbox,
    revision: StoredRevision,
    access: Access,
    task: Arc<str>,
) -> Transaction {
    let Inner { shared, tenant, stored, mounted } = &*sandbox.inner;
    let may_write = matches!(access, Access::Write(_));
    let fs = Fs::new(shared.spills(tenant), mounted.clone(), revision.head.clone(), may_write);
    let stores = shared.stores(tenant, Arc::clone(&stored.record().project), task);
    Transaction::new(fs, stores, revision, access)
}
