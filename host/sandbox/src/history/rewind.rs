//! Starting again from an earlier revision, in the same sandbox or a new one.

use std::sync::Arc;

use super::Journal;
use crate::{
    Error, Fs, Label, Mount, MountMode, Result, Sandbox, SandboxSpec, Transaction,
    apply::{Drafts, OnChange, Plan, Time},
    error::name_some,
    path::GuestPath,
    revision::Head,
    storage::off_executor,
    tree::{Entry, Record, same},
};

impl Sandbox {
    /// Makes a new revision with the files of an earlier one. Returns the id of the one that it
    /// follows, to which a rewind undoes this one.
    pub async fn rewind(&self, id: u64, force: bool) -> Result<u64> {
        let mut transaction = self.begin_write(Arc::default()).await?;
        let (undo, label) = (transaction.start.number, Label::new("rewind", &format!("to {id}")));
        let edited = self.go_back(&mut transaction, id).await?;
        if transaction.fs.head.usage.held > 0
            && transaction.fs.mount_mode() == Some(MountMode::ReadOnly)
        {
            return Err(Error::ReadOnly {
                path: GuestPath::workspace().to_string(),
                why: "the directory is mounted `:ro`, and that revision differs from it".into(),
            });
        }
        if !transaction.must_apply() {
            return transaction.commit(label, None).await.map(|_| undo);
        }
        let refusal = |paths: String| {
            format!(
                "{paths} changed on the host since, so nothing was rewound; \
                 --force rewinds anyway, and can be undone"
            )
        };
        if !force && !edited.is_empty() {
            return Err(Error::Conflict(refusal(name_some(&edited))));
        }
        off_executor(async move {
            let Transaction { fs, lock, .. } = &mut transaction;
            let plan =
                Plan::new(fs, &[], if force { OnChange::Override } else { OnChange::Refuse })
                    .await?;
            if !force {
                plan.check(refusal)?;
            }
            plan.check_allowed(fs)?;
            fs.head.unapplied = true;
            let drafts = Drafts::write(fs, &plan, lock.as_ref(), Time::Now).await?;
            transaction.save_and_apply(&plan, drafts, &label, &None).await?.whole().map(|()| undo)
        })
        .await
    }

    /// Makes a sandbox with the files of a revision, by default the newest.
    pub async fn fork(&self, name: String, at: Option<u64>) -> Result<Self> {
        let mut transaction = self.begin_locked(Arc::default()).await?;
        let id = at.unwrap_or(transaction.start.number);
        self.go_back(&mut transaction, id).await?;
        let holding = |mount: &Mount| match mount.mode {
            MountMode::ReadOnly if transaction.fs.head.usage.held == 0 => mount.clone(),
            _ => Mount { mode: MountMode::Held, ..mount.clone() },
        };
        let spec = SandboxSpec {
            name: Some(name),
            project: Some(self.project().into()),
            mount: self.mount().map(holding),
            env: self.env().clone(),
            files: Vec::new(),
        };
        let (source, label) =
            (self.clone(), Label::new("fork", &format!("of {} at {id}", self.name())));
        // A task of its own keeps the lock to the end, even if this future is dropped.
        let create = async move {
            let Transaction { fs, lock: _alone, .. } = transaction;
            source.state().create_from(source.tenant(), &spec, fs, label).await
        };
        tokio::spawn(create).await.map_err(|error| Error::io("forking")(error.into()))?
    }

    /// Gives a transaction the files of a revision: that revision's own, and the reverse of what
    /// has been written to the host since. Returns the paths where that takes back a user's edit.
    async fn go_back(&self, transaction: &mut Transaction, id: u64) -> Result<Vec<GuestPath>> {
        let (fs, latest) = (&mut transaction.fs, transaction.start.number);
        let head = self.revision(id).await?.head;
        fs.head = Head { unapplied: false, ..head.clone() };
        let journal = Journal::of_revisions(&mut fs.objects, self.0.id, id + 1..=latest).await?;
        let mut edited = Vec::new();
        for (path, write) in journal.records(&mut fs.objects).await?.into_iter().rev() {
            let objects = &mut fs.objects;
            let untouched = || Record { base: write.base.clone(), now: write.base.clone() };
            let then = head.table.get(objects, &path).await?.unwrap_or_else(untouched);
            if same(objects, write.now.as_ref(), then.now.as_ref()).await? {
                settle(fs, &path, then.now).await?;
                continue;
            }
            if journal.was_edited(objects, &path).await?
                || !same(objects, then.base.as_ref(), write.base.as_ref()).await?
            {
                edited.push(path.clone());
            }
            fs.put(&path, Record { base: write.now, now: then.now }).await?;
        }
        Ok(edited)
    }
}

/// Leaves to the host a path where it has what is wanted, unless records beneath it need one here.
async fn settle(fs: &mut Fs, path: &GuestPath, now: Option<Entry>) -> Result<()> {
    if !fs.head.table.has_children(&mut fs.objects, path).await? {
        return fs.forget(path).await;
    }
    let base = now.clone().filter(Entry::is_dir).or(Some(Entry::DIR));
    fs.put(path, Record { base, now }).await
}
