//! Landing files that were removed or moved without a copy.
//!
//! A moved file is hard-linked to its new name before its old one is removed. The history gets a
//! copy of what goes, up to a limit.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    iter,
};

use bytesize::ByteSize;

use super::plan::{Plan, Step};
use crate::{
    Result,
    error::name_some,
    fs::{Fs, records, reference},
    metadata::FileType,
    path::GuestPath,
    tree::{Body, Entry, Record},
};

/// Makes each move take along what the user has since written to the file under its old name, and
/// returns the targets of those moves. If another file has taken the old name, its removal
/// conflicts.
pub(super) fn follow_edits(
    fs: &mut Fs,
    held: &mut BTreeMap<GuestPath, Record>,
) -> Result<HashSet<GuestPath>> {
    let moves = held.iter().filter_map(|(path, record)| {
        Some((path.clone(), record.now.as_ref()?.host_file()?.clone()))
    });
    let mut edited = HashSet::new();
    for (path, moved) in moves.collect::<Vec<_>>() {
        let Some(live) = reference::follow_reference(fs, &path, &moved)? else { continue };
        let Some(file) = live.host_file() else { continue };
        if let Some(source) = held.get_mut(&moved.path)
            && source.base.as_ref().and_then(Entry::host_file).is_some_and(|base| base.is(&moved))
            && (&file.path, file.inode) == (&moved.path, moved.inode)
        {
            source.base = Some(live.clone());
        }
        if !file.is(&moved) {
            edited.insert(path.clone());
        }
        if let Some(target) = held.get_mut(&path) {
            target.now = Some(live);
        }
    }
    Ok(edited)
}

/// Copies the moved files that can't simply be linked, and marks the sources of those that can.
pub(super) async fn prepare_moves(fs: &mut Fs, plan: &mut Plan) -> Result<()> {
    if plan.is_partial {
        copy_moves_that_stay_held(fs, plan).await?;
    }
    if plan.pending().all(|step| source_of(step).is_none()) {
        return Ok(());
    }
    let links = choose_links(plan);
    let mut copied = HashMap::new();
    for step in plan.pending_mut().filter(|step| !links.contains_key(&step.path)) {
        if let Some(source) = source_of(step).cloned()
            && let Some(moved) = step.change.now.take()
        {
            let copy = reference::copy_in(fs, &step.path, moved.clone()).await?;
            step.change.now = Some(copy.clone());
            copied.insert(source, (moved, copy));
        }
    }
    let linked: HashSet<_> = links.values().collect();
    for step in plan.pending_mut() {
        step.is_moved_away = linked.contains(&step.path);
        // The copy exists now, so the history gets it in place of a reference.
        if let Some((moved, copy)) = copied.remove(&step.path)
            && step.change.base == Some(moved)
        {
            step.change.base = Some(copy);
        }
    }
    Ok(())
}

/// Maps the target of each move that can be made by a hard link to its source.
fn choose_links(plan: &Plan) -> BTreeMap<GuestPath, GuestPath> {
    let paths = |holds: fn(&Step) -> bool| {
        plan.pending().filter(|step| holds(step)).map(|step| &step.path).collect::<HashSet<_>>()
    };
    let mut vacated =
        paths(|step| step.is_clean() || step.conflicts() || source_of(step).is_some());
    let files = paths(|step| step.seen.is_some_and(|meta| meta.file_type != FileType::Directory));
    let mut links = BTreeMap::new();
    for step in plan.pending() {
        let Some(source) = source_of(step) else { continue };
        let mut above = iter::successors(Some(step.path.parent()), |dir| {
            (!dir.is_fixed()).then(|| dir.parent())
        });
        // Links are made before anything is removed, so nothing may be in the way.
        if !step.had_dir() && !above.any(|dir| files.contains(&dir)) && vacated.remove(source) {
            links.insert(step.path.clone(), source.clone());
        }
    }
    // A chain of moves is made from its end. A cycle, such as a swap, has no end, so one of its
    // moves becomes a copy.
    let sources: HashSet<_> = links.values().cloned().collect();
    let (ends, others): (Vec<_>, Vec<_>) =
        links.keys().cloned().partition(|target| !sources.contains(target));
    let mut reached = HashSet::new();
    for start in ends.iter().chain(&others) {
        let is_in_circle = sources.contains(start) && !reached.contains(start);
        let mut next = Some(start.clone());
        while let Some(target) = next.filter(|target| reached.insert(target.clone())) {
            next = links.get(&target).cloned();
        }
        if is_in_circle {
            links.remove(start);
        }
    }
    links
}

