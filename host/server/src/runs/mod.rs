//! The sessions that this server is running.
//!
//! A request only adds to a session's thread. The run that follows belongs to the server: it outlives
//! the request, and is recorded in a [journal] so that the next server can [resume](recovery) it.

mod journal;
pub(crate) mod recovery;

use std::{collections::HashMap, sync::Arc, time::Duration};

use backon::{ConstantBuilder, Retryable};
use parking_lot::Mutex;
use tokio::{task::AbortHandle, time::sleep};
use toolcell::ErrorKind;
use toolcell_agent::{EventKind, Outcome, Session, Sessions, Status};
use tracing::Instrument;

pub(crate) use self::journal::{Journal, RunMode};
use self::journal::{Record, RunKey};
use crate::{
    error::{HttpError, Result},
    quota::{Quota, QuotaPermit, Quotas},
};

/// How long to wait before trying again when the storage or the scheduler can't be reached.
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// How often a wait for runs looks at them again.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

struct Running {
    task: AbortHandle,
    session: Session,
    /// The record as the journal has it.
    record: Record,
    /// A run that has been asked for since. The current one may be too far along to see its input.
    next: Option<Record>,
}

pub(crate) struct Runs {
    /// The operator's sessions, from which those of every tenant are reached.
    sessions: Sessions,
    quotas: Arc<Quotas>,
    call_timeout: Option<Duration>,
    journal: Journal,
    /// The journal's records are changed only under this lock.
    running: Mutex<HashMap<RunKey, Running>>,
}

impl Runs {
    pub(crate) fn new(
        sessions: Sessions,
        quotas: Arc<Quotas>,
        journal: Journal,
        call_timeout: Option<Duration>,
    ) -> Self {
        Self { sessions, quotas, call_timeout, journal, running: Mutex::default() }
    }

    pub(crate) fn count(&self) -> usize {
        self.running.lock().len()
    }

    /// Awaits `add`, which adds to a session's thread as the caller, and then runs the session. If the
    /// tenant has no room for a run, nothing is added.
    ///
    /// Both happen in a task of their own, so that a client that hangs up can't come between them.
    pub(crate) async fn add_and_run(
        self: &Arc<Self>,
        tenant: &Arc<str>,
        session: &Session,
        mode: RunMode,
        add: impl Future<Output = toolcell::Result<()>> + Send + 'static,
    ) -> Result<()> {
        let key = RunKey { tenant: Arc::clone(tenant), session: session.id().into() };
        let quota = self.quotas.of(tenant);
        let permit = match quota.try_session() {
            Ok(permit) => Some(permit),
            Err(_) if self.running.lock().contains_key(&key) => None,
            Err(error) => return Err(error),
        };
        let session = self.open_session(&key, session.uid()).await?;
        let runs = Arc::clone(self);
        let task = async move {
            add.await?;
            let record = Record::new(key, &session, mode).await?;
            runs.launch(session, record, permit, quota);
            Ok(())
        };
        tokio::spawn(task.in_current_span()).await.map_err(HttpError::internal)?
    }

    /// Opens a session as its tenant. One run may answer several users, so it acts for none of them;
    /// the session itself says whose sandbox and whose rights each turn has.
    async fn open_session(&self, key: &RunKey, uid: &str) -> toolcell::Result<Session> {
        let session = self.sessions.tenant(&key.tenant)?.get(&key.session).await?;
        if session.uid() != uid {
            let message = format!("the session `{}` has been removed", key.session);
            return Err(toolcell::Error::new(ErrorKind::NotFound, message));
        }
        Ok(session)
    }

    /// Runs a session now, or after the run that it has here.
    fn launch(
        self: &Arc<Self>,
        session: Session,
        record: Record,
        permit: Option<QuotaPermit>,
        quota: Arc<Quota>,
    ) {
        let mut running = self.running.lock();
        match running.get_mut(&record.key()) {
            // A resume that is waiting covers whatever else is asked.
            Some(Running { next: Some(Record { mode: RunMode::Resume(_), .. }), .. }) => {}
            // The record is from before a restart, and a request has run the session first.
            Some(_) if record.attempts > 0 => {}
            Some(run) => run.next = Some(record),
            None => {
                self.journal.write(&record);
                let run = Arc::clone(self).run(session.clone(), record.clone(), permit, quota);
                let task = tokio::spawn(run.in_current_span()).abort_handle();
                running.insert(record.key(), Running { task, session, record, next: None });
            }
        }
    }

