//! Taking turns to write to a sandbox, across machines.
//!
//! A writer puts a lease in the sandbox's document, and renews it while it works. Whoever finds a
//! lease that has run out [settles](super::commit) it. Clocks decide only how long that takes: a
//! writer whose lease was taken can't commit, because the document is no longer the one that it read.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{Mutex, OwnedMutexGuard, OwnedRwLockReadGuard, oneshot},
    time::{sleep, timeout},
};
use toolcell_sandbox::{
    Result,
    storage::{Commit, StoredRevision, StoredSandbox, WriteLock, encode, millis, now_ms},
};

use super::{
    Shared,
    calls::Attempt,
    commit,
    document::{self, COMMIT_TIMEOUT, Document, WRITE_TIMEOUT, jitter},
    handle::shutting_down,
    sandboxes::{BucketSandbox, RevisionDoc, SandboxDoc},
};

/// A lease as the sandbox's document has it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct LeaseHolder {
    /// For a named call, it is the id of the attempt.
    pub(super) id: u64,
    /// The key of a named call's record.
    pub(super) call: Option<String>,
    until: i64,
}

impl LeaseHolder {
    pub(super) fn has_run_out(&self) -> bool {
        self.until < now_ms()
    }
}

/// The right to write to one sandbox. Dropping it releases it.
pub(super) struct Lease {
    state: Arc<LeaseState>,
    /// The document at the time when the lease was taken.
    pub(super) base: SandboxDoc,
    /// Its drop tells the renewing task to release the lease.
    _until_dropped: oneshot::Sender<()>,
}

/// What a lease shares with the task that renews it.
struct LeaseState {
    sandbox: Arc<BucketSandbox>,
    id: u64,
    /// The document as it was last seen. It is `None` once there is no lease left to release.
    doc: Mutex<Option<Document<SandboxDoc>>>,
    /// It is held until the release, so that the next writer of this process need not poll.
    _turn: Arc<OwnedMutexGuard<()>>,
}

enum LeaseWrite<'a> {
    Renew,
    Release,
    /// Adds a revision, and releases the lease in the same write.
    Publish(&'a RevisionDoc),
}

/// Returns the sandbox's document once it has no holder, or one that `is_harmless`. A lease that
/// has run out is settled on the way.
pub(super) async fn wait_for(
    sandbox: &BucketSandbox,
    is_harmless: impl Fn(&LeaseHolder) -> bool,
) -> Result<Document<SandboxDoc>> {
    let mut attempt = 0;
    loop {
        let doc = sandbox.read().await?;
        match doc.body.holder.as_ref().filter(|holder| !is_harmless(holder)) {
            None => return Ok(doc),
            Some(holder) if holder.has_run_out() => commit::settle(sandbox, doc).await?,
            Some(_) => sleep(jitter(attempt)).await,
        }
        attempt += 1;
    }
}

/// When a lease runs out that is taken or renewed now.
fn expiry(shared: &Shared) -> i64 {
    now_ms().saturating_add(millis(shared.config.lost_after))
}

impl Lease {
    pub(super) async fn acquire(
        sandbox: Arc<BucketSandbox>,
        call: Option<&Attempt>,
    ) -> Result<Self> {
        let shared = &sandbox.shared;
        let turn = Arc::new(shared.writers.get(sandbox.id).lock_owned().await);
        let id = call.map_or_else(rand::random, |call| call.id);
        loop {
            let mut doc = wait_for(&sandbox, |_| false).await?;
            doc.body.holder = Some(LeaseHolder {
                id,
                call: call.map(|call| call.key.clone()),
                until: expiry(shared),
            });
            doc.body.used_at = now_ms();
            // The write is a task of its own. If this future is dropped meanwhile, that task's
            // result is dropped too, which releases the lease.
            let take =
                shared.bucket.spawn(Self::take(Arc::clone(&sandbox), id, doc, Arc::clone(&turn)));
            if let Some(lease) = take.await.map_err(|_| shutting_down())?? {
                return Ok(lease);
            }
        }
    }

