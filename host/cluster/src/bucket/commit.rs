//! Committing to a bucket, and settling what a lost machine has left of a commit.
//!
//! A call without a name commits by the one write that adds its revision. A named call commits when
//! it saves its outcome, together with its revision and its batch for a store. Its lease is not
//! removed until those are published or the batch is refused, so every machine comes to the same
//! result.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolcell_sandbox::{
    Error, Result,
    storage::{BackendBatch, Commit, SavedBatch, millis, now_ms},
};

use super::{
    Shared,
    calls::{Attempt, CallDoc, Stage, overtaken},
    document::Document,
    handle::shutting_down,
    lease::{Lease, LeaseHolder},
    sandboxes::{BucketSandbox, RevisionDoc, SandboxDoc},
};

/// How long a batch is tried. wit/backend.wit has backends remember a batch for twice as long.
const BATCH_LIFE: Duration = Duration::from_hours(24);

/// What a named call that has saved its outcome is still to publish.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct PendingCommit {
    revision: RevisionDoc,
    batch: Option<SavedBatch>,
    /// Whether the call has done something that can't be rolled back.
    has_started: bool,
}

impl PendingCommit {
    /// What becomes of the call if the backend refuses its batch.
    fn stage_if_refused(&self) -> Stage {
        if self.has_started { Stage::Interrupted } else { Stage::Open }
    }
}

fn batch_id(attempt: u64) -> String {
    format!("{attempt:016x}")
}

pub(super) async fn make(shared: &Shared, lease: &Lease, commit: &Commit<'_>) -> Result<()> {
    shared.object_store.upload(&commit.objects).await?;
    let revision = RevisionDoc::new(&commit.revision);
    let batch = commit.batch.as_ref();
    let Some((attempt, outcome)) = commit.outcome else {
        return make_unnamed(lease, &revision, batch).await;
    };
    match make_named(lease, revision, batch, Attempt::downcast(attempt)?, outcome).await {
        Ok(decided) => decided,
        Err(error) => {
            lease.abandon().await;
            Err(Error::Unavailable(format!(
                "{error}; making the call again, under the same name, tells how it has ended"
            )))
        }
    }
}

async fn make_unnamed(
    lease: &Lease,
    revision: &RevisionDoc,
    batch: Option<&BackendBatch<'_>>,
) -> Result<()> {
    if let Some(batch) = batch {
        batch.send(None).await?;
    }
    let published = match lease.publish(revision).await {
        Ok(true) => Ok(()),
        Ok(false) => Err(overtaken()),
        Err(error) => Err(Error::OutcomeUnknown(format!("it may have committed: {error}"))),
    };
    match batch {
        Some(batch) => batch.settle(published),
        None => published,
    }
}

/// The inner result says whether the call has committed. The outer error leaves that open.
async fn make_named(
    lease: &Lease,
    revision: RevisionDoc,
    batch: Option<&BackendBatch<'_>>,
    attempt: &Attempt,
    outcome: &[u8],
) -> Result<Result<()>> {
    let pending = PendingCommit {
        revision,
        batch: batch.map(BackendBatch::to_saved),
        has_started: attempt.has_started(),
    };
    if !attempt.advance(Stage::Finished(outcome.to_vec(), Some(pending.clone().into()))).await? {
        return Ok(Err(overtaken()));
    }
    if let Some(batch) = batch {
        match batch.send(Some(&batch_id(attempt.id))).await {
            Ok(()) => {}
            Err(unknown @ Error::OutcomeUnknown(_)) => return Err(unknown),
            Err(refused) => {
                let is_taken_back = attempt.advance(pending.stage_if_refused()).await?;
                return if is_taken_back { Ok(Err(refused)) } else { Err(overtaken()) };
            }
        }
    }
    // If the lease is gone, whoever took it has published the same revision.
    lease.publish(&pending.revision).await?;
    Ok(match batch {
        Some(batch) => batch.settle(Ok(())),
        None => Ok(()),
    })
}

/// Removes a lease that has run out, and publishes what its named call has committed. It has no
/// effect on the document if that has changed meanwhile.
pub(super) async fn settle(sandbox: &BucketSandbox, found: Document<SandboxDoc>) -> Result<()> {
    let Document { body: mut doc, etag } = found;
    if let Some(LeaseHolder { id, call: Some(key), .. }) = doc.holder.take()
        && let Some(revision) = decide(sandbox, &key, id).await?
    {
        doc.advance(&sandbox.shared, revision).await?;
    }
    sandbox.shared.bucket.swap(&sandbox.key(), Some(&etag), &doc).await?;
    Ok(())
}

/// The revision that an attempt has committed. If there is none, the attempt is fenced off, so that
/// there never will be one.
async fn decide(sandbox: &BucketSandbox, key: &str, attempt: u64) -> Result<Option<RevisionDoc>> {
    let bucket = &sandbox.shared.bucket;
    loop {
        let (record, mut etag) = Document::split(bucket.read::<CallDoc>(key).await?);
        let mut record = record.unwrap_or_default();
        let is_by_attempt = record.by.is_some_and(|(by, _)| by == attempt);
        record.stage = match record.stage.clone() {
            Stage::Finished(_, Some(pending)) if is_by_attempt => {
                let Some(batch) = &pending.batch else { return Ok(Some(pending.revision)) };
                // The record is rewritten first. Otherwise the attempt could still take its commit
                // back while the batch is being applied here.
                etag = bucket.swap(key, etag.as_ref(), &record).await?;
                if etag.is_none() {
                    continue;
                }
                if now_ms() - pending.revision.at > millis(BATCH_LIFE) {
                    // The backend may no longer know whether it has taken the batch.
                    Stage::Interrupted
                } else if resend(sandbox, batch, attempt).await? {
                    return Ok(Some(pending.revision));
                } else {
                    pending.stage_if_refused()
                }
            }
            Stage::Started => Stage::Interrupted,
            Stage::Open => Stage::Open,
            Stage::CalledOff | Stage::Interrupted | Stage::Finished(..) => return Ok(None),
        };
        record.fenced.push(attempt);
        if bucket.swap(key, etag.as_ref(), &record).await?.is_some() {
            return Ok(None);
        }
    }
}

/// Sends a lost machine's batch, and returns whether the store has it now.
async fn resend(sandbox: &BucketSandbox, batch: &SavedBatch, attempt: u64) -> Result<bool> {
    let sent = match sandbox.shared.backends.get().and_then(|factory| factory(&sandbox.tenant)) {
        Some(backends) => batch.send(&*backends, &batch_id(attempt)).await,
        None => Err(shutting_down()),
    };
    match sent {
        Ok(()) => Ok(true),
        Err(Error::Conflict(_) | Error::BackendLimit(_) | Error::NotSupported(_)) => Ok(false),
        Err(error) => Err(Error::Unavailable(format!(
            "an earlier call on the sandbox `{}` can't be finished yet: {error}",
            sandbox.record.name
        ))),
    }
}
