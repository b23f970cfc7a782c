//! One stored session, and what can be added to its thread from outside its run.

use std::sync::Arc;

use toolcell::{Error, ErrorKind, Host, Member, Result, Sandbox};

use super::{Executor, lock::RunLock, options::session_key};
use crate::{
    attachment::Reader,
    thread::{Cursor, Entry, Header, Log, SandboxChoice, Thread, TimedEntry},
    util::if_found,
};

#[derive(Clone)]
pub(crate) struct SessionHandle {
    /// The tenant's own handle, with no user or member.
    pub(crate) host: Host,
    pub(super) executor: Arc<dyn Executor>,
    pub(crate) log: Log,
    pub(crate) header: Arc<Header>,
    pub(crate) lock: Arc<RunLock>,
}

impl SessionHandle {
    pub(crate) fn id(&self) -> &str {
        &self.log.id
    }

    fn key(&self) -> String {
        session_key(&self.log.tenant, self.id(), &self.header.uid)
    }

    /// Loads the thread as it is now.
    pub(crate) async fn load(&self) -> Result<Cursor> {
        Cursor::load(&self.log, &self.header, self.log.length().await?).await
    }

    /// Fails if this is not the session that has `uid`, but a later one with the same id.
    pub(crate) fn check_uid(&self, uid: &str) -> Result<()> {
        if self.header.uid != uid {
            let why = format!("the session `{}` has been removed", self.id());
            return Err(Error::new(ErrorKind::NotFound, why));
        }
        Ok(())
    }

    /// Fails if the session has been removed, even if another has been given its id since.
    pub(crate) async fn check_exists(&self) -> Result<()> {
        self.check_uid(&self.log.header().await?.uid)
    }

    /// Opens the sandbox that the session was given, or its own sandbox while it has one. This has
    /// the tenant's rights, so it is for bookkeeping and never for a call.
    pub(crate) async fn sandbox(&self) -> Result<Option<Sandbox>> {
        self.sandbox_on(&self.host).await
    }

    /// As [`Self::sandbox`], with the rights of `host`.
    pub(crate) async fn sandbox_on(&self, host: &Host) -> Result<Option<Sandbox>> {
        let found = host.sandbox().name(self.header.sandbox_name()).get().await;
        match self.header.sandbox {
            SandboxChoice::Given { mode: Some(mode), .. } => found?.in_mode(mode).map(Some),
            SandboxChoice::Given { mode: None, .. } => found.map(Some),
            SandboxChoice::Own { .. } => if_found(found),
        }
    }

    /// Opens the sandbox that the session has made for itself, if there is one.
    pub(crate) async fn own_sandbox(&self) -> Result<Option<Sandbox>> {
        if self.header.sandbox.is_given() {
            return Ok(None);
        }
        self.sandbox().await
    }

    /// Identifies a member of this session as a reader of attachments.
    pub(crate) fn reader(&self, member: Option<&Member>) -> Reader {
        Reader {
            tenant: self.log.tenant.to_string(),
            member: member.map(|member| member.name().into()),
            conversation: self.header.conversation.clone(),
            session: self.header.uid.clone(),
        }
    }

    pub(crate) async fn is_running(&self) -> Result<bool> {
        Ok(self.lock.is_held() || self.is_running_unlocked().await?)
    }

    /// Whether a run is under way that does not depend on the session's lock on this machine.
    pub(crate) async fn is_running_unlocked(&self) -> Result<bool> {
        self.executor.is_running(&self.key()).await
    }

    /// Tells the session's run, if it has one, that the thread has grown to `length`.
    pub(crate) async fn wake(&self, length: u64) -> Result<()> {
        self.lock.appended.notify_one();
        self.executor.wake(&self.key(), length).await.map_err(|error| {
            let why = format!("{error}. The thread has it, and doing this again tells the run");
            Error::new(error.kind(), why)
        })
    }

    /// Adds an entry without loading the thread, and returns the new length.
    pub(crate) async fn append(&self, entry: Entry) -> Result<u64> {
        let entries = [entry];
        loop {
            let length = self.log.length().await?;
            if let Some(TimedEntry { entry: Entry::Expired, .. }) = self.log.last(length).await? {
                return Err(self.expired());
            }
            if self.log.append(length, &entries).await?.is_some() {
                return Ok(length + 1);
            }
        }
    }

    /// Adds the entry that `choose` makes of the current thread, if it makes one, and wakes the
    /// run. If someone else appends first, `choose` is asked again. Returns the thread if an entry
    /// was added.
    pub(crate) async fn append_if(
        &self,
        choose: &(dyn Fn(&Thread) -> Result<Option<Entry>> + Sync),
    ) -> Result<Option<Thread>> {
        let mut cursor = self.load().await?;
        while let Some(entry) = choose(&cursor.thread)? {
            if cursor.thread.is_expired {
                return Err(self.expired());
            }
            if cursor.append(&mut vec![entry]).await?.is_some() {
                self.wake(cursor.length).await?;
                return Ok(Some(cursor.thread));
            }
            cursor.catch_up().await?;
        }
        // An earlier attempt may have added the entry and then failed to wake the run.
        self.wake(cursor.length).await?;
        Ok(None)
    }

    /// Adds a cancellation. Returns the thread, unless there was nothing to cancel.
    pub(crate) async fn request_cancel(&self) -> Result<Option<Thread>> {
        self.append_if(&|thread| Ok(thread.machine.can_cancel().then_some(Entry::Cancelled(None))))
            .await
    }

    /// Records in the thread that a run can't start. It records nothing if there is nothing to run,
    /// if a run is under way anyway, or for an outage, after which the run is asked for again.
    pub(crate) async fn report_start_failure(&self, error: &Error) {
        if error.kind() != ErrorKind::Unavailable && self.awaits_run().await.unwrap_or(false) {
            self.abort(error).await;
        }
    }

    async fn awaits_run(&self) -> Result<bool> {
        let machine = self.load().await?.thread.machine;
        Ok((machine.has_work() || !machine.is_idle()) && !self.is_running_unlocked().await?)
    }

    /// Records that a run has failed with `error`. Whoever asked for the run gets the error itself,
    /// so a failure to save it is only logged.
    pub(crate) async fn abort(&self, error: &Error) {
        let error = match error.kind() {
            // The text may contain the host's paths, and tenants can read the events.
            ErrorKind::Storage => "the storage has failed; toolcell's log says why".into(),
            _ => error.to_string(),
        };
        if let Err(unsaved) = self.append(Entry::Aborted { error }).await {
            tracing::warn!(session = self.id(), "can't save why a run has failed: {unsaved}");
        }
    }

    /// Makes the error for adding to a session that is being removed.
    pub(crate) fn expired(&self) -> Error {
        let why = format!(
            "the session `{}` has expired (`expire_after` under [sessions]); start a new one",
            self.id()
        );
        Error::new(ErrorKind::NotFound, why)
    }
}
