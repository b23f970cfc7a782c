//! Changes as a person reviews them, and as patches that `git apply` takes.

mod binary;
mod patch;

use std::{fmt, mem, sync::Arc, vec};

use futures_util::future::BoxFuture;

use crate::{
    Error, Result,
    apply::Plan,
    change::{Change, significant},
    fs::{Fs, reference},
    history::{changes_between, find_revision, journal_of},
    path::{GuestPath, WORKSPACE},
    storage::StoredSandbox,
    transaction::Transaction,
    tree::{Objects, Record},
    util::off_executor,
};

/// One path's part of a [`Diff`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileDiff {
    /// What changes.
    pub change: Change,
    /// Its patch, in git's format. It is empty for what git can't express: a directory, or a change
    /// of mode that leaves the owner's execute bit as it is.
    pub patch: Vec<u8>,
    /// The numbers of lines added and removed. It is `None` for a binary file, and for text over 16
    /// MiB.
    pub lines: Option<(u64, u64)>,
    /// The permission bits before and after, if they change.
    pub modes: Option<(u32, u32)>,
}

/// The changes between two states of a workspace, one path at a time and in path order.
pub struct Diff {
    transaction: Transaction,
    changes: vec::IntoIter<(Change, Record)>,
}

impl Diff {
    /// What a forced apply would do to the mounted directory as it is now.
    pub(crate) async fn of_held(mut transaction: Transaction) -> Result<Self> {
        off_executor(async move {
            let changes = Plan::new(&mut transaction.fs, &[]).await?.changes();
            Ok(Self { transaction, changes: changes.into_iter() })
        })
        .await
    }

    /// What leads from the revision `from` to the revision `to`, which may be the older one.
    pub(crate) async fn between(
        sandbox: &dyn StoredSandbox,
        mut transaction: Transaction,
        from: u64,
        to: u64,
    ) -> Result<Self> {
        let objects = &mut transaction.fs.objects;
        let older = find_revision(sandbox, from.min(to)).await?;
        let newer = find_revision(sandbox, from.max(to)).await?;
        let mut changes = changes_between(sandbox, objects, &older, &newer).await?;
        changes.retain(|(path, _)| path.in_workspace().is_some());
        let has_reference =
            |change: &Record| change.entries().any(|entry| entry.host_file().is_some());
        if changes.iter().any(|(_, change)| has_reference(change)) {
            let journal =
                journal_of(sandbox, objects, older.number + 1..=transaction.start.number).await?;
            for (_, change) in &mut changes {
                journal.resolve(objects, change).await?;
            }
        }
        if from > to {
            for (_, change) in &mut changes {
                mem::swap(&mut change.base, &mut change.now);
            }
        }
        let describe = |(path, record)| (Change::new(&path, &record), record);
        let changes: Vec<_> = significant(changes).into_iter().map(describe).collect();
        Ok(Self { transaction, changes: changes.into_iter() })
    }

    /// The next path's change, or `None` after the last.
    #[expect(clippy::should_implement_trait, reason = "it is async")]
    pub fn next(&mut self) -> BoxFuture<'_, Result<Option<FileDiff>>> {
        Box::pin(self.next_file())
    }

    async fn next_file(&mut self) -> Result<Option<FileDiff>> {
        for (change, record) in &mut self.changes {
            let named = Error::in_file(change.path.clone());
            let file = diff_path(&mut self.transaction.fs, change, record).await.map_err(named)?;
            if file.is_some() {
                return Ok(file);
            }
        }
        Ok(None)
    }
}

/// Makes one path's patch. A file that the record only refers to is read from the host, if it is
/// still there.
async fn diff_path(fs: &mut Fs, change: Change, mut record: Record) -> Result<Option<FileDiff>> {
    // If the record needs none of the transaction's objects, the file is copied into objects of its
    // own, which are freed before the next file.
    let is_apart = record.entries().all(|entry| entry.content().is_none());
    let scratch = is_apart.then(|| Objects::new(Arc::clone(&fs.objects.source)));
    let own = scratch.map(|scratch| mem::replace(&mut fs.objects, scratch));
    let path = GuestPath::from_parts(WORKSPACE, change.path.trim_end_matches('/'));
    let most = reference::copy_limit(fs);
    let compare = async {
        for side in [&mut record.base, &mut record.now] {
            if let Some(entry) = side.take() {
                *side = Some(reference::copy_in_if_unchanged(fs, &path, entry, most).await?);
            }
        }
        patch::file_diff(&mut fs.objects, change, record).await
    };
    let file = compare.await;
    if let Some(own) = own {
        fs.objects = own;
    }
    file
}

impl fmt::Debug for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Diff").field("left", &self.changes.len()).finish_non_exhaustive()
    }
}
