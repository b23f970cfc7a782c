//! Beginning transactions on a sandbox.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use rusqlite::{Connection, params};

use crate::{
    CallName, Committed, Error, Fs, MountMode, Result, Retention, Sandbox, Transaction,
    apply::Manifest,
    error::name_some,
    lock::WriteLock,
    revision::StoredRevision,
    sandbox::{Inner, mode_is_fixed},
    seen::Updates,
    storage::{Lease, off_executor},
    tidy,
    time::now_ms,
};

impl Sandbox {
    /// Begins a transaction that reads a snapshot and waits for nobody.
    pub async fn begin_read(&self, task: Arc<str>) -> Result<Transaction> {
        self.check_outside()?;
        self.mark_used().await;
        let latest = self.latest().await?;
        if latest.head.table.is_empty() || self.remote().is_some() {
            // It has no objects for the collector to take, or that takes its time.
            return Ok(self.begin(latest, None, None, task));
        }
        if latest.head.usage.held > 0 {
            self.catch_up_if_due().await?;
        }
        self.begin_leased(task).await
    }

    /// As [`Self::begin_read`], for reading any revision.
    pub(crate) async fn begin_leased(&self, task: Arc<str>) -> Result<Transaction> {
        let lease = self.storage().readers.lease()?;
        Ok(self.begin(self.latest().await?, None, Some(lease), task))
    }

    /// Begins a transaction that may write, once those before it have ended.
    pub async fn begin_write(&self, task: Arc<str>) -> Result<Transaction> {
        self.begin_write_as(None, task).await
    }

    /// The same, for a call that may have a name.
    pub async fn begin_write_as(
        &self,
        name: Option<&CallName>,
        task: Arc<str>,
    ) -> Result<Transaction> {
        let mode = self.mount().map(|mount| mount.mode);
        if mode == Some(MountMode::Held) {
            self.catch_up_if_due().await?;
        }
        let transaction = self.lock(name, task).await?;
        self.store_retention().await?;
        let head = &transaction.fs.head;
        // A sandbox that is opened by name can have handles in both modes.
        if let Some(mode @ (MountMode::Held | MountMode::ReadWrite)) = mode
            && head.usage.held > 0
            && head.unapplied != (mode == MountMode::ReadWrite)
        {
            return Err(mode_is_fixed(self.name(), head.usage.held));
        }
        if transaction.must_apply() {
            return Box::pin(self.finish_landing(transaction)).await;
        }
        Ok(transaction)
    }

    /// Brings to a `:rw` directory what a crash or a failure has kept from it, or a new sandbox's
    /// first files. If that fails, the transaction's own commit says why.
    async fn finish_landing(&self, mut transaction: Transaction) -> Result<Transaction> {
        let name = self.name().to_owned();
        off_executor(async move {
            let (_directory, mut committed) = (transaction.lock_directory().await?, Committed::default());
            let interrupted = transaction.start.number;
            match transaction.finish(&mut committed).await {
                Ok(()) if interrupted == 0 => {}
                Ok(()) => tracing::warn!(
                    "revision {interrupted} of the sandbox `{name}` had not all reached the directory, and is now finished"
                ),
                Err(error) => {
                    tracing::warn!("the sandbox `{name}` can't finish writing to the directory: {error}");
                    transaction.fs.head = transaction.start.head.clone();
                }
            }
            if !committed.dropped.is_empty() {
                tracing::warn!(
                    "{} changed on the host meanwhile, and is left as it is there; `toolcell sandbox diff {name} {interrupted}` shows the difference",
                    name_some(&committed.dropped)
                );
            }
            Ok(transaction)
        })
        .await
    }

    /// Takes the sandbox's lock, for work that is not a call.
    pub(crate) async fn begin_locked(&self, task: Arc<str>) -> Result<Transaction> {
        self.lock(None, task).await
    }

