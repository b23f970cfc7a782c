//! Giving a sandbox the files of an earlier revision, in a new revision.

use super::reverse::{OnConflict, reverse};
use crate::{
    Error, Result,
    apply::{Mtime, Plan, conclude, land, lock_directory, prepare},
    error::{name_some, to_strings},
    mount::MountMode,
    path::GuestPath,
    storage::{Label, StoredRevision},
    writer::Writer,
};

/// With `force`, it overrides the user's overlapping edits, and leaves out files that are not kept.
pub(crate) async fn rewind_to(
    writer: &mut Writer<'_>,
    target: &StoredRevision,
    force: bool,
) -> Result<()> {
    let label = Label::new("rewind", &format!("to {}", target.number));
    let mode = writer.fs.mount_mode();
    let _directory =
        if mode == Some(MountMode::ReadWrite) { Some(lock_directory(writer).await?) } else { None };
    let reversal = reverse(
        writer.lock.sandbox(),
        writer.fs,
        target,
        writer.start.number,
        OnConflict::Override,
    )
    .await?;
    if mode == Some(MountMode::ReadOnly) && writer.fs.head.usage.held > 0 {
        return Err(Error::ReadOnly {
            path: GuestPath::workspace().to_string(),
            why: "the directory is mounted `:ro`, and that revision differs from it; rewind with it mounted `:rw`".into(),
        });
    }
    let is_clean = reversal.conflicts.is_empty() && reversal.not_kept.is_empty();
    if !force && !is_clean {
        return Err(Error::RewindConflict {
            paths: to_strings(&reversal.conflicts),
            not_kept: to_strings(&reversal.not_kept),
        });
    }
    if writer.must_apply() {
        apply_rewind(writer, &label, force).await?;
    } else {
        writer.save(&label, None, None).await?;
    }
    if !reversal.not_kept.is_empty() {
        tracing::warn!(
            "the history has not kept {}, so that is not brought back",
            name_some(&reversal.not_kept)
        );
    }
    Ok(())
}

async fn apply_rewind(writer: &mut Writer<'_>, label: &Label, force: bool) -> Result<()> {
    let plan = Plan::new(writer.fs, &[]).await?;
    if !force {
        plan.check(|paths| Error::RewindConflict {
            paths: to_strings(paths),
            not_kept: Vec::new(),
        })?;
    }
    plan.check_allowed(writer.fs)?;
    writer.fs.head.unapplied = true;
    let landing = prepare(writer, plan, Mtime::Now).await?;
    let landed = land(writer, landing, label, None).await?;
    for note in conclude(writer, landed).await.whole()? {
        tracing::warn!("{note}");
    }
    Ok(())
}
