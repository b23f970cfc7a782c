//! One call's changes, and how they become real.

use serde::{Deserialize, Serialize};

use crate::{
    CallName, Fs, MountMode, Result, Stores,
    apply::{Drafts, OnChange, Plan, Time},
    history::Journal,
    lock::WriteLock,
    remote::Claim,
    revision::{Head, StoredRevision},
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
}

/// What there is to say about a commit that succeeded.
#[derive(Debug, Default)]
pub struct Committed {
    /// Why the files have not all reached a `:rw` directory yet. The next write tries again.
    pub unapplied: Option<crate::Error>,
}

impl Committed {
    /// For when reaching the directory was the whole point.
    pub(crate) fn whole(self) -> Result<()> {
        self.unapplied.map_or(Ok(()), |cause| Err(crate::Error::PartlyApplied(cause.into())))
    }
}

/// A named call with its outcome.
type Outcome = Option<(CallName, Vec<u8>)>;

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
        self.lock.is_some() && (!self.stores.buffer.is_empty() || self.fs.head != self.start.head)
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
    pub async fn commit(mut self, label: Label, outcome: Outcome) -> Result<Committed> {
        if !self.is_dirty() && outcome.is_none() {
            return Ok(Committed::default());
        }
        if let Some(remote) = self.fs.objects.storage.remote.clone() {
            let commit = tokio::spawn(async move { self.commit_to(&remote, label, outcome).await });
            let ended =
                commit.await.map_err(|error| crate::Error::io("committing")(error.into()))?;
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
            return Ok(Committed::default());
        }
        off_executor(async move {
            let drafted = if self.must_apply() { Some(self.draft().await?) } else { None };
            self.stores.send(outcome.as_ref().map(|(name, _)| name)).await?;
            let committed = match drafted {
                Some((plan, drafts)) => self.save_and_apply(&plan, drafts, &label, &outcome).await,
                None => self
                    .save(&label, &outcome, None, Patience::Wait)
                    .await
                    .map(|_| Committed::default()),
            };
            self.stores.settle(committed).await
        })
        .await
    }

    /// Writes a `:rw` directory's new files beside their places.
    async fn draft(&mut self) -> Result<(Plan, Drafts)> {
        let plan = Plan::new(&mut self.fs, &[], OnChange::Refuse).await?;
        plan.check(|paths| {
            format!("{paths} changed on the host meanwhile; read it again and retry")
        })?;
        self.fs.head.unapplied = true;
        let drafts = Drafts::write(&mut self.fs, &plan, self.lock.as_ref(), Time::Recorded).await?;
        Ok((plan, drafts))
    }

    /// The one database transaction of a call. Without patience, returns whether it was made.
    pub(crate) async fn save(
        &mut self,
        label: &Label,
        outcome: &Outcome,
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
        let replaced = self.replaced.as_ref().map(|head| revision(1, head));
        let next = revision(u64::from(changed) + u64::from(replaced.is_some()), &self.fs.head);
        let saved = self.fs.objects.storage.db.try_write(patience, |conn| {
            if let Some((name, outcome)) = outcome {
                name.save(conn, Some(outcome))?;
            }
            if changed {
                self.stores.save(conn)?;
                self.fs.objects.save(conn, &batch)?;
                if let Some(replaced) = &replaced {
                    replaced.insert(conn, &Label::new("host", "as it was before --force"), None)?;
                }
                next.insert(conn, label, journal.as_ref())?;
            }
            Ok(())
        })?;
        Ok(saved.map(|()| self.start = next).is_some())
    }

    /// What is likely to fail (a conflict, a permission, a full disk) has been tried in making
    /// the plan and the drafts, which leaves only renames for after the commit. Until those are
    /// done the changes stay held, so a crash loses none.
    pub(crate) async fn save_and_apply(
        &mut self,
        plan: &Plan,
        drafts: Drafts,
        label: &Label,
        outcome: &Outcome,
    ) -> Result<Committed> {
        let journal = plan.adopt(&mut self.fs).await?;
        self.save(label, outcome, Some(journal), Patience::Wait).await?;
        let finish = async {
            drafts.install(&mut self.fs, plan)?;
            plan.release(&mut self.fs).await?;
            self.fs.head.unapplied &= self.fs.head.usage.held > 0;
            let batch = self.fs.objects.seal(vec![&mut self.fs.head.table]).await?;
            self.start.head = self.fs.head.clone();
            self.fs.objects.storage.db.write(|conn| {
                self.fs.objects.save(conn, &batch)?;
                self.start.update(conn)
            })
        };
        Ok(Committed { unapplied: finish.await.err() })
    }
}
