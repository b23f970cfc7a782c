//! One call's changes, and how they become real.

use std::mem;

use serde::{Deserialize, Serialize};

use crate::{
    CallName, Error, Fs, MountMode, Result, Stores,
    apply::{Plan, Time},
    error::name_some,
    history::Journal,
    lock::WriteLock,
    remote::Claim,
    revision::{Head, StoredRevision},
    seen::Updates,
    storage::{Lease, Patience, off_executor},
};

/// Commits up to this size are made inline: handing them to another thread would cost more.
const INLINE: u64 = 64 << 10;

/// What a revision is listed as.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    pub(crate) action: String,
    pub(crate) arguments: String,
}

impl Label {
    const BRIEF: usize = 100;

    /// Keeps only the start of `arguments`.
    pub fn new(action: &str, arguments: &str) -> Self {
        let end = arguments.floor_char_boundary(Self::BRIEF);
        let more = if end < arguments.len() { "…" } else { "" };
        Self { action: action.into(), arguments: [&arguments[..end], more].concat() }
    }
}

/// Files and stores as one call sees them. Dropping it rolls everything back.
pub struct Transaction {
    /// The sandbox's files.
    pub fs: Fs,
    /// The project's stores.
    pub stores: Stores,
    pub(crate) start: StoredRevision,
    /// None if the transaction only reads.
    pub(crate) lock: Option<WriteLock>,
    pub(crate) _lease: Option<Lease>,
    /// A revision to commit just before this one, which shows what a forced apply replaces.
    pub(crate) replaced: Option<Head>,
    /// Whether the stores' writes are in a revision already. Finishing a landing saves further ones.
    pub(crate) has_saved_stores: bool,
    /// What the call's client knows of the files once this has committed.
    pub(crate) updates: Updates,
}

/// What there is to say about a commit that succeeded.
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
    /// Fails if a change will never reach the directory.
    pub fn check_none_dropped(&self) -> Result<()> {
        if self.dropped.is_empty() {
            return Ok(());
        }
        Err(Error::Conflict(format!(
            "the user saved {} at the same moment, and that save stands, so the change to it is not written. \
             All else is committed; read it again, and repeat only that change",
            name_some(&self.dropped)
        )))
    }

    /// Fails unless all has reached the directory. Returns the notes.
    pub fn whole(self) -> Result<Vec<String>> {
        self.check_none_dropped()?;
        self.unapplied.map_or(Ok(self.notes), |cause| Err(Error::PartlyApplied(cause.into())))
    }
}

/// A named call with its outcome.
pub(crate) type NamedOutcome = Option<(CallName, Vec<u8>)>;

impl Transaction {
    /// Whether this has changed a mounted directory in a way that the host won't see yet.
    pub fn holds_changes(&self) -> bool {
        self.fs.changed_workspace
            && self.fs.mount_mode() == Some(MountMode::Held)
            && self.fs.head != self.start.head
    }

    /// Whether committing would write anything.
    pub fn is_dirty(&self) -> bool {
        self.has_changes() || self.must_apply()
    }

    pub(crate) fn claim(&self) -> Option<&Claim> {
        self.lock.as_ref()?.claim.as_ref()
    }

    fn has_changes(&self) -> bool {
        self.lock.is_some() && (self.has_store_writes() || self.fs.head != self.start.head)
    }

    fn has_store_writes(&self) -> bool {
        !self.has_saved_stores && !self.stores.buffer.is_empty()
    }

    pub(crate) fn must_apply(&self) -> bool {
        self.lock.is_some()
            && self.fs.mount_mode() == Some(MountMode::ReadWrite)
            && self.fs.head.usage.held > 0
    }

    /// Commits the files, the stores and a named call's outcome together, once a store's
    /// backend has taken its batch.
    ///
    /// If the future is dropped, the commit either has not begun or goes on to its end.
    pub async fn commit(mut self, label: Label, outcome: NamedOutcome) -> Result<Committed> {
        if !self.is_dirty() && outcome.is_none() {
            return Ok(Committed::default());
        }
        if let Some(remote) = self.fs.objects.storage.remote.clone() {
            let commit = tokio::spawn(async move { self.commit_to(&remote, label, outcome).await });
            let ended = commit.await.map_err(|error| Error::io("committing")(error.into()))?;
            return ended.map(|()| Committed::default());
        }
        let bytes = self.fs.objects.staged_bytes()
            + self.stores.buffer.bytes()
            + outcome.as_ref().map_or(0, |(_, bytes)| bytes.len() as u64);
        if bytes <= INLINE
            && !self.must_apply()
            && self.stores.to_send().is_none()
            && self.save(&label, &outcome, None, Patience::None).await?
        {
            let updates = mem::take(&mut self.updates);
            self.remember(updates);
            return Ok(Committed::default());
        }
        off_executor(async move {
            let name = outcome.as_ref().map(|(name, _)| name);
            let committed = if self.must_apply() {
                let _directory = self.lock_directory().await?;
                let plan = Plan::new(&mut self.fs, &[]).await?;
                plan.check(|paths| {
                    format!("{paths} changed on the host meanwhile, in a way that can't be merged; read it again and retry")
                })?;
                let merged = plan.note_on_merges();
                self.fs.head.unapplied = true;
                let landing = self.prepare(plan, Time::Recorded).await?;
                self.stores.send(name).await?;
                match self.land(landing, &label, &outcome).await {
                    Ok(mut landed) => {
                        landed.notes.extend(merged);
                        Ok(self.conclude(landed).await)
                    }
                    Err(error) => Err(error),
                }
            } else {
                self.stores.send(name).await?;
                self.save(&label, &outcome, None, Patience::Wait).await.map(|_| Committed::default())
            };
            let committed = self.stores.settle(committed).await?;
            let mut updates = mem::take(&mut self.updates);
            updates.retain(|(path, _)| !committed.dropped.contains(&path.to_string()));
            self.remember(updates);
            Ok(committed)
        })
        .await
    }

    /// The one database transaction of a call. Without patience, returns whether it was made.
    pub(crate) async fn save(
        &mut self,
        label: &Label,
        outcome: &NamedOutcome,
        mut journal: Option<Journal>,
        patience: Patience,
    ) -> Result<bool> {
        let changed = self.has_changes() || journal.is_some();
        self.fs.head.unapplied &= self.fs.head.usage.held > 0;
        let mut tables = vec![&mut self.fs.head.table];
        tables.extend(self.replaced.as_mut().map(|head| &mut head.table));
        tables.extend(journal.iter_mut().flat_map(Journal::tables_mut));
        let batch = self.fs.objects.seal(tables).await?;
        let revision = |step: u64, head: &Head| StoredRevision {
            sandbox: self.start.sandbox,
            number: self.start.number + step,
            head: head.clone(),
        };
        let replaced = self.replaced.take().map(|head| revision(1, &head));
        let next = revision(u64::from(changed) + u64::from(replaced.is_some()), &self.fs.head);
        let saved = self.fs.objects.storage.db.try_write(patience, |conn| {
            if let Some((name, outcome)) = outcome {
                name.save(conn, Some(outcome))?;
            }
            if changed {
                if self.has_store_writes() {
                    self.stores.save(conn)?;
                }
                self.fs.objects.save(conn, &batch)?;
                if let Some(replaced) = &replaced {
                    replaced.insert(conn, &Label::new("host", "as it was before --force"), None)?;
                }
                next.insert(conn, label, journal.as_ref())?;
            }
            Ok(())
        })?;
        if saved.is_some() {
            self.start = next;
            self.has_saved_stores |= !self.stores.buffer.is_empty();
        }
        Ok(saved.is_some())
    }
}
