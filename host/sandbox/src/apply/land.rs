//! Running a landing from its plan to the end, and finishing one that has left something undone.

use std::collections::BTreeSet;

use super::{
    dir_lock::lock_directory,
    held::discard,
    install::{self, Warnings},
    manifest::Outcome,
    moves::{HistoryCopies, keep_for_history, prepare_moves},
    plan::Plan,
    recover::recover_from,
    temp_files::{Mtime, TempFiles},
};
use crate::{
    Error, Result,
    error::name_some,
    fs::records,
    path::GuestPath,
    storage::Label,
    writer::{CallOutcome, Writer},
};

/// How often a `:rw` landing is tried again for files that the user keeps saving.
const RETRIES: usize = 5;

/// A plan whose temporary files are written. Dropping it removes them.
pub(crate) struct Landing {
    pub(crate) plan: Plan,
    temp_files: TempFiles,
    kept: HistoryCopies,
}

/// How a landing that has committed went.
#[derive(Default)]
pub(crate) struct Landed {
    /// The paths where the host had something unexpected. They are still held.
    pub(crate) left: Vec<GuestPath>,
    /// The error that stopped the landing. The steps after it are still held.
    pub(crate) failure: Option<Error>,
    pub(crate) notes: Vec<String>,
}

/// What the caller should know about a commit that succeeded.
#[derive(Debug, Default)]
pub struct Committed {
    /// Why the files have not all reached a `:rw` directory yet. The next write tries again.
    pub unapplied: Option<Error>,
    /// The paths whose changes were dropped, since the user saved them at the same moment.
    pub(crate) dropped: Vec<String>,
    /// What else the caller should know, such as that a write was merged.
    pub notes: Vec<String>,
}

impl Committed {
    /// Checks that every change has reached a `:rw` directory, or still will.
    ///
    /// # Errors
    ///
    /// [`Error::WriteConflict`] if a change was dropped because the user saved the same file.
    pub fn check_none_dropped(&self) -> Result<()> {
        if self.dropped.is_empty() {
            return Ok(());
        }
        let message = format!(
            "the user saved {} at the same moment, and that save stands, so the change to it is not written. \
             All else is committed; read it again, and repeat only that change",
            name_some(&self.dropped)
        );
        Err(Error::WriteConflict { paths: self.dropped.clone(), message })
    }

    /// Checks that every change has reached a `:rw` directory, and returns the notes.
    ///
    /// # Errors
    ///
    /// As for [`Self::check_none_dropped`], or [`Error::PartlyApplied`].
    pub fn whole(self) -> Result<Vec<String>> {
        self.check_none_dropped()?;
        match self.unapplied {
            Some(cause) => Err(Error::PartlyApplied(cause.into())),
            None => Ok(self.notes),
        }
    }
}

/// Does all that is likely to fail (a permission, a full disk) before anything is committed.
/// The caller holds the directory's lock until the landing is over.
pub(crate) async fn prepare(writer: &mut Writer<'_>, plan: Plan, time: Mtime) -> Result<Landing> {
    prepare_as(writer, plan, time, true).await
}

async fn prepare_as(
    writer: &mut Writer<'_>,
    mut plan: Plan,
    time: Mtime,
    may_stop: bool,
) -> Result<Landing> {
    prepare_moves(writer.fs, &mut plan).await?;
    let kept = keep_for_history(writer.fs, &plan).await?;
    let temp_files = TempFiles::write(writer, &plan, time, may_stop).await?;
    Ok(Landing { plan, temp_files, kept })
}

