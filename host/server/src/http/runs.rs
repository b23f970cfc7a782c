//! The sessions that this server is running, and those who follow them.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::http::StatusCode;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::{sync::broadcast, task::AbortHandle};
use toolcell::{ErrorKind, Host, Member, layers::HostExt};
use toolcell_agent::{Event, EventKind, Outcome, Session, Status};
use tracing::Instrument;

use super::{
    App,
    caller::Caller,
    error::{Failure, Result},
    journal::{Journal, Record},
    quota::{Place, Quota},
    recovery::wish_after_restart,
};

/// How long to wait before asking a cluster again that can't be reached.
pub(super) const RETRY_AFTER: Duration = Duration::from_secs(1);

/// A tenant, and a session's id.
pub(super) type Key = (Arc<str>, String);

struct Running {
    task: AbortHandle,
    session: Session,
    /// As the journal has it.
    record: Record,
    /// What has been asked since, which the run may be too late for.
    next: Option<Record>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Wish {
    /// Answer what is unread, and go on with a run that has not ended.
    Pending,
    /// Also take up one that has ended early. The task goes on with this member's rights.
    Resume(Option<Arc<Member>>),
}

pub(super) struct Runs {
    /// The journal's records are changed only under this lock.
    running: Mutex<HashMap<Key, Running>>,
    followed: Mutex<HashMap<Key, broadcast::Sender<Event>>>,
    pub(super) journal: Journal,
}

impl Runs {
    pub(super) fn new(host: &Host) -> toolcell::Result<Self> {
        let journal = Journal::open(host)?;
        Ok(Self { running: Mutex::default(), followed: Mutex::default(), journal })
    }

    pub(super) fn count(&self) -> usize {
        self.running.lock().len()
    }

    pub(super) fn follow(&self, caller: &Caller, session: &Session) -> broadcast::Receiver<Event> {
        let mut followed = self.followed.lock();
        followed.retain(|_, sender| sender.receiver_count() > 0);
        followed
            .entry((Arc::clone(&caller.tenant), session.id().into()))
            .or_insert_with(|| broadcast::Sender::new(256))
            .subscribe()
    }

    /// Ends when all that are left only wait for input, which they can go on with after a restart.
    pub(super) async fn settled(&self) {
        'again: loop {
            let sessions =
                Vec::from_iter(self.running.lock().values().map(|run| run.session.clone()));
            for session in sessions {
                if session.info().await.is_ok_and(|info| info.status != Status::Waiting) {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                    continue 'again;
                }
            }
            return;
        }
    }

    /// Stops all runs. Their records stay for the next server, and say that none has crashed this one.
    pub(super) fn abort(&self) {
        for (_, mut run) in self.running.lock().drain() {
            run.task.abort();
            self.journal.clear_attempts(&mut run.record);
        }
    }

    /// Whether a session has been resumed after a restart, and has not got anywhere yet.
    pub(super) fn is_unproven(&self, key: &Key) -> bool {
        self.running.lock().get(key).is_some_and(|run| run.record.attempts > 0)
    }

    /// Notes that a session has got further without crashing the server.
    fn note_progress(&self, key: &Key) {
        if let Some(run) = self.running.lock().get_mut(key) {
            self.journal.clear_attempts(&mut run.record);
        }
    }

    /// Removes a record that another server has left, unless a request has run its session since.
    pub(super) fn discard(&self, key: &Key) {
        let running = self.running.lock();
        if !running.contains_key(key) {
            self.journal.remove(key);
        }
    }

