//! One changed path, as `diff`, `apply` and `log` list it.

use std::collections::BTreeMap;

use crate::{path::GuestPath, tree::Record};

/// What happens to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChangeKind {
    /// It did not exist before.
    Added,
    /// Its content, mode or type changes.
    Modified,
    /// It no longer exists.
    Deleted,
}

/// One changed path.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The path, relative to the workspace. A directory ends in `/`, and is listed only if its mode
    /// changes or nothing in it changes.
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

/// Sorts changes by path, and leaves out the directories that are only added or removed along with
/// their entries.
pub(crate) fn significant(changes: Vec<(GuestPath, Record)>) -> BTreeMap<GuestPath, Record> {
    let parents: Vec<_> = changes.iter().map(|(path, _)| path.parent()).collect();
    let mut changes: BTreeMap<_, _> = changes.into_iter().collect();
    for parent in parents {
        let implied = |record: &Record| record.entries().map(|entry| entry.is_dir()).eq([true]);
        if changes.get(&parent).is_some_and(implied) {
            changes.remove(&parent);
        }
    }
    changes
}