/// Commits, and then changes the directory. It returns an error only if nothing is committed. A
/// later failure is in [`Landed::failure`].
pub(crate) async fn land(
    writer: &mut Writer<'_>,
    Landing { plan, mut temp_files, kept }: Landing,
    label: &Label,
    outcome: CallOutcome<'_>,
) -> Result<Landed> {
    plan.adopt(writer.fs).await?;
    let journal = plan.journal(writer.fs, &kept).await?;
    writer.save(label, outcome, Some(journal)).await?;
    temp_files.is_committed = true;

    let mut warnings = Warnings::default();
    let installed = install::install(&mut temp_files, writer.fs, &plan, &mut warnings).await;
    writer.fs.close_host();
    let mut landed = Landed { notes: warnings.into_notes(), ..Landed::default() };
    landed.notes.extend(kept.note());
    if let Err(error) = installed {
        // The directory is as a crash at that step would have left it.
        if let Err(error) = recover_from(writer, &mut temp_files.manifest).await {
            tracing::warn!("can't tidy up after a failed write to the directory: {error}");
        }
        return Ok(Landed { failure: Some(error), ..landed });
    }
    let steps = plan.pending().zip(&temp_files.outcomes);
    let left = steps.filter(|(_, outcome)| **outcome != Some(Outcome::Landed));
    let left: BTreeSet<_> = left.map(|(step, _)| step.path.clone()).collect();
    let finished = async {
        plan.release(writer.fs, &left).await?;
        writer.amend(&left).await?;
        temp_files.manifest.clear()
    };
    Ok(Landed { failure: finished.await.err(), left: left.into_iter().collect(), ..landed })
}

/// Under `:rw`, tries again what a landing has left undone, and says how the commit went.
pub(crate) async fn conclude(writer: &mut Writer<'_>, landed: Landed) -> Committed {
    let Landed { left, failure, notes } = landed;
    let mut committed = Committed { notes, ..Committed::default() };
    if let Some(failure) = failure {
        committed.unapplied = Some(failure);
    } else if !left.is_empty() {
        committed.unapplied = finish(writer, &mut committed).await.err();
    }
    committed
}

/// Lands what a `:rw` sandbox still holds. Where that conflicts with a save of the user's, the
/// save stands and the change is dropped, since no later call could settle the conflict.
pub(crate) async fn finish(writer: &mut Writer<'_>, committed: &mut Committed) -> Result<()> {
    for attempt in 0..=RETRIES {
        let mut plan = Plan::new(writer.fs, &[]).await?;
        let given_up =
            if attempt == RETRIES { plan.paths() } else { plan.conflicts_with_sources() };
        if !given_up.is_empty() {
            give_up(writer, &given_up).await?;
            committed.dropped.extend(given_up.iter().map(ToString::to_string));
            plan = Plan::new(writer.fs, &[]).await?;
        }
        if plan.is_empty() {
            break;
        }
        plan.check(|paths| Error::write_conflict(paths, "changed on the host meanwhile"))?;
        plan.check_allowed(writer.fs)?;
        committed.notes.extend(plan.note_on_merges());
        let landing = match prepare_as(writer, plan, Mtime::Recorded, false).await {
            Err(Error::Conflict(_saved_just_now)) => continue,
            landing => landing?,
        };
        let landed = land(writer, landing, &Label::new("apply", ""), None).await?;
        committed.notes.extend(landed.notes);
        if let Some(failure) = landed.failure {
            return Err(failure);
        }
    }
    Ok(())
}

/// Drops held changes in a revision of its own, so that the one before still has them.
pub(super) async fn give_up(writer: &mut Writer<'_>, paths: &[GuestPath]) -> Result<()> {
    for path in paths {
        // If the sandbox has replaced a directory above the path, that change must be dropped too.
        let mut top = path.clone();
        let mut above = path.parent();
        while let Some(record) =
            records::get(writer.fs, &above).await?.filter(|record| !record.dirs().1)
        {
            if record.now.is_some() || record.base.is_none() {
                top = above.clone();
            }
            above = above.parent();
        }
        if top.is_fixed() || records::get(writer.fs, &top).await?.is_some() {
            discard(writer.fs, &top).await?;
        }
    }
    let label = Label::new("discard", &name_some(paths));
    writer.save(&label, None, None).await
}

/// Commits a call's writes to a `:rw` sandbox, and writes them to its directory.
pub(crate) async fn write_through(
    writer: &mut Writer<'_>,
    label: &Label,
    outcome: CallOutcome<'_>,
) -> Result<Committed> {
    let _directory = lock_directory(writer).await?;
    let plan = Plan::new(writer.fs, &[]).await?;
    plan.check(|paths| {
        Error::write_conflict(
            paths,
            "changed on the host meanwhile, in a way that can't be merged; read it again and retry",
        )
    })?;
    let merged = plan.note_on_merges();
    writer.fs.head.unapplied = true;
    let landing = prepare(writer, plan, Mtime::Recorded).await?;
    let mut landed = land(writer, landing, label, outcome).await?;
    landed.notes.extend(merged);
    Ok(conclude(writer, landed).await)
}