    /// After a run, returns the next that has been asked for.
    fn finish(&self, key: &Key) -> Option<Record> {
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

    fn tell(&self, key: &Key, event: Event) {
        if let Some(followers) = self.followed.lock().get(key) {
            // It fails only if all of them have left.
            let _ = followers.send(event);
        }
    }
}

impl App {
    /// Adds something to a session's thread, and sees that the session runs. If there is no room
    /// for that, nothing is added; and a client that hangs up can't come between the two.
    pub(super) async fn add_and_run(
        self: Arc<Self>,
        caller: &Caller,
        session: Session,
        wish: Wish,
        add: impl Future<Output = toolcell::Result<()>> + Send + 'static,
    ) -> Result<()> {
        let (key, quota): (Key, _) =
            ((Arc::clone(&caller.tenant), session.id().into()), Arc::clone(&caller.quota));
        let place = match quota.session() {
            Err(_) if self.runs.running.lock().contains_key(&key) => None,
            place => Some(place?),
        };
        let both = async move {
            add.await?;
            let record = Record::new(key, &session, wish).await?;
            self.launch(session, record, place, quota);
            Ok(())
        };
        tokio::spawn(both.in_current_span())
            .await
            .map_err(|error| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?
    }

    /// Runs a session: now, or after the run that it has here.
    pub(super) fn launch(
        self: &Arc<Self>,
        session: Session,
        record: Record,
        place: Option<Place>,
        quota: Arc<Quota>,
    ) {
        let mut running = self.runs.running.lock();
        match running.get_mut(&record.key()) {
            Some(Running { next: Some(Record { wish: Wish::Resume(_), .. }), .. }) => {}
            // A request has resumed it first.
            Some(_) if record.attempts > 0 => {}
            Some(run) => run.next = Some(record),
            None => {
                self.runs.journal.write(&record);
                let run = Arc::clone(self).run(session.clone(), record.clone(), place, quota);
                let task = tokio::spawn(run.in_current_span()).abort_handle();
                running.insert(record.key(), Running { task, session, record, next: None });
            }
        }
    }

    async fn run(
        self: Arc<Self>,
        session: Session,
        mut record: Record,
        _place: Option<Place>,
        quota: Arc<Quota>,
    ) {
        loop {
            match self.run_once(&session, &record, &quota).await {
                Ok(Some(outcome)) => {
                    tracing::info!(session = session.id(), reason = %outcome.reason, error = outcome.error, "a run has ended")
                }
                Ok(None) => {}
                Err(error)
                    if error.kind() == ErrorKind::Unavailable && self.host.cluster().is_some() =>
                {
                    tracing::warn!(session = session.id(), "a session can't run yet: {error}");
                    tokio::time::sleep(RETRY_AFTER).await;
                    continue;
                }
                Err(error) => {
                    tracing::warn!(session = session.id(), "a session can't run: {error}")
                }
            }
            match self.runs.finish(&record.key()) {
                Some(next) => record = next,
                None => return,
            }
        }
    }

    /// There is no outcome if the record is from before a restart, and another has the session now.
    async fn run_once(
        self: &Arc<Self>,
        session: &Session,
        record: &Record,
        quota: &Quota,
    ) -> toolcell::Result<Option<Outcome>> {
        let wish = match record.attempts {
            0 => Some(record.wish.clone()),
            _ => wish_after_restart(session, record).await?,
        };
        let mut run = match wish {
            Some(Wish::Pending) => session.run().only_pending(),
            Some(Wish::Resume(member)) => session.run().resumed_by(member),
            None => return Ok(None),
        };
        // In a cluster each stream of events watches by itself, and listening costs requests.
        if self.host.cluster().is_none() {
            let app = Arc::clone(self);
            let key = record.key();
            // For a session that waits for input, starting is as far as it can get.
            let waits = record.attempts > 0 && session.info().await?.status == Status::Waiting;
            run = run.on_event(move |event| {
                if waits
                    || matches!(event.kind, EventKind::Answer { .. } | EventKind::Result { .. })
                {
                    app.runs.note_progress(&key);
                }
                app.runs.tell(&key, event);
            });
        }
        if let Some(timeout) = self.timeout {
            run = run.call_timeout(timeout);
        }
        run.served().permits(Arc::clone(&quota.calls)).await.map(Some)
    }
}