    /// Writes a document that has the lease in it. Returns `None` if somebody else has written first.
    async fn take(
        sandbox: Arc<BucketSandbox>,
        id: u64,
        doc: Document<SandboxDoc>,
        turn: Arc<OwnedMutexGuard<()>>,
    ) -> Result<Option<Self>> {
        let unreleased = Arc::clone(&sandbox.shared.leases).read_owned().await;
        let Some(etag) =
            sandbox.shared.bucket.swap(&sandbox.key(), Some(&doc.etag), &doc.body).await?
        else {
            return Ok(None);
        };
        let base = doc.body.clone();
        let doc = Mutex::new(Some(Document { body: doc.body, etag }));
        let state = Arc::new(LeaseState { sandbox, id, doc, _turn: turn });
        let (sender, dropped) = oneshot::channel();
        tokio::spawn(Arc::clone(&state).renew_until(dropped, unreleased));
        Ok(Some(Self { state, base, _until_dropped: sender }))
    }

    /// Adds a revision and releases the lease, in one write. Returns false if the lease was taken.
    pub(super) async fn publish(&self, next: &RevisionDoc) -> Result<bool> {
        self.state.write(LeaseWrite::Publish(next), COMMIT_TIMEOUT).await
    }

    /// Lets the lease run out, so that the next writer finds out what has become of the commit.
    pub(super) async fn abandon(&self) {
        *self.state.doc.lock().await = None;
    }
}

#[async_trait]
impl WriteLock for Lease {
    fn sandbox(&self) -> &dyn StoredSandbox {
        &*self.state.sandbox
    }

    async fn base(&self) -> Result<StoredRevision> {
        Ok(self.base.latest())
    }

    async fn commit(&self, commit: &Commit<'_>) -> Result<()> {
        commit::make(&self.state.sandbox.shared, self, commit).await
    }

    async fn remove_sandbox(&self) -> Result<()> {
        let sandbox = &self.state.sandbox;
        let mut doc = self.state.doc.lock().await;
        sandbox.shared.bucket.delete(&sandbox.key()).await?;
        *doc = None;
        Ok(())
    }
}

impl LeaseState {
    async fn renew_until(
        self: Arc<Self>,
        mut dropped: oneshot::Receiver<()>,
        _unreleased: OwnedRwLockReadGuard<()>,
    ) {
        let interval = self.sandbox.shared.config.lost_after / 4;
        while timeout(interval, &mut dropped).await.is_err() {
            // If renewing goes on failing, the commit finds out.
            let _ = self.write(LeaseWrite::Renew, WRITE_TIMEOUT).await;
        }
        if let Err(error) = self.write(LeaseWrite::Release, WRITE_TIMEOUT).await {
            let name = &self.sandbox.record.name;
            tracing::warn!("the next write to the sandbox `{name}` will have to wait: {error}");
        }
    }

    /// Returns false if the lease is gone. Others may change the document without taking the lease,
    /// to pin a revision for example, so a refused write is tried again.
    async fn write(&self, write: LeaseWrite<'_>, timeout: Duration) -> Result<bool> {
        let shared = &self.sandbox.shared;
        let key = self.sandbox.key();
        let mut known = self.doc.lock().await;
        while let Some(Document { body: mut doc, etag }) = known.clone() {
            let holder = doc.holder.take();
            match write {
                LeaseWrite::Renew => {
                    doc.holder =
                        holder.map(|holder| LeaseHolder { until: expiry(shared), ..holder })
                }
                LeaseWrite::Release => {}
                LeaseWrite::Publish(next) => doc.advance(shared, next.clone()).await?,
            }
            if let Some(etag) =
                document::swap(&shared.bucket, &key, Some(&etag), encode(&doc), timeout).await?
            {
                *known = doc.holder.is_some().then_some(Document { body: doc, etag });
                return Ok(true);
            }
            let is_ours = |found: &Document<SandboxDoc>| {
                found.body.holder.as_ref().is_some_and(|holder| holder.id == self.id)
            };
            *known = shared.bucket.read(&key).await?.filter(is_ours);
        }
        Ok(false)
    }
}
