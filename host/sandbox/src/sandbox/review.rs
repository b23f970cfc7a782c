//! What a user does to a sandbox between calls: apply, discard, rewind and remove.
//!
//! Each takes the write lock, and then runs to its end even if its future is dropped.

use std::sync::Arc;

use super::{Sandbox, begin};
use crate::{
    Error, Result,
    apply::{Applied, Apply, Manifest, apply_held, discard, recover},
    fs::resolve,
    history::{changes_between, find_revision, rewind_to},
    path::GuestPath,
    seen::{Memory, follow_changes},
    storage::{Label, StoredRevision, run_to_end},
    transaction::{Access, Transaction},
    util::off_executor,
    writer::Writer,
};

pub(super) async fn apply(sandbox: &Sandbox, options: Apply) -> Result<Applied> {
    let (mut transaction, only) = lock_held_paths(sandbox, &options.paths).await?;
    off_executor(async move { apply_held(&mut transaction.writer()?, &only, &options).await }).await
}

pub(super) async fn discard_paths(sandbox: &Sandbox, paths: &[String]) -> Result<u64> {
    let (mut transaction, tops) = lock_held_paths(sandbox, paths).await?;
    let label = Label::new("discard", &paths.join(" "));
    let memory = sandbox.memory(None);
    off_executor(async move {
        let mut writer = transaction.writer()?;
        let before = writer.start.clone();
        for top in tops {
            discard(writer.fs, &top).await?;
        }
        writer.save(&label, None, None).await?;
        remember_own_changes(&mut writer, &before, memory).await?;
        Ok(before.number)
    })
    .await
}

pub(super) async fn rewind(sandbox: &Sandbox, id: u64, force: bool) -> Result<u64> {
    let mut transaction = sandbox.begin_write(Arc::default()).await?;
    let target = find_revision(sandbox.stored(), id).await?;
    let memory = sandbox.memory(None);
    let work = async move {
        let mut writer = transaction.writer()?;
        let before = writer.start.clone();
        rewind_to(&mut writer, &target, force).await?;
        remember_own_changes(&mut writer, &before, memory).await?;
        Ok(before.number)
    };
    run_to_end(sandbox.storage(), Box::pin(work)).await
}

pub(super) async fn remove(sandbox: &Sandbox) -> Result<()> {
    let lock = begin::wait_for_lock(sandbox, None).await?;
    let (base, must_recover) = match lock.base().await {
        Ok(base) => (base, sandbox.mount().is_some() && Manifest::is_left_in(&*lock)),
        // A damaged sandbox must be removable too. Without its records, nothing can be recovered.
        Err(Error::Damaged(_)) => (StoredRevision::default(), false),
        Err(error) => return Err(error),
    };
    let mut transaction = begin::start(sandbox, base, Access::Write(lock), Arc::default());
    let work = async move {
        let mut writer = transaction.writer()?;
        if must_recover {
            // If the directory is gone, so is whatever a crash has left in it.
            let _ = recover(&mut writer).await;
        }
        writer.lock.remove_sandbox().await
    };
    run_to_end(sandbox.storage(), Box::pin(work)).await
}

/// Takes the lock, and finds the held paths that the user means.
async fn lock_held_paths(
    sandbox: &Sandbox,
    paths: &[String],
) -> Result<(Transaction, Vec<GuestPath>)> {
    if sandbox.mount().is_none() {
        return Err(Error::NoMount(sandbox.name().into()));
    }
    let mut transaction = begin::locked(sandbox).await?;
    let mut found = Vec::new();
    for text in paths {
        let not_held = || Error::NotHeld { sandbox: sandbox.name().into(), path: text.clone() };
        found.push(resolve::held_path(&mut transaction.fs, text).await?.ok_or_else(not_held)?);
    }
    Ok((transaction, found))
}

/// A client knows the files as its own rewind or discard has left them.
async fn remember_own_changes(
    writer: &mut Writer<'_>,
    before: &StoredRevision,
    memory: Option<Arc<Memory>>,
) -> Result<()> {
    let Some(memory) = memory.filter(|memory| !memory.lock().is_empty()) else { return Ok(()) };
    let objects = &mut writer.fs.objects;
    let changes = changes_between(writer.lock.sandbox(), objects, before, writer.start).await?;
    follow_changes(&memory, objects, changes).await
}
