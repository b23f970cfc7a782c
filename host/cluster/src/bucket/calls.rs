//! The documents of named calls.
//!
//! An attempt replaces only the version that it has read. So whoever rewrites a call's document
//! fences off every attempt that is under way, on whichever machine.

use std::{
    any::Any,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use toolcell_sandbox::{
    Error, Recorded, Result, Tenant,
    storage::{CallAttempt, Hash, encode},
};

use super::{
    commit::PendingCommit,
    document::{self, COMMIT_TIMEOUT, Document, WRITE_TIMEOUT},
    lease,
    sandboxes::BucketSandbox,
};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct CallDoc {
    pub(super) stage: Stage,
    /// The id and the request of the last attempt that has set the stage.
    pub(super) by: Option<(u64, Hash)>,
    /// The attempts whose leases were taken from them.
    pub(super) fenced: Vec<u64>,
}

/// How far a named call has come.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) enum Stage {
    /// It has done nothing that lasts, and may be made.
    #[default]
    Open,
    /// It has done nothing that lasts, and may no longer be made.
    CalledOff,
    /// It has begun to do something that can't be rolled back.
    Started,
    /// It had started, and will never finish.
    Interrupted,
    /// Its outcome, and what is to be published with that.
    Finished(Vec<u8>, Option<Box<PendingCommit>>),
}

pub(super) struct Attempt {
    sandbox: Arc<BucketSandbox>,
    name: String,
    request: Hash,
    pub(super) id: u64,
    /// The key of the call's document.
    pub(super) key: String,
    has_started: AtomicBool,
    known: Mutex<AttemptState>,
}

/// What an attempt knows of the call's document.
#[derive(Default)]
struct AttemptState {
    doc: Option<Document<CallDoc>>,
    /// Why a write of it has failed. If the call could not be marked as started, its tool sees an
    /// error, and what the tool makes of that must not be recorded as the outcome.
    failure: Option<String>,
}

impl Attempt {
    pub(super) fn new(sandbox: Arc<BucketSandbox>, name: &str, request: Hash) -> Self {
        Self {
            key: call_key(&sandbox.tenant, name),
            sandbox,
            name: name.to_owned(),
            request,
            id: rand::random(),
            has_started: AtomicBool::new(false),
            known: Mutex::default(),
        }
    }

    pub(super) fn downcast(attempt: &dyn CallAttempt) -> Result<&Self> {
        let foreign = || Error::Invalid("the named call belongs to another storage".into());
        (attempt as &dyn Any).downcast_ref().ok_or_else(foreign)
    }

    pub(super) fn has_started(&self) -> bool {
        self.has_started.load(Ordering::SeqCst)
    }

    /// Sets the call's stage. Returns false if the attempt has been fenced off.
    pub(super) async fn advance(&self, stage: Stage) -> Result<bool> {
        let mut known = self.known.lock().await;
        if let Some(why) = &known.failure {
            return Err(Error::Unavailable(why.clone()));
        }
        // A guest's clock runs while it waits to start.
        let timeout = if matches!(stage, Stage::Started) { WRITE_TIMEOUT } else { COMMIT_TIMEOUT };
        let old = known.doc.as_ref();
        let fenced = old.map(|old| old.body.fenced.clone()).unwrap_or_default();
        let body = CallDoc { stage, by: Some((self.id, self.request)), fenced };
        let bucket = &self.sandbox.shared.bucket;
        match document::swap(bucket, &self.key, old.map(|old| &old.etag), encode(&body), timeout)
            .await
        {
            Ok(Some(etag)) => {
                known.doc = Some(Document { body, etag });
                Ok(true)
            }
            Ok(None) => Ok(false),
            Err(error) => {
                known.failure = Some(error.to_string());
                Err(error)
            }
        }
    }
}

#[async_trait]
impl CallAttempt for Attempt {
    async fn recorded(&self) -> Result<Option<Recorded>> {
        let mut known = self.known.lock().await;
        let Some(doc) = read_published(&self.sandbox, &self.key).await? else { return Ok(None) };
        let is_another_call = doc.body.by.is_some_and(|(_, request)| request != self.request);
        match doc.body.stage {
            Stage::Open | Stage::Started if doc.body.fenced.contains(&self.id) => Err(overtaken()),
            Stage::Open => {
                known.doc = Some(doc);
                Ok(None)
            }
            Stage::CalledOff => Err(Error::Conflict(
                "this call was stopped before it had ended, and has changed nothing".into(),
            )),
            _ if is_another_call => Err(Error::NameReused(self.name.clone())),
            Stage::Started | Stage::Interrupted => Ok(Some(Recorded::Started)),
            Stage::Finished(outcome, _) => Ok(Some(Recorded::Finished(outcome))),
        }
    }

    async fn start(&self) -> Result<bool> {
        if self.has_started() {
            return Ok(false);
        }
        if !self.advance(Stage::Started).await? {
            return Err(overtaken());
        }
        Ok(!self.has_started.swap(true, Ordering::SeqCst))
    }

    async fn finish(&self, outcome: Vec<u8>) -> Result<()> {
        if !self.advance(Stage::Finished(outcome, None)).await? {
            return Err(overtaken());
        }
        Ok(())
    }
}

fn call_key(tenant: &Tenant, name: &str) -> String {
    format!("calls/{tenant}/{}", Hash::of(name.as_bytes()))
}

/// Reads a call's document. If it says that the call has finished, this first waits until the
/// call's revision is published, or its batch is refused.
async fn read_published(sandbox: &BucketSandbox, key: &str) -> Result<Option<Document<CallDoc>>> {
    let mut waited_for = None;
    loop {
        let Some(doc) = sandbox.shared.bucket.read::<CallDoc>(key).await? else { return Ok(None) };
        let attempt = doc.body.by.map(|(attempt, _)| attempt);
        if waited_for == attempt || !matches!(doc.body.stage, Stage::Finished(_, Some(_))) {
            return Ok(Some(doc));
        }
        lease::wait_for(sandbox, |holder| Some(holder.id) != attempt).await?;
        waited_for = attempt;
    }
}

/// What a call has left. It closes the call's document, so that no attempt can add to it afterwards.
pub(super) async fn recall(sandbox: &BucketSandbox, name: &str) -> Result<Option<Recorded>> {
    let key = call_key(&sandbox.tenant, name);
    loop {
        let (doc, etag) = Document::split(read_published(sandbox, &key).await?);
        let mut doc = doc.unwrap_or_default();
        let (closed, recorded) = match doc.stage {
            Stage::Finished(outcome, _) => return Ok(Some(Recorded::Finished(outcome))),
            Stage::Interrupted => return Ok(Some(Recorded::Started)),
            Stage::CalledOff => return Ok(None),
            Stage::Started => (Stage::Interrupted, Some(Recorded::Started)),
            Stage::Open => (Stage::CalledOff, None),
        };
        doc.stage = closed;
        if sandbox.shared.bucket.swap(&key, etag.as_ref(), &doc).await?.is_some() {
            return Ok(recorded);
        }
    }
}

/// The error for a writer that has been fenced off.
pub(super) fn overtaken() -> Error {
    Error::Unavailable(
        "another machine took this one for lost, or has made the same call; try again".into(),
    )
}
