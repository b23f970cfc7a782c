//! What the user does with held changes: applies or discards them.

use std::{collections::BTreeSet, mem, sync::Arc};

use super::{Plan, Time};
use crate::{
    Change, Error, Fs, Label, Result, Sandbox, Transaction,
    error::name_some,
    path::GuestPath,
    storage::{Patience, off_executor},
    tree::Record,
};

/// How to apply held changes. By default: all of them, or none if one conflicts.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Apply {
    paths: Vec<String>,
    force: bool,
    dry_run: bool,
}

impl Apply {
    /// The default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only what is at or beneath this path, and the others given so.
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
    /// If it was forced over the user's changes, the revision that has their versions.
    pub replaced: Option<u64>,
    /// What else the user should know, such as that a hard link was split.
    pub notes: Vec<String>,
}

impl Sandbox {
    /// Writes held changes to the mounted directory.
    pub async fn apply(&self, Apply { paths, force, dry_run }: Apply) -> Result<Applied> {
        let (mut transaction, only) = self.begin_review(&paths).await?;
        let label = Label::new("apply", &paths.join(" "));
        off_executor(async move {
            let _directory = transaction.lock_directory().await?;
            let plan = Plan::new(&mut transaction.fs, &only).await?;
            if !force && plan.has_conflicts() {
                transaction.drop_matched().await?;
                plan.check(|paths| {
                    format!(
                        "{paths} changed on the host too, and the changes overlap, so nothing was written; \
                         --force takes the sandbox's version, and `toolcell sandbox discard` keeps the host's"
                    )
                })?;
            }
            plan.check_allowed(&transaction.fs)?;
            let changes = plan.changes().into_iter().map(|(change, _)| change).collect();
            let mut applied = Applied { changes, ..Applied::default() };
            if dry_run || plan.is_empty() {
                return Ok(applied);
            }
            let landing = transaction.prepare(plan, Time::Now).await?;
            if landing.plan.has_conflicts() {
                // Without those records, a revision shows what the host had at its time.
                let held = transaction.fs.head.clone();
                landing.plan.release(&mut transaction.fs, &BTreeSet::new()).await?;
                transaction.replaced = Some(mem::replace(&mut transaction.fs.head, held));
                applied.replaced = Some(transaction.start.number + 1);
            }
            let landed = transaction.land(landing, &label, &None).await?;
            if let Some(failure) = landed.failure {
                return Err(Error::PartlyApplied(failure.into()));
            }
            if !landed.left.is_empty() {
                return Err(Error::Conflict(format!(
                    "{} changed on the host during the apply, and is left as it is there. The rest is written; \
                     apply again to merge what is still held{}",
                    name_some(&landed.left),
                    String::from_iter(landed.notes.iter().map(|note| format!("\n{note}")))
                )));
            }
            Ok(Applied { notes: landed.notes, ..applied })
        })
        .await
    }

    /// Drops what is held at or beneath some paths, so that the host's files show again.
    /// Returns the id of the revision that it follows.
    pub async fn discard(&self, paths: &[String]) -> Result<u64> {
        let (mut transaction, tops) = self.begin_review(paths).await?;
        let (before, label) = (transaction.start.clone(), Label::new("discard", &paths.join(" ")));
        let memory = self.memory(None);
        off_executor(async move {
            for top in tops {
                discard(&mut transaction.fs, &top).await?;
            }
            transaction.save(&label, &None, None, Patience::Wait).await?;
            transaction.remember_changes_since(&before, memory.as_deref()).await?;
            Ok(before.number)
        })
        .await
    }

    /// Takes the lock, and finds the held paths that the user means.
    async fn begin_review(&self, paths: &[String]) -> Result<(Transaction, Vec<GuestPath>)> {
        self.mount().ok_or_else(|| Error::NoMount(self.name().into()))?;
        let (mut transaction, mut found) = (self.begin_locked(Arc::default()).await?, Vec::new());
        for text in paths {
            let path = transaction.fs.held_path(text).await?;
            found.push(path.ok_or_else(|| {
                Error::Invalid(format!(
                    "the sandbox `{0}` holds no change at `{text}`; `toolcell sandbox diff {0} --stat` lists what it holds",
                    self.name()
                ))
            })?);
        }
        Ok((transaction, found))
    }
}

pub(super) async fn discard(fs: &mut Fs, top: &GuestPath) -> Result<()> {
    for (path, _) in fs.head.table.descendants(&mut fs.objects, top).await? {
        fs.replace(&path, None).await?;
    }
    // The host's file can't show in a directory that the sandbox has removed.
    let mut above = top.parent();
    while let Some(record) = fs.record(&above).await?.filter(|record| !record.dirs().1) {
        let (Some(dir), None) = (record.base, record.now) else {
            return Err(Error::Invalid(format!(
                "the sandbox has replaced the directory `{above}`; discard that, to get `{top}` back"
            )));
        };
        fs.replace(&above, Some(Record::passage(dir))).await?;
        above = above.parent();
    }
    fs.forget(top).await
}
