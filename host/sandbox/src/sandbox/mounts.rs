//! Keeping a sandbox in step with its mounted directory: after a crash, and after the user has made
//! a held change themselves.

use std::{sync::Arc, time::Instant};

use super::{Sandbox, begin};
use crate::{
    Error, Result,
    apply::{Committed, drop_matched, find_matched, finish, lock_directory, recover},
    error::name_some,
    mount::MountMode,
    transaction::Transaction,
    util::off_executor,
};

/// A sandbox that holds more paths than this is compared with its directory only by `diff` and `apply`.
pub(super) const MAX_CHECKED: u64 = 1000;

/// Calls spend at most one part in this many of their time on comparing.
const CHECK_SHARE: u32 = 50;

/// Catches up before a call, unless that was done a moment ago.
pub(super) async fn catch_up_if_due(sandbox: &Sandbox) -> Result<()> {
    let next_checks = &sandbox.inner.shared.next_checks;
    let id = sandbox.stored().id();
    let start = Instant::now();
    if next_checks.lock().get(&id).is_some_and(|due| start < *due) {
        return Ok(());
    }
    Box::pin(catch_up(sandbox, MAX_CHECKED)).await?;
    let mut next_checks = next_checks.lock();
    next_checks.retain(|_, due| start < *due);
    next_checks.insert(id, start + start.elapsed() * CHECK_SHARE);
    Ok(())
}

/// Recovers from a crash. If at most `most` paths are held, it also drops the held changes that the
/// directory has by now. It waits for nobody, since whoever is writing will do the same.
pub(super) async fn catch_up(sandbox: &Sandbox, most: u64) -> Result<()> {
    if sandbox.mount().is_none_or(|mount| mount.mode == MountMode::ReadOnly) {
        return Ok(());
    }
    match try_catch_up(sandbox, most).await {
        Ok(()) => Ok(()),
        Err(gone @ Error::NoSandbox(_)) => Err(gone),
        // Whatever needs the directory, or the damaged object, will report the error.
        Err(error) => {
            tracing::debug!("can't compare `{}` with its directory: {error}", sandbox.name());
            Ok(())
        }
    }
}

async fn try_catch_up(sandbox: &Sandbox, most: u64) -> Result<()> {
    if !sandbox.stored().has_manifest() {
        let mut reader = begin::read_history(sandbox).await?;
        if reader.fs.head.usage.held > most || find_matched(&mut reader.fs).await?.is_empty() {
            return Ok(());
        }
    }
    let Some(mut transaction) = begin::try_locked(sandbox).await? else { return Ok(()) };
    off_executor(async move { drop_matched(&mut transaction.writer()?).await }).await
}

/// Deals with what has happened since the sandbox was last open. Under `:rw`, it also writes a new
/// sandbox's first files to the directory.
pub(crate) async fn catch_up_on_open(sandbox: &Sandbox) -> Result<()> {
    let Some(mount) = sandbox.mount() else { return Ok(()) };
    let head = sandbox.stored().latest().await?.head;
    if head.usage.held > 0 || sandbox.stored().has_manifest() {
        catch_up(sandbox, MAX_CHECKED).await?;
    }
    if mount.mode == MountMode::ReadWrite
        && head.unapplied
        && let Err(error) = sandbox.begin_write(Arc::default()).await
    {
        tracing::warn!("{error}");
    }
    Ok(())
}

/// Cleans up after a landing that was cut short.
pub(super) async fn recover_landing(mut transaction: Transaction) -> Result<Transaction> {
    off_executor(async move {
        let mut writer = transaction.writer()?;
        let _directory = lock_directory(&mut writer).await?;
        recover(&mut writer).await?;
        Ok(transaction)
    })
    .await
}

/// Writes to a `:rw` directory what a crash or a failure has kept from it, or a new sandbox's first
/// files. If that fails, the transaction's own commit says why.
pub(super) async fn finish_landing(
    sandbox: &Sandbox,
    mut transaction: Transaction,
) -> Result<Transaction> {
    let name = sandbox.name().to_owned();
    off_executor(async move {
        let mut writer = transaction.writer()?;
        let _directory = lock_directory(&mut writer).await?;
        let interrupted = writer.start.number;
        let mut committed = Committed::default();
        match finish(&mut writer, &mut committed).await {
            Ok(()) if interrupted == 0 => {}
            Ok(()) => tracing::warn!(
                "revision {interrupted} of the sandbox `{name}` had not all reached the directory, and is now finished"
            ),
            Err(error) => {
                tracing::warn!("the sandbox `{name}` can't finish writing to the directory: {error}");
                writer.fs.head = writer.start.head.clone();
            }
        }
        if !committed.dropped.is_empty() {
            tracing::warn!(
                "{} changed on the host meanwhile, and is left as it is there; revision {interrupted} of the sandbox `{name}` has the other version",
                name_some(&committed.dropped)
            );
        }
        Ok(transaction)
    })
    .await
}