    /// The same, unless somebody else has the lock.
    pub(crate) async fn try_begin_locked(&self) -> Result<Option<Transaction>> {
        let Some(lock) = WriteLock::try_acquire(self.storage(), self.0.id)? else {
            return Ok(None);
        };
        let transaction = self.begin(self.latest().await?, Some(lock), None, Arc::default());
        recovered(transaction).await.map(Some)
    }

    async fn lock(&self, name: Option<&CallName>, task: Arc<str>) -> Result<Transaction> {
        recovered(self.lock_as_it_is(name, task).await?).await
    }

    /// Takes the lock, and leaves alone what a crash may have left.
    pub(crate) async fn lock_as_it_is(
        &self,
        name: Option<&CallName>,
        task: Arc<str>,
    ) -> Result<Transaction> {
        self.check_may_lock()?;
        if let Some(remote) = self.remote() {
            let (lock, top) =
                Box::pin(WriteLock::claim(remote, self.storage(), self.address(), name)).await?;
            return Ok(self.begin(top.latest(), Some(lock), None, task));
        }
        let lock = WriteLock::acquire(self.storage(), self.0.id).await?;
        self.mark_used().await;
        Ok(self.begin(self.latest().await?, Some(lock), None, task))
    }

    fn begin(
        &self,
        start: StoredRevision,
        lock: Option<WriteLock>,
        lease: Option<Lease>,
        task: Arc<str>,
    ) -> Transaction {
        let Inner { state, tenant, project, mounted, .. } = &*self.0;
        Transaction {
            fs: Fs::new(state.spills(tenant), mounted.clone(), start.head.clone(), lock.is_some()),
            stores: state.stores(tenant, Arc::clone(project), task),
            start,
            lock,
            _lease: lease,
            replaced: None,
            has_saved_stores: false,
            updates: Updates::new(),
        }
    }

    /// Keeps the sandbox from expiring. It seldom writes, and a failure fails no call.
    async fn mark_used(&self) {
        let (id, now) = (self.0.id, now_ms());
        let retention = self.storage().settings.retention.or(*self.0.retention.lock());
        if now - self.0.used_at.load(Relaxed) > tidy::use_lag(retention.expire_after) {
            self.0.used_at.store(now, Relaxed);
            let sql = "UPDATE sandboxes SET used_at = ? WHERE id = ?";
            let update = move |conn: &Connection| Ok(conn.execute(sql, [now, id])?);
            let noted = match self.remote() {
                Some(remote) => {
                    Box::pin(remote.amend(&self.address(), |top| top.used_at = now)).await
                }
                None => self.storage().write(update).await.map(drop),
            };
            if let Err(error) = noted {
                tracing::warn!("can't note the use of the sandbox `{}`: {error}", self.name());
            }
        }
    }

    /// Whoever writes to a sandbox gives it the retention keys that their config sets.
    async fn store_retention(&self) -> Result<()> {
        let (id, config) = (self.0.id, self.storage().settings.retention);
        let known = *self.0.retention.lock();
        if config.or(known) == known || self.remote().is_some() {
            return Ok(());
        }
        let update = move |conn: &Connection| {
            let retention = config.or(tidy::stored_retention(conn, id)?);
            let sql = "UPDATE sandboxes SET retention = ? WHERE id = ?";
            conn.execute(sql, params![retention.to_json(), id])?;
            Ok::<Retention, Error>(retention)
        };
        let stored = Box::pin(self.storage().write(update)).await?;
        *self.0.retention.lock() = stored;
        Ok(())
    }
}

/// Tidies up after whoever had the lock before, if they were cut short in a landing.
async fn recovered(mut transaction: Transaction) -> Result<Transaction> {
    if transaction.fs.mounted.is_none()
        || !transaction.lock.as_ref().is_some_and(Manifest::is_left_in)
    {
        return Ok(transaction);
    }
    Box::pin(off_executor(async move {
        let _directory = transaction.lock_directory().await?;
        transaction.recover().await?;
        Ok(transaction)
    }))
    .await
}