pub(super) fn source_of(step: &Step) -> Option<&GuestPath> {
    Some(&step.change.now.as_ref()?.host_file()?.path)
}

/// An apply of some paths may remove the source of a move that stays held. Such files are copied
/// first.
async fn copy_moves_that_stay_held(fs: &mut Fs, plan: &Plan) -> Result<()> {
    let written: HashSet<_> = plan.pending().map(|step| &step.path).collect();
    for (path, record) in
        fs.head.table.descendants(&mut fs.objects, &GuestPath::workspace()).await?
    {
        if let Some(moved) = record.now.clone()
            && moved.host_file().is_some_and(|file| written.contains(&file.path))
            && !written.contains(&path)
        {
            let now = Some(reference::copy_in(fs, &path, moved).await?);
            records::replace(fs, &path, Some(Record { now, ..record })).await?;
        }
    }
    Ok(())
}

/// The history's copies of the files that a landing removes or moves.
#[derive(Default)]
pub(super) struct HistoryCopies {
    /// The copies, by the path that the file had.
    copies: HashMap<GuestPath, Entry>,
    /// The files that are gone for good.
    lost: Vec<GuestPath>,
    lost_bytes: u64,
}

impl HistoryCopies {
    /// A step as the journal has it, with the copies in place of references.
    pub(super) fn for_journal(&self, path: &GuestPath, change: &Record) -> Record {
        let copy = |entry: &Entry, from: &GuestPath| self.copies.get(from).unwrap_or(entry).clone();
        Record {
            base: change.base.as_ref().map(|base| copy(base, path)),
            now: change.now.as_ref().map(|now| match &now.body {
                Body::OnHost(moved) => copy(now, &moved.path),
                _ => now.clone(),
            }),
        }
    }

    pub(super) fn note(&self) -> Option<String> {
        (!self.lost.is_empty()).then(|| {
            format!(
                "The history has not kept {} ({} in all), since that is more than limits.history_copy. No rewind can bring that back.",
                name_some(&self.lost),
                ByteSize(self.lost_bytes)
            )
        })
    }
}

/// Copies removed files before moved ones, and small before large, while the limit lasts.
pub(super) async fn keep_for_history(fs: &mut Fs, plan: &Plan) -> Result<HistoryCopies> {
    let referred = plan.pending().filter_map(|step| {
        let base = step.change.base.as_ref()?;
        Some((step, base, base.host_file()?.size))
    });
    let mut referred: Vec<_> = referred.collect();
    referred.sort_by_key(|(step, _, size)| (step.is_moved_away, *size));
    let mut kept = HistoryCopies::default();
    let mut room = reference::copy_limit(fs);
    for (step, base, size) in referred {
        // A version of the user's that a forced apply replaces is kept whatever its size. If it
        // can't be, nothing is written.
        if size <= room || (step.conflicts() && !step.is_moved_away) {
            room = room.saturating_sub(size);
            let copy = reference::copy_in_if_unchanged(fs, &step.path, base.clone(), size).await?;
            kept.copies.insert(step.path.clone(), copy);
        } else if !step.is_moved_away {
            kept.lost.push(step.path.clone());
            kept.lost_bytes += size;
        }
    }
    kept.lost.sort_unstable();
    Ok(kept)
}