    async fn run(
        self: Arc<Self>,
        session: Session,
        first: Record,
        _permit: Option<QuotaPermit>,
        quota: Arc<Quota>,
    ) {
        let id = session.id();
        let mut next = Some(first);
        while let Some(record) = next {
            let result = (|| self.run_once(&session, &record, &quota))
                .retry(ConstantBuilder::new().with_delay(RETRY_DELAY).without_max_times())
                .when(|error| error.kind() == ErrorKind::Unavailable)
                .notify(|error, _| tracing::warn!(session = id, "a session can't run yet: {error}"))
                .await;
            match result {
                Ok(Some(Outcome { reason, error, .. })) => {
                    tracing::info!(session = id, %reason, error, "a run has ended");
                }
                Ok(None) => {}
                Err(error) => tracing::warn!(session = id, "a session can't run: {error}"),
            }
            next = self.finish(&record.key());
        }
    }

    /// Returns `None` if the record is from before a restart, and someone else has run the session since.
    async fn run_once(
        self: &Arc<Self>,
        session: &Session,
        record: &Record,
        quota: &Quota,
    ) -> toolcell::Result<Option<Outcome>> {
        let is_recovered = record.attempts > 0;
        let mode = if is_recovered {
            recovery::mode_after_restart(session, record).await?
        } else {
            Some(record.mode.clone())
        };
        let mut run = match mode {
            Some(RunMode::Pending) => session.run().only_pending(),
            Some(RunMode::Resume(member)) => session.run().resumed_by(member),
            None => return Ok(None),
        };
        if is_recovered {
            let runs = Arc::clone(self);
            let key = record.key();
            // For a session that waits for input, starting is as far as it can get.
            let is_waiting = session.info().await?.status == Status::Waiting;
            run = run.on_event(move |event| {
                if is_waiting
                    || matches!(event.kind, EventKind::Answer { .. } | EventKind::Result { .. })
                {
                    runs.record_progress(&key);
                }
            });
        }
        if let Some(timeout) = self.call_timeout {
            run = run.call_timeout(timeout);
        }
        run.supervised().call_permits(Arc::clone(&quota.calls)).await.map(Some)
    }

    /// Ends a run, and returns the record of the next if one has been asked for.
    fn finish(&self, key: &RunKey) -> Option<Record> {
        let mut running = self.running.lock();
        let run = running.get_mut(key)?;
        let Some(next) = run.next.take() else {
            running.remove(key);
            self.journal.remove(key);
            return None;
        };
        self.journal.write(&next);
        run.record = next.clone();
        Some(next)
    }

    /// Records that a session has got further without crashing the server.
    fn record_progress(&self, key: &RunKey) {
        if let Some(run) = self.running.lock().get_mut(key) {
            self.journal.clear_attempts(&mut run.record);
        }
    }

    /// Whether a session has been resumed after a restart, and has not got any further yet.
    fn awaits_progress(&self, key: &RunKey) -> bool {
        self.running.lock().get(key).is_some_and(|run| run.record.attempts > 0)
    }

    /// Removes a record that another server has left, unless a request has run its session since.
    fn discard(&self, key: &RunKey) {
        let running = self.running.lock();
        if !running.contains_key(key) {
            self.journal.remove(key);
        }
    }

    /// Ends once every run that is left only waits for input, as it can after a restart too.
    pub(crate) async fn drain(&self) {
        while self.any_is_working().await {
            sleep(POLL_INTERVAL).await;
        }
    }

    async fn any_is_working(&self) -> bool {
        let sessions: Vec<_> =
            self.running.lock().values().map(|run| run.session.clone()).collect();
        for session in sessions {
            if session.info().await.is_ok_and(|info| info.status != Status::Waiting) {
                return true;
            }
        }
        false
    }

    /// Stops all runs. Their records stay for the next server, and say that none has crashed this one.
    pub(crate) fn abort(&self) {
        for (_, mut run) in self.running.lock().drain() {
            run.task.abort();
            self.journal.clear_attempts(&mut run.record);
        }
    }
}
