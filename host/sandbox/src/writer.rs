//! Storing a transaction's changes as revisions.

use std::collections::BTreeSet;

use crate::{
    Result,
    fs::Fs,
    journal::Journal,
    kv::{Stores, backend_batch, table_writes},
    path::GuestPath,
    storage::{CallAttempt, Commit, Label, NewRevision, StoredRevision, WriteLock},
    tree::Head,
};

/// A named call's attempt, and the outcome that is committed with the call's writes.
pub(crate) type CallOutcome<'a> = Option<(&'a dyn CallAttempt, &'a [u8])>;

/// A transaction that holds its sandbox's write lock.
pub(crate) struct Writer<'a> {
    pub(crate) fs: &'a mut Fs,
    pub(crate) stores: &'a mut Stores,
    /// The sandbox's newest revision. Each save moves it on.
    pub(crate) start: &'a mut StoredRevision,
    pub(crate) lock: &'a dyn WriteLock,
    /// A revision to store just before the next, which shows what a forced apply replaces.
    pub(crate) replaced: Option<Head>,
}

impl Writer<'_> {
    /// Whether changes must be written to a `:rw` directory.
    pub(crate) fn must_apply(&self) -> bool {
        self.fs.has_unapplied()
    }

    /// Commits the files, the stores and the outcome as the next revision. Without any change,
    /// journal or outcome, it does nothing. It may block, so it must run on a task of its own.
    pub(crate) async fn save(
        &mut self,
        label: &Label,
        outcome: CallOutcome<'_>,
        journal: Option<Journal>,
    ) -> Result<()> {
        self.save_if(label, outcome, journal, false).await?;
        Ok(())
    }

    /// Like [`Self::save`], but on the caller's task and only if that takes no waiting. Returns
    /// whether it saved.
    pub(crate) async fn try_save(
        &mut self,
        label: &Label,
        outcome: CallOutcome<'_>,
    ) -> Result<bool> {
        if self.stores.written_backend_store().is_some() {
            return Ok(false);
        }
        self.save_if(label, outcome, None, true).await
    }

    async fn save_if(
        &mut self,
        label: &Label,
        outcome: CallOutcome<'_>,
        mut journal: Option<Journal>,
        is_inline: bool,
    ) -> Result<bool> {
        let Fs { head, objects, .. } = &mut *self.fs;
        if *head == self.start.head
            && self.stores.buffer.is_empty()
            && journal.is_none()
            && outcome.is_none()
        {
            return Ok(true);
        }
        head.unapplied &= head.usage.held > 0;
        let mut tables = vec![&mut head.table];
        tables.extend(self.replaced.as_mut().map(|replaced| &mut replaced.table));
        tables.extend(journal.iter_mut().flat_map(Journal::tables_mut));
        let objects = objects.seal(tables).await?;

        let host_label =
            self.replaced.as_ref().map(|_| Label::new("host", "as it was before the forced write"));
        let preceding = self.replaced.as_ref().zip(host_label.as_ref()).map(|(head, label)| {
            NewRevision { number: self.start.number + 1, label, head, journal: None }
        });
        let number = preceding.map_or(self.start.number, |preceding| preceding.number) + 1;
        let commit = Commit {
            objects,
            preceding,
            revision: NewRevision { number, label, head, journal: journal.as_ref() },
            table_writes: table_writes(self.stores),
            batch: backend_batch(self.stores).await?,
            outcome,
        };
        if !is_inline {
            self.lock.commit(&commit).await?;
        } else if !self.lock.try_commit(&commit)? {
            return Ok(false);
        }
        *self.start = StoredRevision { number, head: head.clone() };
        self.replaced = None;
        self.stores.buffer = Default::default();
        Ok(true)
    }

    /// Rewrites the newest revision with what it still holds, and takes the paths that it has not
    /// written after all out of its journal.
    pub(crate) async fn amend(&mut self, unwritten: &BTreeSet<GuestPath>) -> Result<()> {
        let Fs { head, objects, .. } = &mut *self.fs;
        let mut journal = None;
        if !unwritten.is_empty() {
            let stored =
                self.lock.sandbox().journals(self.start.number..=self.start.number).await?;
            let journal = journal.insert(Journal::join(objects, stored).await?);
            for path in unwritten {
                journal.writes.set(objects, path, None).await?;
            }
        }
        head.unapplied &= head.usage.held > 0;
        let mut tables = vec![&mut head.table];
        tables.extend(journal.iter_mut().flat_map(Journal::tables_mut));
        let objects = objects.seal(tables).await?;
        self.start.head = head.clone();
        self.lock.amend(self.start, journal.as_ref(), objects).await
    }
}
