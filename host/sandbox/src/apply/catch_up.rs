//! Noticing what has happened in the directory while nobody wrote to the sandbox.
//!
//! If the user makes a held change themselves, say with `sandbox diff | git apply`, the sandbox
//! stops holding it. Otherwise it would come back after they had reverted it.

use std::{collections::HashMap, sync::Arc, time::Instant};

use parking_lot::Mutex;

use super::{Manifest, plan::release};
use crate::{
    Error, Fs, Label, MountMode, Result, Sandbox, Transaction,
    history::Journal,
    path::GuestPath,
    storage::{Patience, off_executor},
    tree::Record,
};

/// A sandbox that holds more paths than this is checked only by `diff` and `apply`.
pub(crate) const MAX_CHECKED: u64 = 1000;

/// Calls spend one part in this many of their time on checking.
const CHECK_SHARE: u32 = 50;

/// When a call may next check each sandbox.
#[derive(Default)]
pub(crate) struct NextChecks(Mutex<HashMap<i64, Instant>>);

impl Sandbox {
    /// Catches up before a call, unless that was done a moment ago.
    pub(crate) async fn catch_up_if_due(&self) -> Result<()> {
        let (next, start) = (&self.storage().next_checks.0, Instant::now());
        if next.lock().get(&self.0.id).is_some_and(|due| start < *due) {
            return Ok(());
        }
        Box::pin(self.catch_up(MAX_CHECKED)).await?;
        let mut next = next.lock();
        next.retain(|_, due| start < *due);
        next.insert(self.0.id, start + start.elapsed() * CHECK_SHARE);
        Ok(())
    }

    /// Recovers from a crash, and drops what the directory has come to match if at most `most`
    /// paths are held. It waits for nobody: whoever is writing will do the same.
    pub(crate) async fn catch_up(&self, most: u64) -> Result<()> {
        if self.mount().is_none_or(|mount| mount.mode == MountMode::ReadOnly) {
            return Ok(());
        }
        let catch_up = async {
            if !Manifest::exists(self.storage(), self.0.id) {
                let mut reader = self.begin_leased(Arc::default()).await?;
                if reader.fs.head.usage.held > most || matched(&mut reader.fs).await?.is_empty() {
                    return Ok(());
                }
            }
            let Some(mut transaction) = self.try_begin_locked().await? else { return Ok(()) };
            off_executor(async move { transaction.drop_matched().await }).await
        };
        match catch_up.await {
            Err(gone @ Error::NoSandbox(_)) => Err(gone),
            // What needs the directory, or the damaged object, will say so.
            Err(error) => {
                tracing::debug!("can't compare `{}` with its directory: {error}", self.name());
                Ok(())
            }
            Ok(()) => Ok(()),
        }
    }
}

impl Transaction {
    /// Commits a revision without the held changes that the directory has. Its journal has them,
    /// as that of an apply would.
    pub(crate) async fn drop_matched(&mut self) -> Result<()> {
        let (matched, mut journal) = (matched(&mut self.fs).await?, Journal::default());
        if matched.is_empty() {
            return Ok(());
        }
        for (path, record) in matched.into_iter().rev() {
            release(&mut self.fs, &path).await?;
            journal.writes.set(&mut self.fs.objects, &path, Some(record)).await?;
        }
        let label = Label::new("host", "has these changes already");
        self.save(&label, &None, Some(journal), Patience::Wait).await.map(drop)
    }
}

/// Each directory comes before what is in it.
async fn matched(fs: &mut Fs) -> Result<Vec<(GuestPath, Record)>> {
    let mut matched = Vec::new();
    if fs.head.usage.held == 0 || fs.head.unapplied {
        return Ok(matched);
    }
    for (path, record) in
        fs.head.table.descendants(&mut fs.objects, &GuestPath::workspace()).await?
    {
        if fs.host_has_caught_up(&path, &record).await? {
            matched.push((path, record));
        }
    }
    Ok(matched)
}
