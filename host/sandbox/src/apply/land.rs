//! A landing from its plan to its last record, and finishing one that has left something undone.

use std::collections::BTreeSet;

use super::{
    Plan, Time,
    drafts::Drafts,
    held::discard,
    install::Remarks,
    manifest::Outcome,
    moves::{Kept, keep_for_history, prepare_moves},
};
use crate::{
    Committed, Error, Label, Result, Transaction, error::name_some, history::Journal,
    path::GuestPath, storage::Patience, transaction::NamedOutcome,
};

/// How often a `:rw` landing is tried again for files that the user keeps saving.
const RETRIES: usize = 5;

/// A plan whose drafts are written. Dropping it removes them.
pub(crate) struct Landing {
    pub(crate) plan: Plan,
    drafts: Drafts,
    kept: Kept,
}

/// How a landing that has committed went.
#[derive(Default)]
pub(crate) struct Landed {
    /// The paths where the host had something unexpected. They are still held.
    pub(crate) left: Vec<GuestPath>,
    /// What stopped it. The steps after that are still held.
    pub(crate) failure: Option<Error>,
    pub(crate) notes: Vec<String>,
}

impl Transaction {
    /// Does all that is likely to fail (a permission, a full disk) before anything is committed.
    /// The caller holds the directory's lock until the landing is over.
    pub(crate) async fn prepare(&mut self, plan: Plan, time: Time) -> Result<Landing> {
        self.prepare_as(plan, time, true).await
    }

    async fn prepare_as(&mut self, mut plan: Plan, time: Time, may_stop: bool) -> Result<Landing> {
        prepare_moves(&mut self.fs, &mut plan).await?;
        let kept = keep_for_history(&mut self.fs, &plan).await?;
        let drafts = Drafts::write(self, &plan, time, may_stop).await?;
        Ok(Landing { plan, drafts, kept })
    }

    /// Commits, and then changes the directory. It fails only if nothing is committed.
    pub(crate) async fn land(
        &mut self,
        Landing { plan, mut drafts, kept }: Landing,
        label: &Label,
        outcome: &NamedOutcome,
    ) -> Result<Landed> {
        plan.adopt(&mut self.fs).await?;
        let journal = plan.journal(&mut self.fs, &kept).await?;
        self.save(label, outcome, Some(journal), Patience::Wait).await?;
        drafts.is_committed = true;

        let mut remarks = Remarks::default();
        let installed = drafts.install(&mut self.fs, &plan, &mut remarks).await;
        self.fs.close_host();
        let mut landed = Landed { notes: remarks.into_notes(), ..Landed::default() };
        landed.notes.extend(kept.note());
        if let Err(error) = installed {
            // The directory is as a crash at that step would have left it.
            if let Err(error) = self.recover_from(&mut drafts.manifest).await {
                tracing::warn!("can't tidy up after a failed write to the directory: {error}");
            }
            return Ok(Landed { failure: Some(error), ..landed });
        }
        let steps = plan.pending().zip(&drafts.outcomes);
        let left = steps.filter(|(_, outcome)| **outcome != Some(Outcome::Landed));
        let left = BTreeSet::from_iter(left.map(|(step, _)| step.path.clone()));
        let conclude = async {
            plan.release(&mut self.fs, &left).await?;
            self.amend(&left).await?;
            drafts.manifest.clear()
        };
        Ok(Landed { failure: conclude.await.err(), left: Vec::from_iter(left), ..landed })
    }

    /// Rewrites the newest revision with what it still holds, and takes out of its journal the
    /// paths that it has not written after all.
    pub(super) async fn amend(&mut self, unwritten: &BTreeSet<GuestPath>) -> Result<()> {
        let (fs, start) = (&mut self.fs, &mut self.start);
        let mut journal = None;
        if !unwritten.is_empty() {
            let own = start.number..=start.number;
            let journal =
                journal.insert(Journal::of_revisions(&mut fs.objects, start.sandbox, own).await?);
            for path in unwritten {
                journal.writes.set(&mut fs.objects, path, None).await?;
            }
        }
        fs.head.unapplied &= fs.head.usage.held > 0;
        let mut tables = vec![&mut fs.head.table];
        tables.extend(journal.iter_mut().flat_map(Journal::tables_mut));
        let batch = fs.objects.seal(tables).await?;
        start.head = fs.head.clone();
        fs.objects.storage.db.write(|conn| {
            fs.objects.save(conn, &batch)?;
            start.update(conn, journal.as_ref())
        })
    }

    /// Under `:rw`, brings what a landing has left undone to the directory.
    pub(crate) async fn conclude(&mut self, landed: Landed) -> Committed {
        let Landed { left, failure, notes } = landed;
        let mut committed = Committed { notes, ..Committed::default() };
        if let Some(failure) = failure {
            committed.unapplied = Some(failure);
        } else if !left.is_empty() {
            committed.unapplied = self.finish(&mut committed).await.err();
        }
        committed
    }

    /// Lands what a `:rw` sandbox still holds. Where that conflicts with a save of the user's, the
    /// save stands and the change is dropped, since no later call could settle the conflict.
    pub(crate) async fn finish(&mut self, committed: &mut Committed) -> Result<()> {
        for attempt in 0..=RETRIES {
            let mut plan = Plan::new(&mut self.fs, &[]).await?;
            let given_up =
                if attempt == RETRIES { plan.paths() } else { plan.conflicts_with_sources() };
            if !given_up.is_empty() {
                self.give_up(&given_up).await?;
                committed.dropped.extend(given_up.iter().map(ToString::to_string));
                plan = Plan::new(&mut self.fs, &[]).await?;
            }
            if plan.is_empty() {
                break;
            }
            plan.check(|paths| format!("{paths} changed on the host meanwhile"))?;
            plan.check_allowed(&self.fs)?;
            committed.notes.extend(plan.note_on_merges());
            let landing = match self.prepare_as(plan, Time::Recorded, false).await {
                Err(Error::Conflict(_saved_just_now)) => continue,
                landing => landing?,
            };
            let landed = self.land(landing, &Label::new("apply", ""), &None).await?;
            committed.notes.extend(landed.notes);
            if let Some(failure) = landed.failure {
                return Err(failure);
            }
        }
        Ok(())
    }

    /// Drops held changes in a revision of its own, so that the one before still has them.
    pub(super) async fn give_up(&mut self, paths: &[GuestPath]) -> Result<()> {
        for path in paths {
            // A file can't come back without the directory that the sandbox has made into a file.
            let (mut top, mut above) = (path.clone(), path.parent());
            while let Some(record) = self.fs.record(&above).await?.filter(|record| !record.dirs().1)
            {
                if record.now.is_some() || record.base.is_none() {
                    top = above.clone();
                }
                above = above.parent();
            }
            if top.is_fixed() || self.fs.record(&top).await?.is_some() {
                discard(&mut self.fs, &top).await?;
            }
        }
        let label = Label::new("discard", &name_some(paths));
        self.save(&label, &None, None, Patience::Wait).await.map(drop)
    }
}
