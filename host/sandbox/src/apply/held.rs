//! Applying and discarding held changes.

use std::{collections::BTreeSet, mem};

use super::{
    catch_up::drop_matched,
    dir_lock::lock_directory,
    land::{land, prepare},
    plan::Plan,
    temp_files::Mtime,
};
use crate::{
    Error, Result,
    change::Change,
    error::to_strings,
    fs::{Fs, records},
    path::GuestPath,
    storage::Label,
    tree::Record,
    writer::Writer,
};

/// How to apply held changes. By default all are applied, or none if one conflicts.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Apply {
    pub(crate) paths: Vec<String>,
    force: bool,
    dry_run: bool,
}

impl Apply {
    /// Applies all the held changes, or none if one conflicts.
    pub fn new() -> Self {
        Self::default()
    }

    /// Limits the apply to what is at or beneath this path. It can be called for several paths.
    pub fn path(mut self, path: impl Into<String>) -> Self {
        self.paths.push(path.into());
        self
    }

    /// Whether the sandbox's version replaces one of the user's that it can't be merged with.
    pub fn force(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// Whether to stop short of writing. The result, or the conflict, is the same.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }
}

/// What an apply did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Applied {
    /// What was written to the directory, in path order.
    pub changes: Vec<Change>,
    /// If the apply was forced over the user's changes, this is the revision that has their
    /// versions.
    pub replaced: Option<u64>,
    /// What else the user should know, such as that a hard link was split.
    pub notes: Vec<String>,
}

/// Writes what is held at or beneath the paths in `only` to the directory, or all of it without any.
pub(crate) async fn apply_held(
    writer: &mut Writer<'_>,
    only: &[GuestPath],
    options: &Apply,
) -> Result<Applied> {
    let _directory = lock_directory(writer).await?;
    let plan = Plan::new(writer.fs, only).await?;
    if !options.force && plan.has_conflicts() {
        drop_matched(writer).await?;
        plan.check(|paths| Error::ApplyConflict { paths: to_strings(paths) })?;
    }
    plan.check_allowed(writer.fs)?;
    let changes = plan.changes().into_iter().map(|(change, _)| change).collect();
    let mut applied = Applied { changes, ..Applied::default() };
    if options.dry_run || plan.is_empty() {
        return Ok(applied);
    }
    let landing = prepare(writer, plan, Mtime::Now).await?;
    if landing.plan.has_conflicts() {
        // A revision without the applied records shows what the host had just before.
        let held = writer.fs.head.clone();
        landing.plan.release(writer.fs, &BTreeSet::new()).await?;
        writer.replaced = Some(mem::replace(&mut writer.fs.head, held));
        applied.replaced = Some(writer.start.number + 1);
    }
    let label = Label::new("apply", &options.paths.join(" "));
    let landed = land(writer, landing, &label, None).await?;
    if let Some(failure) = landed.failure {
        return Err(Error::PartlyApplied(failure.into()));
    }
    if !landed.left.is_empty() {
        let notes: String = landed.notes.iter().map(|note| format!("\n{note}")).collect();
        let what = format!(
            "changed on the host during the apply, and is left as it is there. The rest is written; \
             apply again to merge what is still held{notes}"
        );
        return Err(Error::write_conflict(&landed.left, what));
    }
    Ok(Applied { notes: landed.notes, ..applied })
}

/// Drops the records at and beneath `top`, so that the host's files show again.
pub(crate) async fn discard(fs: &mut Fs, top: &GuestPath) -> Result<()> {
    for (path, _) in fs.head.table.descendants(&mut fs.objects, top).await? {
        records::replace(fs, &path, None).await?;
    }
    // The host's file can't show in a directory that the sandbox has removed.
    let mut above = top.parent();
    while let Some(record) = records::get(fs, &above).await?.filter(|record| !record.dirs().1) {
        let (Some(dir), None) = (record.base, record.now) else {
            return Err(Error::Invalid(format!(
                "the sandbox has replaced the directory `{above}`; discard that, to get `{top}` back"
            )));
        };
        records::replace(fs, &above, Some(Record::parent_only(dir))).await?;
        above = above.parent();
    }
    records::forget(fs, top).await
}
