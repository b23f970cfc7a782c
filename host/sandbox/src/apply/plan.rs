//! Deciding what an apply has to do, and whether it may.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    compare::compare_with_host,
    moves::{HistoryCopies, follow_edits},
};
use crate::{
    Error, Result,
    change::{Change, significant},
    error::name_some,
    fs::{Fs, checks, host_error, records, reference},
    journal::Journal,
    metadata::{FileType, Metadata},
    path::{GuestPath, is_temp_name},
    tree::{Entry, Record},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StepState {
    /// The host has what the sandbox started from.
    Clean,
    /// The host has the result already.
    Done,
    Merged,
    /// The call has appended, and does so to whatever the host has by now.
    Appended,
    /// The user's change overlaps. The step is what a forced apply would do.
    Conflict,
    /// The user has removed a file that the sandbox had moved here, so there is nothing to write.
    SourceGone,
    /// A directory that is only on the way to other steps.
    ParentOnly,
    /// A directory that the sandbox has removed. It stays, because the user has put something in
    /// it.
    Stays,
}

/// What is to be done at one held path.
pub(super) struct Step {
    pub(super) path: GuestPath,
    /// What the host has, and what it gets.
    pub(super) change: Record,
    pub(super) state: StepState,
    /// The host's entry when the step was planned.
    pub(super) seen: Option<Metadata>,
    /// Whether the file that the host has here is linked to a new name by another step.
    pub(super) is_moved_away: bool,
}

impl Step {
    fn writes(&self) -> bool {
        matches!(
            self.state,
            StepState::Clean | StepState::Merged | StepState::Appended | StepState::Conflict
        )
    }

    pub(super) fn is_clean(&self) -> bool {
        self.state == StepState::Clean
    }

    pub(super) fn conflicts(&self) -> bool {
        matches!(self.state, StepState::Conflict | StepState::SourceGone)
    }

    pub(super) fn had_dir(&self) -> bool {
        self.seen.is_some_and(|meta| meta.file_type == FileType::Directory)
    }

    /// Returns false if the user has saved the file since the step was planned.
    pub(super) fn is_still_valid(&self, fs: &mut Fs) -> Result<bool> {
        let is_file = |meta: &Metadata| meta.file_type != FileType::Directory;
        Ok(records::host_stat(fs, &self.path)?.filter(is_file) == self.seen.filter(is_file)
            || self.is_linked_at(fs, &self.path)?)
    }

    /// Whether the host has at `path` the very file that is linked to a new name. It lives on
    /// there, with whatever has been written to it.
    pub(super) fn is_linked_at(&self, fs: &mut Fs, path: &GuestPath) -> Result<bool> {
        let inode = |entry: &Option<Entry>| Some(entry.as_ref()?.host_file()?.inode);
        let moved = inode(&self.change.base);
        Ok(self.is_moved_away
            && moved.is_some()
            && moved == inode(&reference::host_reference(fs, path)?))
    }
}

pub(crate) struct Plan {
    /// Each directory comes before what is in it.
    steps: Vec<Step>,
    /// Whether it is for some paths only.
    pub(super) is_partial: bool,
}

impl Plan {
    /// Plans to apply what is held at or beneath the paths in `only`, or all of it without any.
    pub(crate) async fn new(fs: &mut Fs, only: &[GuestPath]) -> Result<Self> {
        let mut selected = select(fs, only).await?;
        let edited = follow_edits(fs, &mut selected)?;
        let mut steps = BTreeMap::new();
        let mut removed = BTreeSet::new();
        let mut filled = BTreeSet::new();
        // The steps are planned from the bottom up, since what becomes of a directory depends on
        // its entries.
        for (path, held) in selected.into_iter().rev() {
            let mut step = compare_with_host(fs, path, held).await?;
            if step.is_clean() && edited.contains(&step.path) {
                step.state = StepState::Merged;
            }
            if step.had_dir() && !step.change.dirs().1 {
                let left = left_in(fs, &step.path, &removed)?;
                match step.state {
                    _ if left.is_empty() => {}
                    StepState::Clean if step.change.now.is_none() => step.state = StepState::Stays,
                    _ => {
                        step.state = StepState::Conflict;
                        plan_removal(fs, left, &removed, &mut steps).await?;
                    }
                }
            }
            if step.state == StepState::ParentOnly
                && step.seen.is_none()
                && filled.contains(&step.path)
            {
                // The user has removed a directory that is needed again.
                step.state = StepState::Clean;
                step.change.base = None;
            }
            if step.change.now.is_some() && step.writes() {
                filled.insert(step.path.parent());
            }
            if step.change.now.is_none() && step.state != StepState::Stays {
                removed.insert(step.path.clone());
            }
            steps.insert(step.path.clone(), step);
        }
        Ok(Self { steps: steps.into_values().collect(), is_partial: !only.is_empty() })
    }

    /// The steps that change the host.
    pub(super) fn pending(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.writes())
    }

    pub(super) fn pending_mut(&mut self) -> impl Iterator<Item = &mut Step> {
        self.steps.iter_mut().filter(|step| step.writes())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    fn paths_where(&self, holds: impl Fn(&Step) -> bool) -> Vec<GuestPath> {
        self.steps.iter().filter(|step| holds(step)).map(|step| step.path.clone()).collect()
    }

    /// The paths of all the steps, except the directories that only lead to other steps.
    pub(super) fn paths(&self) -> Vec<GuestPath> {
        self.paths_where(|step| step.state != StepState::ParentOnly)
    }

    fn conflicts(&self) -> Vec<GuestPath> {
        self.paths_where(Step::conflicts)
    }

    /// The conflicts, and the paths that their files were to be moved from.
    pub(super) fn conflicts_with_sources(&self) -> Vec<GuestPath> {
        let conflicting = self.steps.iter().filter(|step| step.conflicts());
        let sources = conflicting
            .filter_map(|step| Some(step.change.now.as_ref()?.host_file()?.path.clone()));
        let unique: BTreeSet<_> = sources.chain(self.conflicts()).collect();
        unique.into_iter().collect()
    }

    /// A note that tells a call which of its writes were merged with the user's.
    pub(crate) fn note_on_merges(&self) -> Option<String> {
        let merged = self.paths_where(|step| step.state == StepState::Merged);
        (!merged.is_empty()).then(|| {
            format!(
                "{} changed on the host meanwhile. Your write is merged with that change; read it again before you rewrite it.",
                name_some(&merged)
            )
        })
    }

    pub(crate) fn has_conflicts(&self) -> bool {
        !self.conflicts().is_empty()
    }

    /// Fails if there are conflicts, with the error that `refusal` makes of their paths.
    pub(crate) fn check(&self, refusal: impl FnOnce(&[GuestPath]) -> Error) -> Result<()> {
        match self.conflicts().as_slice() {
            [] => Ok(()),
            paths => Err(refusal(paths)),
        }
    }

    /// Checks the plan against the current rules for hidden and protected paths, which may differ
    /// from those that its changes were made under.
    pub(crate) fn check_allowed(&self, fs: &Fs) -> Result<()> {
        self.pending().try_for_each(|step| checks::check_writable(fs, &step.path))
    }

    /// What the plan does to the host, as it is shown to a person, with the record of each change.
    pub(crate) fn changes(&self) -> Vec<(Change, Record)> {
        let pending = self.pending().map(|step| (step.path.clone(), step.change.clone()));
        let describe = |(path, record): (GuestPath, Record)| {
            let step = self.steps.binary_search_by(|step| step.path.cmp(&path));
            let state = step.map(|index| self.steps[index].state);
            let merged = state == Ok(StepState::Merged);
            let conflicts = state == Ok(StepState::Conflict);
            (Change { merged, conflicts, ..Change::new(&path, &record) }, record)
        };
        significant(pending.collect()).into_iter().map(describe).collect()
    }

    /// Makes the sandbox hold just what the plan writes, so that after a crash the records are
    /// those of the steps.
    pub(super) async fn adopt(&self, fs: &mut Fs) -> Result<()> {
        for Step { path, change, .. } in self.pending() {
            if records::get(fs, path).await?.as_ref() != Some(change) {
                records::replace(fs, path, Some(change.clone())).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn journal(&self, fs: &mut Fs, kept: &HistoryCopies) -> Result<Journal> {
        let mut journal = Journal::default();
        for step in self.steps.iter().filter(|step| step.writes() || step.state == StepState::Done)
        {
            let change = kept.for_journal(&step.path, &step.change);
            journal.writes.set(&mut fs.objects, &step.path, Some(change)).await?;
        }
        Ok(journal)
    }

    /// Drops the records that the host now has: all but those that were `left`.
    pub(crate) async fn release(&self, fs: &mut Fs, left: &BTreeSet<GuestPath>) -> Result<()> {
        for Step { path, state, .. } in self.steps.iter().rev() {
            let stays_held = *state == StepState::ParentOnly
                && !records::get(fs, path).await?.is_some_and(|held| held.is_parent_only());
            if !stays_held && !left.contains(path) {
                release(fs, path).await?;
            }
        }
        Ok(())
    }
}

/// Drops the record of a path that the host has as it should be. A directory keeps one that only
/// leads to the records beneath it.
pub(super) async fn release(fs: &mut Fs, path: &GuestPath) -> Result<()> {
    let Some(record) = records::get(fs, path).await? else { return Ok(()) };
    if !fs.head.table.has_children(&mut fs.objects, path).await? {
        return records::forget(fs, path).await;
    }
    let dir = record.entries().filter(|entry| entry.is_dir()).last().cloned();
    records::replace(fs, path, Some(Record::parent_only(dir.unwrap_or(Entry::DIR)))).await
}

/// The records at or beneath some paths, and of the directories that they lie in.
async fn select(fs: &mut Fs, only: &[GuestPath]) -> Result<BTreeMap<GuestPath, Record>> {
    let everything = [GuestPath::workspace()];
    let mut selected = BTreeMap::new();
    for top in if only.is_empty() { &everything } else { only } {
        selected.extend(fs.head.table.descendants(&mut fs.objects, top).await?);
        selected.extend(records::get(fs, top).await?.map(|record| (top.clone(), record)));
    }
    for top in only {
        let mut above = top.parent();
        while let Some(record) = records::get(fs, &above).await? {
            // A directory that the host lacks is made. Any other change to a directory above stays
            // held.
            let needed = match record.dirs() {
                (false, true) => record,
                _ => Record::parent_only(record.base.unwrap_or(Entry::DIR)),
            };
            selected.entry(above.clone()).or_insert(needed);
            above = above.parent();
        }
    }
    Ok(selected)
}

/// What the host's directory `dir` still has once those paths are removed.
fn left_in(fs: &mut Fs, dir: &GuestPath, removed: &BTreeSet<GuestPath>) -> Result<Vec<GuestPath>> {
    let mut left = Vec::new();
    for entry in fs.host()?.list(dir.in_workspace().unwrap_or_default()).map_err(host_error(dir))? {
        let name = entry.map_err(host_error(dir))?.name;
        let path = GuestPath::from_parts(dir.as_str(), &name);
        if !removed.contains(&path) && !is_temp_name(&name) {
            left.push(path);
        }
    }
    Ok(left)
}

/// Adds a conflicting step for everything at and beneath some paths of the host.
async fn plan_removal(
    fs: &mut Fs,
    mut pending: Vec<GuestPath>,
    removed: &BTreeSet<GuestPath>,
    steps: &mut BTreeMap<GuestPath, Step>,
) -> Result<()> {
    while let Some(path) = pending.pop() {
        checks::check_visible(fs, &path)?;
        let seen = records::host_stat(fs, &path)?;
        let base = reference::host_entry_to_merge(fs, &path).await?;
        if base.as_ref().is_some_and(Entry::is_dir) {
            pending.extend(left_in(fs, &path, removed)?);
        }
        let change = Record { base, now: None };
        let step = Step {
            path: path.clone(),
            change,
            state: StepState::Conflict,
            seen,
            is_moved_away: false,
        };
        steps.insert(path, step);
    }
    Ok(())
}
