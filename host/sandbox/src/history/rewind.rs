//! Starting again from an earlier revision, in the same sandbox or a new one.

use std::sync::Arc;

use super::reverse::{OnConflict, Reversal, reverse};
use crate::{
    Error, Label, Mount, MountMode, Result, Sandbox, SandboxSpec, Transaction,
    apply::{Plan, Time},
    error::name_some,
    path::GuestPath,
    storage::{Patience, off_executor},
};

impl Sandbox {
    /// Makes a new revision with the files of an earlier one. Returns the id of the one that it
    /// follows, to which a rewind undoes this one.
    pub async fn rewind(&self, id: u64, force: bool) -> Result<u64> {
        let mut transaction = self.begin_write(Arc::default()).await?;
        let (before, label) =
            (transaction.start.clone(), Label::new("rewind", &format!("to {id}")));
        let (target, memory) = (self.revision(id).await?, self.memory(None));
        if self.remote().is_some() {
            transaction.fs.head = target.head;
            return transaction.commit(label, None).await.map(|_| before.number);
        }
        off_executor(async move {
            let writes_through = transaction.fs.mount_mode() == Some(MountMode::ReadWrite);
            let _directory =
                if writes_through { Some(transaction.lock_directory().await?) } else { None };
            let reversal =
                reverse(&mut transaction.fs, &target, before.number, OnConflict::Override).await?;
            check(&transaction, &reversal, force)?;
            if transaction.must_apply() {
                write_through(&mut transaction, &label, force).await?;
            } else {
                transaction.save(&label, &None, None, Patience::Wait).await?;
            }
            if !reversal.not_kept.is_empty() {
                tracing::warn!(
                    "the history has not kept {}, so that is not brought back",
                    name_some(&reversal.not_kept)
                );
            }
            transaction.remember_changes_since(&before, memory.as_deref()).await?;
            Ok(before.number)
        })
        .await
    }

    /// Makes a sandbox with the files of a revision, by default the newest.
    pub async fn fork(&self, name: String, at: Option<u64>) -> Result<Self> {
        let mut transaction = self.begin_locked(Arc::default()).await?;
        let latest = transaction.start.number;
        let id = at.unwrap_or(latest);
        let reversal =
            reverse(&mut transaction.fs, &self.revision(id).await?, latest, OnConflict::Hold)
                .await?;
        if !reversal.not_kept.is_empty() {
            tracing::warn!(
                "the history has not kept {}, so the fork lacks that",
                name_some(&reversal.not_kept)
            );
        }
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
}

/// Refuses a rewind that the mount's mode forbids, or that needs `force` and lacks it.
fn check(transaction: &Transaction, reversal: &Reversal, force: bool) -> Result<()> {
    if transaction.fs.head.usage.held > 0
        && transaction.fs.mount_mode() == Some(MountMode::ReadOnly)
    {
        return Err(Error::ReadOnly {
            path: GuestPath::workspace().to_string(),
            why: "the directory is mounted `:ro`, and that revision differs from it; rewind with it mounted `:rw`".into(),
        });
    }
    let mut reasons = Vec::new();
    if !reversal.conflicts.is_empty() {
        reasons.push(overlap(name_some(&reversal.conflicts)));
    }
    if !reversal.not_kept.is_empty() {
        reasons.push(format!(
            "the history has not kept {} (limits.history_copy), so nothing was rewound; --force rewinds the rest",
            name_some(&reversal.not_kept)
        ));
    }
    if force || reasons.is_empty() {
        Ok(())
    } else {
        Err(Error::Conflict(reasons.join(". Also, ")))
    }
}

fn overlap(paths: String) -> String {
    format!(
        "{paths} changed on the host since, and that overlaps what is to be taken back, so nothing was rewound; \
         --force rewinds anyway, and can be undone"
    )
}

async fn write_through(transaction: &mut Transaction, label: &Label, force: bool) -> Result<()> {
    let plan = Plan::new(&mut transaction.fs, &[]).await?;
    if !force {
        plan.check(overlap)?;
    }
    plan.check_allowed(&transaction.fs)?;
    transaction.fs.head.unapplied = true;
    let landing = transaction.prepare(plan, Time::Now).await?;
    let landed = transaction.land(landing, label, &None).await?;
    for note in transaction.conclude(landed).await.whole()? {
        tracing::warn!("{note}");
    }
    Ok(())
}
