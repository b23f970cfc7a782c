//! Committing to a bucket, and settling what a lost machine has left of that.
//!
//! A call without a name commits by the one write that adds its revision. A named call commits
//! when it saves its outcome, with its revision and its batch for a store. Its claim is never
//! removed until those are published or the batch is refused, so every machine comes to the same.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    Claim, Document, Remote,
    calls::{Record, Stage, overtaken},
    sandboxes::{Address, Kept, Top},
};
use crate::{
    CallName, Error, Label, Result, Transaction,
    storage::Storage,
    store::Batch,
    time::{millis, now_ms},
};

/// How long a batch is tried. wit/backend.wit has backends remember one for twice that.
const BATCH_LIFE: Duration = Duration::from_hours(24);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Commit {
    revision: Kept,
    batch: Option<Batch>,
    /// What the call comes to if that is refused.
    has_started: bool,
}

impl Commit {
    fn refused(&self) -> Stage {
        if self.has_started { Stage::Interrupted } else { Stage::Open }
    }
}

fn batch_id(attempt: u64) -> String {
    format!("{attempt:016x}")
}

impl Transaction {
    pub(crate) async fn commit_to(
        mut self,
        remote: &Remote,
        label: Label,
        outcome: Option<(CallName, Vec<u8>)>,
    ) -> Result<()> {
        let is_dirty = self.is_dirty();
        let Some(claim) =
            self.lock.as_ref().and_then(|lock| lock.claim.as_ref()).filter(|_| is_dirty)
        else {
            let Some((name, outcome)) = outcome else { return Ok(()) };
            return name.finish(outcome).await;
        };
        let revision = Kept::upload(&mut self.fs.objects, self.fs.head.clone(), label).await?;
        let Some((name, outcome)) = outcome else {
            self.stores.send(None).await?;
            let published = match claim.publish(&self.fs.objects.storage, &revision).await {
                Ok(is_published) => is_published.then_some(()).ok_or_else(overtaken),
                Err(error) => Err(Error::OutcomeUnknown(format!("it may have committed: {error}"))),
            };
            return self.stores.settle(published).await;
        };
        let commit =
            Commit { revision, batch: self.stores.batch().await?, has_started: name.has_started() };
        match self.commit_named(remote, claim, &name, outcome, commit).await {
            Ok(decided) => decided,
            Err(error) => {
                claim.abandon().await;
                Err(Error::Unavailable(format!(
                    "{error}; making the call again, under the same name, tells how it has ended"
                )))
            }
        }
    }

    /// The outer error leaves it open whether the call has committed.
    async fn commit_named(
        &self,
        remote: &Remote,
        claim: &Claim,
        name: &CallName,
        outcome: Vec<u8>,
        commit: Commit,
    ) -> Result<Result<()>> {
        if !name.advance(remote, Stage::Finished(outcome, Some(commit.clone().into()))).await? {
            return Ok(Err(overtaken()));
        }
        if let Some(batch) = &commit.batch {
            match self.stores.send_once(batch, &batch_id(name.attempt())).await {
                Ok(()) => {}
                Err(unknown @ Error::OutcomeUnknown(_)) => return Err(unknown),
                Err(refused) if name.advance(remote, commit.refused()).await? => {
                    return Ok(Err(refused));
                }
                Err(_) => return Err(overtaken()),
            }
        }
        // If the claim is gone, whoever took it has published the same.
        claim.publish(&self.fs.objects.storage, &commit.revision).await?;
        Ok(self.stores.settle(Ok(())).await)
    }
}

impl Remote {
    /// Removes a claim that has run out, unless the sandbox's document has changed meanwhile.
    pub(super) async fn settle(
        &self,
        storage: &Arc<Storage>,
        address: &Address,
        top: Document<Top>,
    ) -> Result<()> {
        let Document { body: mut top, stamp } = top;
        if let Some((attempt, key)) =
            top.holder.take().and_then(|holder| Some((holder.id, holder.call?)))
            && let Some(revision) = self.decide(address, &key, attempt).await?
        {
            top.advance(storage, revision).await?;
        }
        self.swap(&address.key(), Some(&stamp), &top).await.map(drop)
    }

    /// The revision that an attempt has committed. If there is none, there never will be.
    async fn decide(&self, address: &Address, key: &str, attempt: u64) -> Result<Option<Kept>> {
        loop {
            let (record, mut stamp) =
                self.read::<Record>(key).await?.map(|found| (found.body, found.stamp)).unzip();
            let mut record = record.unwrap_or_default();
            let is_its = record.by.is_some_and(|(by, _)| by == attempt);
            record.stage = match record.stage.clone() {
                Stage::Finished(_, Some(commit)) if is_its => {
                    let Some(batch) = &commit.batch else { return Ok(Some(commit.revision)) };
                    // Rewritten first, or the attempt could take back a batch that is being applied.
                    stamp = self.swap(key, stamp.as_ref(), &record).await?;
                    if stamp.is_none() {
                        continue;
                    }
                    match self.apply(address, batch, attempt, commit.revision.at).await? {
                        Some(true) => return Ok(Some(commit.revision)),
                        Some(false) => commit.refused(),
                        None => Stage::Interrupted,
                    }
                }
                Stage::Started => Stage::Interrupted,
                Stage::Open => Stage::Open,
                Stage::CalledOff | Stage::Interrupted | Stage::Finished(..) => return Ok(None),
            };
            record.fenced.push(attempt);
            if self.swap(key, stamp.as_ref(), &record).await?.is_some() {
                return Ok(None);
            }
        }
    }

    /// Whether the store has the batch. None if it is too late to find out.
    async fn apply(
        &self,
        address: &Address,
        batch: &Batch,
        attempt: u64,
        made_at: i64,
    ) -> Result<Option<bool>> {
        if now_ms() - made_at > millis(BATCH_LIFE) {
            return Ok(None);
        }
        let applied = match self.reach.get().and_then(|reach| reach(&address.tenant)) {
            Some(backends) => batch.send(&*backends, &batch_id(attempt)).await,
            None => Err(Error::Backend("the host is shutting down".into())),
        };
        match applied {
            Ok(()) => Ok(Some(true)),
            Err(Error::Conflict(_) | Error::BackendLimit(_) | Error::NotSupported(_)) => {
                Ok(Some(false))
            }
            Err(error) => Err(Error::Unavailable(format!(
                "an earlier call on the sandbox `{}` can't be finished yet: {error}",
                address.name
            ))),
        }
    }
}
