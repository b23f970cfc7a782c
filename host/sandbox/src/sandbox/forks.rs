//! Making a sandbox from a revision of another.

use std::{mem, sync::Arc};

use super::{Fork, Sandbox, begin};
use crate::{
    Result,
    error::name_some,
    history::{OnConflict, changes_between, find_revision, reverse},
    mount::{Mount, MountMode},
    seen::follow_changes,
    storage::{Label, Ownership, SandboxRecord, run_to_end},
};

pub(super) async fn create_fork(source: &Sandbox, fork: Fork) -> Result<Sandbox> {
    // The lock keeps retention from dropping the revision whose objects the fork is about to share.
    let mut transaction = begin::locked(source).await?;
    let latest = transaction.start.number;
    let target = find_revision(source.stored(), fork.at.unwrap_or(latest)).await?;
    let reversal =
        reverse(source.stored(), &mut transaction.fs, &target, latest, OnConflict::Hold).await?;
    if !reversal.not_kept.is_empty() {
        tracing::warn!(
            "the history has not kept {}, so the fork lacks that",
            name_some(&reversal.not_kept)
        );
    }
    // A fork never writes to the directory unasked.
    let mount = source.mount().map(|mount| match mount.mode {
        MountMode::ReadOnly if transaction.fs.head.usage.held == 0 => mount.clone(),
        _ => Mount { mode: MountMode::Held, ..mount.clone() },
    });
    let record = SandboxRecord {
        name: fork.name,
        project: fork.project.as_deref().unwrap_or(source.project()).into(),
        env: source.env().clone(),
        mount,
        ownership: Ownership { owner: fork.owner, ..Ownership::default() },
    };
    let label = Label::new("fork", &format!("of {} at {}", source.name(), target.number));
    let inner = Arc::clone(&source.inner);
    let work = async move {
        let created =
            inner.shared.store_sandbox(&inner.tenant, record, &mut transaction.fs, label).await;
        // Naming the whole transaction here moves its lock into the task too.
        drop(transaction);
        created
    };
    run_to_end(source.storage(), Box::pin(work)).await
}

pub(super) async fn copy_reads(source: &Sandbox, fork: &Sandbox, at: Option<u64>) -> Result<()> {
    let (Some(own), Some(other)) = (source.memory(None), fork.memory(None)) else { return Ok(()) };
    own.copy_to(&other);
    let Some(at) = at else { return Ok(()) };
    let mut transaction = begin::read_history(source).await?;
    let objects = &mut transaction.fs.objects;
    let forked = find_revision(source.stored(), at).await?;
    let mut changes =
        changes_between(source.stored(), objects, &forked, &transaction.start).await?;
    for (_, change) in &mut changes {
        mem::swap(&mut change.base, &mut change.now);
    }
    follow_changes(&other, objects, changes).await
}
