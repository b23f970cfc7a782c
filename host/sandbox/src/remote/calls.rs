//! The records of named calls.
//!
//! An attempt replaces only the version that it has read. So whoever rewrites a record fences off
//! every attempt that is under way, on whichever machine.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Document, Remote, claim::PATIENCE, commit::Commit, document::BRIEFLY, sandboxes::Address,
};
use crate::{CallName, Error, Recorded, Result, Tenant, storage::Storage, tree::Hash};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) stage: Stage,
    /// The last attempt to get anywhere, and a hash of its sandbox, tool and arguments.
    pub(super) by: Option<(u64, Hash)>,
    /// The attempts whose claims were taken from them.
    pub(super) fenced: Vec<u64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) enum Stage {
    /// It has done nothing that lasts, and may be made.
    #[default]
    Open,
    /// It has done nothing that lasts, and may not be.
    CalledOff,
    /// It has begun to use the network.
    Started,
    /// The same, and it will never finish.
    Interrupted,
    /// Its outcome, and what is to be published with that.
    Finished(Vec<u8>, Option<Box<Commit>>),
}

/// What an attempt knows of its record.
#[derive(Default)]
pub(crate) struct Seen {
    record: Option<Document<Record>>,
    /// Why it could not be marked as started. What its tool makes of that is no outcome.
    failure: Option<String>,
}

fn key(tenant: &Tenant, name: &str) -> String {
    format!("calls/{tenant}/{}", Hash::of(name.as_bytes()))
}

impl Remote {
    /// A record, once what it says is finished has been published.
    async fn concluded(
        &self,
        storage: &Arc<Storage>,
        address: &Address,
        key: &str,
    ) -> Result<Option<Document<Record>>> {
        let mut outwaited = None;
        loop {
            let Some(Document { body: record, stamp }) = self.read::<Record>(key).await? else {
                return Ok(None);
            };
            let attempt = record.by.map(|(attempt, _)| attempt);
            match record.stage {
                Stage::Finished(_, Some(_)) if outwaited != attempt => {
                    self.outwait(storage, address, |holder| Some(holder.id) != attempt).await?;
                    outwaited = attempt;
                }
                _ => return Ok(Some(Document { body: record, stamp })),
            }
        }
    }

    /// What a call has left. No attempt can add to that afterwards.
    pub(crate) async fn recall(
        &self,
        storage: &Arc<Storage>,
        address: &Address,
        name: &str,
    ) -> Result<Option<Recorded>> {
        let key = key(&address.tenant, name);
        loop {
            let (record, stamp) = self
                .concluded(storage, address, &key)
                .await?
                .map(|found| (found.body, found.stamp))
                .unzip();
            let mut record = record.unwrap_or_default();
            let (closed, left) = match record.stage {
                Stage::Finished(outcome, _) => return Ok(Some(Recorded::Finished(outcome))),
                Stage::Interrupted => return Ok(Some(Recorded::Started)),
                Stage::CalledOff => return Ok(None),
                Stage::Started => (Stage::Interrupted, Some(Recorded::Started)),
                Stage::Open => (Stage::CalledOff, None),
            };
            record.stage = closed;
            if self.swap(&key, stamp.as_ref(), &record).await?.is_some() {
                return Ok(left);
            }
        }
    }
}

impl CallName {
    pub(super) fn key(&self) -> String {
        key(self.0.sandbox.tenant(), &self.0.name)
    }

    pub(super) fn attempt(&self) -> u64 {
        self.0.id.cast_unsigned()
    }

    pub(crate) async fn recorded_in(&self, remote: &Remote) -> Result<Option<Recorded>> {
        let (sandbox, mut seen) = (&self.0.sandbox, self.0.seen.lock().await);
        let found = remote.concluded(sandbox.storage(), &sandbox.address(), &self.key()).await?;
        let Some(Document { body: record, stamp }) = found else { return Ok(None) };
        let is_another = record.by.is_some_and(|(_, request)| request != self.0.request);
        match record.stage {
            Stage::Open | Stage::Started if record.fenced.contains(&self.attempt()) => {
                Err(overtaken())
            }
            Stage::Open => {
                seen.record = Some(Document { body: record, stamp });
                Ok(None)
            }
            Stage::CalledOff => Err(Error::Conflict(
                "this call was stopped before it had ended, and has changed nothing".into(),
            )),
            _ if is_another => Err(self.reused()),
            Stage::Started | Stage::Interrupted => Ok(Some(Recorded::Started)),
            Stage::Finished(outcome, _) => Ok(Some(Recorded::Finished(outcome))),
        }
    }

    /// Returns false if the attempt has been fenced off.
    pub(super) async fn advance(&self, remote: &Remote, stage: Stage) -> Result<bool> {
        let mut seen = self.0.seen.lock().await;
        if let Some(why) = &seen.failure {
            return Err(Error::Unavailable(why.clone()));
        }
        let (old, is_start) = (seen.record.as_ref(), matches!(stage, Stage::Started));
        let fenced = old.map(|old| old.body.fenced.clone()).unwrap_or_default();
        let record = Record { stage, by: Some((self.attempt(), self.0.request)), fenced };
        // A guest's clock runs while it waits to start.
        let patience = if is_start { BRIEFLY } else { PATIENCE };
        let written =
            remote.swap_within(patience, &self.key(), old.map(|old| &old.stamp), &record).await;
        let stamp = written.inspect_err(|error| seen.failure = Some(error.to_string()))?;
        Ok(stamp.map(|stamp| seen.record = Some(Document { body: record, stamp })).is_some())
    }

    /// Marks the call as started, or with an outcome as finished with nothing to publish.
    pub(crate) async fn save_in(&self, remote: &Remote, outcome: Option<Vec<u8>>) -> Result<()> {
        let stage = outcome.map_or(Stage::Started, |outcome| Stage::Finished(outcome, None));
        self.advance(remote, stage).await?.then_some(()).ok_or_else(overtaken)
    }
}

pub(super) fn overtaken() -> Error {
    Error::Unavailable(
        "another machine took this one for lost, or has made the same call; try again".into(),
    )
}
