//! One changed path, as `diff`, `apply` and `log` list it.

use std::collections::BTreeMap;

use crate::{path::GuestPath, tree::Record};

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
