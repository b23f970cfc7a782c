//! Taking turns to write to a sandbox, across machines.
//!
//! A writer puts its claim in the sandbox's document and renews it while it works. Whoever finds
//! one that has run out [settles](super::commit) it. Clocks decide only how long that takes: a
//! writer whose claim was taken can't commit, since the document is no longer the one that it read.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use tokio::{
    sync::{Mutex, OwnedMutexGuard, oneshot},
    time::{sleep, timeout},
};

use super::{
    Document, Remote,
    document::{BRIEFLY, jitter},
    sandboxes::{Address, Kept, Top},
};
use crate::{
    CallName, Error, Result,
    storage::Storage,
    time::{millis, now_ms},
};

/// How long the writes of a commit are tried.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Holder {
    /// For a named call, that of its attempt.
    pub(super) id: u64,
    /// The key of a named call's record.
    pub(super) call: Option<String>,
    until: i64,
}

impl Holder {
    pub(super) fn has_run_out(&self) -> bool {
        self.until < now_ms()
    }
}

/// The right to write to one sandbox. Dropping it gives it back.
pub(crate) struct Claim {
    held: Arc<Held>,
    _until_dropped: oneshot::Sender<()>,
}

struct Held {
    remote: Arc<Remote>,
    address: Address,
    id: u64,
    /// As it was last seen. None once the claim is no longer this one's to give back.
    top: Mutex<Option<Document<Top>>>,
    /// So that the next in this process's queue need not poll.
    _turn: Arc<OwnedMutexGuard<()>>,
}

impl Remote {
    /// The sandbox's document once `is_free` says that its holder, if any, is not in the way.
    pub(super) async fn outwait(
        &self,
        storage: &Arc<Storage>,
        address: &Address,
        is_free: impl Fn(&Holder) -> bool,
    ) -> Result<Document<Top>> {
        let mut attempt = 0;
        loop {
            let top = self.top(address).await?;
            match top.body.holder.as_ref().filter(|holder| !is_free(holder)) {
                None => return Ok(top),
                Some(holder) if holder.has_run_out() => self.settle(storage, address, top).await?,
                Some(_) => sleep(jitter(attempt)).await,
            }
            attempt += 1;
        }
    }

    /// Returns the claim, and the sandbox as it is under that.
    pub(crate) async fn claim(
        self: &Arc<Self>,
        storage: &Arc<Storage>,
        address: Address,
        name: Option<&CallName>,
        turn: Arc<OwnedMutexGuard<()>>,
    ) -> Result<(Claim, Top)> {
        let (id, call) =
            (name.map_or_else(rand::random, CallName::attempt), name.map(CallName::key));
        loop {
            let Document { body: mut top, stamp } =
                self.outwait(storage, &address, |_| false).await?;
            (top.holder, top.used_at) =
                (Some(Holder { id, call: call.clone(), until: self.until() }), now_ms());
            let (remote, address, _turn) = (Arc::clone(self), address.clone(), Arc::clone(&turn));
            // A task, so that a claim which nobody waits for any more is given back.
            let take = async move {
                let taken = Arc::clone(&remote.claims).read_owned().await;
                let Some(stamp) = remote.swap(&address.key(), Some(&stamp), &top).await? else {
                    return Ok(None);
                };
                let known = Mutex::new(Some(Document { body: top.clone(), stamp }));
                let held = Arc::new(Held { remote, address, id, top: known, _turn });
                let (_until_dropped, dropped) = oneshot::channel();
                tokio::spawn(Arc::clone(&held).keep(dropped, taken));
                Ok::<_, Error>(Some((Claim { held, _until_dropped }, top)))
            };
            let taken = self
                .handle
                .spawn(take)
                .await
                .map_err(|error| Error::io("shutting down")(error.into()))?;
            if let Some(taken) = taken? {
                return Ok(taken);
            }
        }
    }

    fn until(&self) -> i64 {
        now_ms().saturating_add(millis(self.settings.lost_after))
    }
}

impl Held {
    async fn keep(self: Arc<Self>, mut dropped: oneshot::Receiver<()>, _taken: impl Send) {
        while timeout(self.remote.settings.lost_after / 4, &mut dropped).await.is_err() {
            // If this goes on failing, the commit finds out.
            drop(self.write(BRIEFLY, Change::Renew).await);
        }
        if let Err(error) = self.write(BRIEFLY, Change::Release).await {
            tracing::warn!(
                "the next write to the sandbox `{}` will have to wait: {error}",
                self.address.name
            );
        }
    }

    /// Returns false if the claim is gone.
    async fn write(&self, patience: Duration, change: Change<'_>) -> Result<bool> {
        let mut known = self.top.lock().await;
        while let Some(Document { body: mut top, stamp }) = known.clone() {
            top.holder = match (&change, top.holder.take()) {
                (Change::Renew, holder) => {
                    holder.map(|holder| Holder { until: self.remote.until(), ..holder })
                }
                _ => None,
            };
            if let Change::Publish(storage, next) = &change {
                top.advance(storage, Kept::clone(next)).await?;
            }
            if let Some(stamp) =
                self.remote.swap_within(patience, &self.address.key(), Some(&stamp), &top).await?
            {
                *known = top.holder.is_some().then_some(Document { body: top, stamp });
                return Ok(true);
            }
            let is_ours = |top: &Document<Top>| {
                top.body.holder.as_ref().is_some_and(|holder| holder.id == self.id)
            };
            *known = self.remote.read(&self.address.key()).await?.filter(is_ours);
        }
        Ok(false)
    }
}

enum Change<'a> {
    Renew,
    Release,
    Publish(&'a Arc<Storage>, &'a Kept),
}

impl Claim {
    /// Adds a revision and gives the claim back, in one write. Returns false if it was taken.
    pub(super) async fn publish(&self, storage: &Arc<Storage>, next: &Kept) -> Result<bool> {
        self.held.write(PATIENCE, Change::Publish(storage, next)).await
    }

    /// Lets it run out, so that the next writer finds out what has become of the commit.
    pub(super) async fn abandon(&self) {
        *self.held.top.lock().await = None;
    }

    pub(crate) async fn remove_sandbox(&self) -> Result<()> {
        let Held { remote, address, top, .. } = &*self.held;
        let mut known = top.lock().await;
        remote.delete(&address.key()).await.map(|()| *known = None)
    }
}
