//! Deciding what an apply has to do, and whether it may.

use std::collections::{BTreeMap, BTreeSet};

use super::merge::merge;
use crate::{
    Change, Error, FileType, Fs, Metadata, Result,
    diff::significant,
    error::name_some,
    fs::host_error,
    history::Journal,
    path::GuestPath,
    tree::{Entry, Record},
};

/// What to do about a path that the user has changed on the host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnChange {
    /// Call it a conflict, and look no further.
    Refuse,
    /// Call it a conflict, and plan to replace it.
    Override,
    /// Merge the two, and where that fails, as `Override`.
    Merge,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// The host has what the sandbox started from.
    Clean,
    /// The host has the result already.
    Done,
    Merged,
    Conflict,
    /// A directory that is only on the way to other steps.
    Passage,
    /// A directory to remove, which stays for what the user has put in it.
    Stays,
}

/// One held path.
pub(super) struct Step {
    pub(super) path: GuestPath,
    /// What the host has, and what it gets.
    pub(super) change: Record,
    state: State,
    /// The host's entry when the step was planned.
    seen: Option<Metadata>,
}

impl Step {
    fn writes(&self) -> bool {
        matches!(self.state, State::Clean | State::Merged | State::Conflict)
    }
}

pub(crate) struct Plan {
    /// Each directory before what is in it.
    steps: Vec<Step>,
}

impl Plan {
    /// Plans to apply what is held at or beneath the paths in `only`, or all of it without any.
    pub(crate) async fn new(fs: &mut Fs, only: &[GuestPath], on_change: OnChange) -> Result<Self> {
        let (mut steps, mut removed, mut filled) =
            (BTreeMap::new(), BTreeSet::new(), BTreeSet::new());
        // From the bottom up, since what becomes of a directory depends on what is in it.
        for (path, held) in select(fs, only).await?.into_iter().rev() {
            let mut step = judge(fs, path, held, on_change).await?;
            let is_dir = step.seen.is_some_and(|meta| meta.file_type == FileType::Directory);
            if is_dir && !step.change.dirs().1 {
                let left = left_in(fs, &step.path, &removed)?;
                match step.state {
                    _ if left.is_empty() => {}
                    State::Clean if step.change.now.is_none() => step.state = State::Stays,
                    _ => {
                        step.state = State::Conflict;
                        if on_change != OnChange::Refuse {
                            plan_removal(fs, left, &removed, &mut steps).await?;
                        }
                    }
                }
            }
            if step.state == State::Passage && step.seen.is_none() && filled.contains(&step.path) {
                // The user has removed a directory that is needed again.
                (step.state, step.change.base) = (State::Clean, None);
            }
            if step.change.now.is_some() && step.writes() {
                filled.insert(step.path.parent());
            }
            if step.change.now.is_none() && step.state != State::Stays {
                removed.insert(step.path.clone());
            }
            steps.insert(step.path.clone(), step);
        }
        Ok(Self { steps: steps.into_values().collect() })
    }

