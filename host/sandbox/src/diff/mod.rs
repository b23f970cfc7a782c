//! Changes as a person reviews them, and as patches that `git apply` takes.

mod binary;
mod lines;
mod patch;

use std::{collections::BTreeMap, fmt, mem, sync::Arc, vec};

pub(crate) use lines::{Lines, MAX_TEXT, is_text, read_text};
pub(crate) use patch::excerpt;

use crate::{
    Error, Fs, Result, Sandbox, Transaction,
    apply::Plan,
    history::{Journal, changes},
    path::{GuestPath, WORKSPACE},
    storage::off_executor,
    tree::{Objects, Record},
};

/// What happens to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChangeKind {
    /// It was not there.
    Added,
    /// Its content, mode or type changes.
    Modified,
    /// It is there no more.
    Deleted,
}

/// One changed path.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Relative to the workspace. A directory ends in `/`, and is listed only if its mode changes
    /// or nothing in it does.
    pub path: String,
    /// What happens to it.
    pub kind: ChangeKind,
    /// Whether the user has changed it on the host too, and the two changes are merged.
    pub merged: bool,
    /// Whether the user has changed it on the host too, and the two changes overlap.
    pub conflicts: bool,
}

impl Change {
    pub(crate) fn new(path: &GuestPath, record: &Record) -> Self {
        let kind = match record {
            Record { base: None, .. } => ChangeKind::Added,
            Record { now: None, .. } => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        };
        let slash = if record.entries().all(|entry| entry.is_dir()) { "/" } else { "" };
        Self { path: format!("{path}{slash}"), kind, merged: false, conflicts: false }
    }
}

/// One path's part of a [`Diff`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileDiff {
    /// What changes.
    pub change: Change,
    /// Its patch, in git's format. Empty for what git can't express: a directory, or a mode that
    /// changes other than in whether its owner may execute it.
    pub patch: Vec<u8>,
    /// The lines added and removed. None for a binary file, and for text over 16 MiB.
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
    /// The next path's change; none after the last.
    pub async fn next(&mut self) -> Result<Option<FileDiff>> {
        for (change, record) in &mut self.changes {
            let named = Error::in_file(change.path.clone());
            let file = file_diff(&mut self.transaction.fs, change, record).await.map_err(named)?;
            if file.is_some() {
                return Ok(file);
            }
        }
        Ok(None)
    }
}

/// Reads the files that a record only refers to, as far as the host still has them.
async fn file_diff(fs: &mut Fs, change: Change, mut record: Record) -> Result<Option<FileDiff>> {
    // Unless the sandbox's own objects are needed too, each file's copy is dropped before the next.
    let is_apart = record.entries().all(|entry| entry.content().is_none());
    let scratch = is_apart.then(|| Objects::new(Arc::clone(&fs.objects.storage)));
    let own = scratch.map(|scratch| mem::replace(&mut fs.objects, scratch));
    let path = GuestPath::from_parts(WORKSPACE, change.path.trim_end_matches('/'));
    let most = fs.copy_limit();
    let compare = async {
        for side in [&mut record.base, &mut record.now] {
            if let Some(entry) = side.take() {
                *side = Some(fs.copy_in_if_unchanged(&path, entry, most).await?);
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

impl Sandbox {
    /// What a forced apply would do to the mounted directory as it is now.
    pub async fn diff(&self) -> Result<Diff> {
        self.catch_up(u64::MAX).await?;
        let mut transaction = self.begin_leased(Arc::default()).await?;
        off_executor(async move {
            let changes = Plan::new(&mut transaction.fs, &[]).await?.changes();
            Ok(Diff { transaction, changes: changes.into_iter() })
        })
        .await
    }

    /// What leads from one revision to another, by default the newest.
    pub async fn diff_between(&self, from: u64, to: Option<u64>) -> Result<Diff> {
        let mut transaction = self.begin_leased(Arc::default()).await?;
        let (objects, to) = (&mut transaction.fs.objects, to.unwrap_or(transaction.start.number));
        let (older, newer) =
            (self.revision(from.min(to)).await?, self.revision(from.max(to)).await?);
        let journal =
            Journal::of_revisions(objects, self.0.id, older.number + 1..=newer.number).await?;
        let mut changes = changes(objects, &older.head, &newer.head, &journal).await?;
        changes.retain(|(path, _)| path.in_workspace().is_some());
        if changes
            .iter()
            .any(|(_, change)| change.entries().any(|entry| entry.host_file().is_some()))
        {
            let since = older.number + 1..=transaction.start.number;
            let journal = Journal::of_revisions(objects, self.0.id, since).await?;
            for (_, change) in &mut changes {
                journal.resolve(objects, change).await?;
            }
        }
        if from > to {
            changes.iter_mut().for_each(|(_, Record { base, now })| mem::swap(base, now));
        }
        let changes = significant(changes).into_iter();
        let changes =
            Vec::from_iter(changes.map(|(path, record)| (Change::new(&path, &record), record)));
        Ok(Diff { transaction, changes: changes.into_iter() })
    }
}

/// Each path once and in order, without the directories that come and go with what is in them.
pub(crate) fn significant(changes: Vec<(GuestPath, Record)>) -> BTreeMap<GuestPath, Record> {
    let parents = Vec::from_iter(changes.iter().map(|(path, _)| path.parent()));
    let mut changes = BTreeMap::from_iter(changes);
    for parent in parents {
        let implied = |record: &Record| record.entries().map(|entry| entry.is_dir()).eq([true]);
        if changes.get(&parent).is_some_and(implied) {
            changes.remove(&parent);
        }
    }
    changes
}
