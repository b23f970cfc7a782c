//! Tenants' usage, which is counted in memory and saved in the background.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::{Mutex, Notify},
    task::AbortHandle,
};
use toolcell_sandbox::{Result, Usage, storage::UnsavedUsage};

use super::handle::{Bucket, shutting_down};

/// The least time between two saves.
const SAVE_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct UsageSaver {
    counts: Arc<Counts>,
    task: AbortHandle,
}

struct Counts {
    bucket: Arc<Bucket>,
    unsaved: UnsavedUsage,
    added: Notify,
    /// It is held during a save, so that a reader waits for counts that are on their way.
    saving: Mutex<()>,
}

impl UsageSaver {
    pub(super) fn start(bucket: Arc<Bucket>) -> Self {
        let counts = Arc::new(Counts {
            bucket,
            unsaved: UnsavedUsage::default(),
            added: Notify::new(),
            saving: Mutex::new(()),
        });
        let task = counts.bucket.spawn(Arc::clone(&counts).save_regularly()).abort_handle();
        Self { counts, task }
    }

    pub(super) fn add(&self, account: i64, usage: Usage) {
        self.counts.unsaved.add(account, usage);
        self.counts.added.notify_one();
    }

    /// An account's usage, once all that this process has counted is saved.
    pub(super) async fn read(&self, account: i64) -> Result<Usage> {
        let counts = Arc::clone(&self.counts);
        // The save is a task of its own, because cancelling it would lose the counts that it took.
        let saved = self.counts.bucket.spawn(async move { counts.save().await });
        saved.await.map_err(|_| shutting_down())??;
        let found = self.counts.bucket.read(&usage_key(account)).await?;
        Ok(found.map(|found| found.body).unwrap_or_default())
    }

    /// Saves once more, and ends the background task.
    pub(super) fn stop(&self) -> impl Future<Output = ()> + use<> {
        let counts = Arc::clone(&self.counts);
        let task = self.task.clone();
        async move {
            counts.save_or_warn().await;
            task.abort();
        }
    }
}

impl Counts {
    async fn save_regularly(self: Arc<Self>) {
        loop {
            if self.unsaved.is_empty() {
                self.added.notified().await;
                continue;
            }
            self.save_or_warn().await;
            tokio::time::sleep(SAVE_INTERVAL).await;
        }
    }

    async fn save_or_warn(&self) {
        if let Err(error) = self.save().await {
            tracing::warn!("can't save what tenants have used: {error}");
        }
    }

    /// After one failure, it keeps the rest for the next save.
    async fn save(&self) -> Result<()> {
        let _saving = self.saving.lock().await;
        let mut result = Ok(());
        for (account, more) in self.unsaved.take() {
            if result.is_ok() {
                result = self.save_one(account, more).await;
            }
            if result.is_err() {
                self.unsaved.add(account, more);
            }
        }
        result
    }

    async fn save_one(&self, account: i64, more: Usage) -> Result<()> {
        if more == Usage::default() {
            return Ok(());
        }
        let add = |saved: Option<Usage>| {
            let mut sum = saved.unwrap_or_default();
            sum.add(more);
            Some(sum)
        };
        self.bucket.update(&usage_key(account), add).await?;
        Ok(())
    }
}

pub(super) fn usage_key(account: i64) -> String {
    format!("usage/{account:016x}")
}
