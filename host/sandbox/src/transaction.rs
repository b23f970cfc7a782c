//! One call's changes, and how they become real.

use std::sync::Arc;

use crate::{
    CallName, Fs, MountMode, Result, Stores, apply,
    lock::WriteLock,
    revision::Revision,
    storage::{Patience, off_executor},
    tree::{Batch, Table},
};

/// Commits up to this size are made inline: handing them to another thread would cost more.
const INLINE: u64 = 64 << 10;

/// What a revision is listed as.
#[derive(Clone, Debug)]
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
    pub(crate) start: Revision,
    /// None if the transaction only reads.
    pub(crate) lock: Option<WriteLock>,
}

/// What there is to say about a commit that succeeded.
#[derive(Debug, Default)]
pub struct Committed {
    /// Why the files have not all reached a `:rw` directory yet. The next write tries again.
    pub unapplied: Option<crate::Error>,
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

    fn has_changes(&self) -> bool {
        self.lock.is_some() && (!self.stores.is_clean() || self.fs.head != self.start.head)
    }

    fn must_apply(&self) -> bool {
        self.lock.is_some()
            && self.fs.mount_mode() == Some(MountMode::ReadWrite)
            && self.fs.head.usage.held > 0
    }

    /// Commits the files, the stores and a named call's outcome together.
    ///
    /// If the future is dropped, the commit either has not begun or goes on to its end.
    pub async fn commit(mut self, label: Label, outcome: Outcome) -> Result<Committed> {
        if !self.is_dirty() && outcome.is_none() {
            return Ok(Committed::default());
        }
        let bytes = self.fs.objects.staged_bytes()
            + self.stores.bytes()
            + outcome.as_ref().map_or(0, |(_, bytes)| bytes.len() as u64);
        if bytes <= INLINE
            && !self.must_apply()
            && self.save(&label, &outcome, Patience::None).await?.is_some()
        {
            return Ok(Committed::default());
        }
        off_executor(async move {
            if self.must_apply() {
                return self.save_and_apply(&label, &outcome).await;
            }
            self.save(&label, &outcome, Patience::Wait).await.map(|_| Committed::default())
        })
        .await
    }

    /// The one database transaction of a call. Returns the revision that is then the newest.
    async fn save(
        &mut self,
        label: &Label,
        outcome: &Outcome,
        patience: Patience,
    ) -> Result<Option<Revision>> {
        let changed = self.has_changes();
        self.fs.head.unapplied &= self.fs.head.usage.held > 0;
        let batch = self.fs.seal(None).await?;
        let next = Revision {
            sandbox: self.start.sandbox,
            number: self.start.number + u64::from(changed),
            head: self.fs.head.clone(),
        };
        self.fs.objects.storage.db.try_write(patience, |conn| {
            if let Some((name, outcome)) = outcome {
                name.save(conn, Some(outcome))?;
            }
            if changed {
                self.stores.save(conn)?;
                self.fs.objects.save(conn, &batch)?;
                next.insert(conn, label)?;
            }
            Ok(next)
        })
    }

    /// Under `:rw`. What is likely to fail (a conflict, a permission, a full disk) is tried before
    /// the commit, which leaves only renames for after it. The commit is their journal.
    async fn save_and_apply(&mut self, label: &Label, outcome: &Outcome) -> Result<Committed> {
        let plan = apply::Plan::of_everything(&mut self.fs).await?;
        let drafts = apply::Drafts::write(&mut self.fs, &plan, self.lock.as_ref()).await?;
        self.fs.head.unapplied = true;
        let saved =
            self.save(label, outcome, Patience::Wait).await?.unwrap_or_else(|| self.start.clone());
        let finish = async {
            drafts.install(&mut self.fs, &plan)?;
            let mut applied = plan.release(&mut self.fs).await?;
            self.fs.head.unapplied = false;
            let batch = self.fs.seal(Some(&mut applied)).await?;
            let revision = Revision { head: self.fs.head.clone(), ..saved };
            Arc::clone(&self.fs.objects.storage).db.write(|conn| {
                self.fs.objects.save(conn, &batch)?;
                revision.mark_applied(conn, &applied)
            })
        };
        Ok(Committed { unapplied: finish.await.err() })
    }
}

impl Fs {
    /// Readies the head, and a table of what was `applied`, to be stored in a revision.
    pub(crate) async fn seal(&mut self, applied: Option<&mut Table>) -> Result<Batch> {
        let mut links = Vec::new();
        for table in [Some(&mut self.head.table), applied].into_iter().flatten() {
            table.settle(&mut self.objects).await?;
            links.extend(table.links());
        }
        self.objects.batch(links).await
    }
}