    /// The steps that change the host, with their numbers.
    pub(super) fn pending(&self) -> impl DoubleEndedIterator<Item = (usize, &Step)> {
        self.steps.iter().enumerate().filter(|(_, step)| step.writes())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    fn conflicts(&self) -> Vec<&GuestPath> {
        self.steps
            .iter()
            .filter(|step| step.state == State::Conflict)
            .map(|step| &step.path)
            .collect()
    }

    pub(crate) fn has_conflicts(&self) -> bool {
        !self.conflicts().is_empty()
    }

    /// Fails if there are conflicts, with what `refusal` makes of their names.
    pub(crate) fn check(&self, refusal: impl FnOnce(String) -> String) -> Result<()> {
        match self.conflicts().as_slice() {
            [] => Ok(()),
            paths => Err(Error::Conflict(refusal(name_some(paths)))),
        }
    }

    /// Puts the plan to today's guards, which may not be those that its changes were made under.
    pub(crate) fn check_allowed(&self, fs: &Fs) -> Result<()> {
        self.pending().try_for_each(|(_, step)| fs.check_writable(&step.path))
    }

    /// Fails if the user has saved one of the files while the drafts were being written.
    pub(super) fn check_still_valid(&self, fs: &mut Fs) -> Result<()> {
        for (_, Step { path, seen, .. }) in self.pending() {
            let is_file = |meta: &Metadata| meta.file_type != FileType::Directory;
            if fs.host_stat(path)?.filter(is_file) != seen.filter(is_file) {
                return Err(Error::Conflict(format!(
                    "`{path}` changed on the host just now; try again"
                )));
            }
        }
        Ok(())
    }

    /// What the plan does to the host, for a person, with the record of each.
    pub(crate) fn changes(&self) -> Vec<(Change, Record)> {
        let pending = self.pending().map(|(_, step)| (step.path.clone(), step.change.clone()));
        let describe = |(path, record): (GuestPath, Record)| {
            let step = self.steps.binary_search_by(|step| step.path.cmp(&path));
            let state = step.map(|index| self.steps[index].state);
            let (merged, conflicts) = (state == Ok(State::Merged), state == Ok(State::Conflict));
            (Change { merged, conflicts, ..Change::new(&path, &record) }, record)
        };
        significant(pending.collect()).into_iter().map(describe).collect()
    }

    /// Makes the sandbox hold just what the plan writes, so that after a crash the same files are
    /// found to be done. Returns the plan's journal.
    pub(crate) async fn adopt(&self, fs: &mut Fs) -> Result<Journal> {
        let mut journal = Journal::default();
        for Step { path, change, state, .. } in &self.steps {
            if matches!(state, State::Merged | State::Conflict) {
                fs.replace(path, Some(change.clone())).await?;
            }
            if !matches!(state, State::Passage | State::Stays) {
                journal.writes.set(&mut fs.objects, path, Some(change.clone())).await?;
            }
        }
        Ok(journal)
    }

    /// Drops the records that the host now has.
    pub(crate) async fn release(&self, fs: &mut Fs) -> Result<()> {
        for Step { path, change, state, .. } in self.steps.iter().rev() {
            if *state == State::Passage
                && !fs.record(path).await?.is_some_and(|held| held.is_passage())
            {
                continue;
            }
            let dir = change.now.clone().filter(Entry::is_dir);
            let needed = dir.is_some() && fs.head.table.has_children(&mut fs.objects, path).await?;
            fs.replace(path, dir.filter(|_| needed).map(Record::passage)).await?;
        }
        Ok(())
    }
}

/// The records at or beneath some paths, and of the directories that they lie in.
async fn select(fs: &mut Fs, only: &[GuestPath]) -> Result<BTreeMap<GuestPath, Record>> {
    let (everything, mut selected) = ([GuestPath::workspace()], BTreeMap::new());
    for top in if only.is_empty() { &everything } else { only } {
        selected.extend(fs.head.table.descendants(&mut fs.objects, top).await?);
        selected.extend(fs.record(top).await?.map(|record| (top.clone(), record)));
    }
    for top in only {
        let mut above = top.parent();
        while let Some(record) = fs.record(&above).await? {
            // One that the host lacks is made. Any other change to it stays held.
            let needed = match record.dirs() {
                (false, true) => record,
                _ => Record::passage(record.base.unwrap_or(Entry::DIR)),
            };
            selected.entry(above.clone()).or_insert(needed);
            above = above.parent();
        }
    }
    Ok(selected)
}

async fn judge(fs: &mut Fs, path: GuestPath, held: Record, on_change: OnChange) -> Result<Step> {
    let seen = fs.host_stat(&path)?;
    let (base, now, (was_dir, is_dir)) = (held.base.as_ref(), held.now.as_ref(), held.dirs());
    let (state, change) =
        if held.is_passage() && seen.is_none_or(|meta| meta.file_type == FileType::Directory) {
            (State::Passage, held)
        } else if fs.host_has(&path, base).await? {
            (State::Clean, held)
        } else if fs.host_has(&path, now).await? {
            // A directory may still need its mode.
            (if is_dir { State::Clean } else { State::Done }, held)
        } else if seen.is_none() && was_dir != is_dir {
            // A crash came between removing the one and making the other.
            (State::Clean, held)
        } else if on_change == OnChange::Refuse {
            (State::Conflict, held)
        } else {
            let host = fs.host_entry(&path).await?;
            let merged = match (base, now, &host, on_change) {
                (Some(base), Some(now), Some(host), OnChange::Merge) => {
                    merge(fs, base, now, host).await?
                }
                _ => None,
            };
            match merged {
                Some(merged) => (State::Merged, Record { base: host, now: Some(merged) }),
                None => (State::Conflict, Record { base: host, now: held.now }),
            }
        };
    Ok(Step { path, change, state, seen })
}

/// What the host's directory `dir` still has once those paths are removed.
fn left_in(fs: &mut Fs, dir: &GuestPath, removed: &BTreeSet<GuestPath>) -> Result<Vec<GuestPath>> {
    let mut left = Vec::new();
    for entry in fs.host()?.list(dir.in_workspace().unwrap_or_default()).map_err(host_error(dir))? {
        let name = entry.map_err(host_error(dir))?.name;
        let path = GuestPath::from_parts(dir.as_str(), &name);
        left.extend(Some(path).filter(|path| !removed.contains(path) && !super::is_draft(&name)));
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
        fs.check_visible(&path)?;
        let (seen, base) = (fs.host_stat(&path)?, fs.host_entry(&path).await?);
        if base.as_ref().is_some_and(Entry::is_dir) {
            pending.extend(left_in(fs, &path, removed)?);
        }
        let change = Record { base, now: None };
        steps.insert(path.clone(), Step { path, change, state: State::Conflict, seen });
    }
    Ok(())
}
