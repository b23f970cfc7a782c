//! The sessions that this server is running, and those who follow them.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::http::StatusCode;
use parking_lot::Mutex;
use tokio::{sync::broadcast, task::AbortHandle};
use toolcell_agent::{Event, EventKind, Session};
use tracing::Instrument;

use super::{
    App,
    access::Caller,
    error::{Failure, Result},
    quota::Place,
};

/// A tenant, and a session's id.
type Key = (Arc<str>, String);

struct Running {
    task: AbortHandle,
    /// Whether something has been added to the thread that the run may be too late for.
    has_news: bool,
    is_waiting: Arc<AtomicBool>,
}

#[derive(Default)]
pub(super) struct Runs {
    running: Mutex<HashMap<Key, Running>>,
    followed: Mutex<HashMap<Key, broadcast::Sender<Event>>>,
}

impl Runs {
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
        while self.running.lock().values().any(|run| !run.is_waiting.load(Relaxed)) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    pub(super) fn abort(&self) {
        self.running.lock().drain().for_each(|(_, run)| run.task.abort());
    }
}

impl App {
    /// Adds something to a session's thread, and if `add` returns true sees that it runs. If there
    /// is no room for that, nothing is added; and a client that hangs up can't come between the two.
    pub(super) async fn add_and_run(
        self: Arc<Self>,
        caller: &Caller,
        session: Session,
        add: impl Future<Output = toolcell::Result<bool>> + Send + 'static,
    ) -> Result<()> {
        let key: Key = (Arc::clone(&caller.tenant), session.id().into());
        let place = match caller.quota.session() {
            Err(_) if self.runs.running.lock().contains_key(&key) => None,
            place => Some(place?),
        };
        let both = async move {
            if !add.await? {
                return Ok(());
            }
            let mut running = self.runs.running.lock();
            match running.get_mut(&key) {
                Some(run) => {
                    run.has_news = true;
                    run.is_waiting.store(false, Relaxed);
                }
                None => {
                    let is_waiting = Arc::<AtomicBool>::default();
                    let run =
                        Arc::clone(&self).run(key.clone(), session, Arc::clone(&is_waiting), place);
                    running.insert(
                        key,
                        Running {
                            task: tokio::spawn(run.in_current_span()).abort_handle(),
                            has_news: false,
                            is_waiting,
                        },
                    );
                }
            }
            Ok(())
        };
        tokio::spawn(both.in_current_span())
            .await
            .map_err(|error| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?
    }

    async fn run(
        self: Arc<Self>,
        key: Key,
        session: Session,
        is_waiting: Arc<AtomicBool>,
        _place: Option<Place>,
    ) {
        let mut is_wanted = true;
        loop {
            if is_wanted {
                let (app, own_key, is_waiting) =
                    (Arc::clone(&self), key.clone(), Arc::clone(&is_waiting));
                let run = self
                    .timeout
                    .into_iter()
                    .fold(session.run(), toolcell_agent::Run::call_timeout)
                    .on_event(move |event| {
                        is_waiting.store(matches!(event.kind, EventKind::Waiting { .. }), Relaxed);
                        app.runs
                            .followed
                            .lock()
                            .get(&own_key)
                            .map(|followers| followers.send(event));
                    });
                match run.await {
                    Ok(outcome) => {
                        tracing::info!(session = session.id(), reason = %outcome.reason, error = outcome.error, "a run has ended")
                    }
                    Err(error) => {
                        tracing::warn!(session = session.id(), "a session can't run: {error}")
                    }
                }
            }
            {
                let mut running = self.runs.running.lock();
                if !running.get_mut(&key).is_some_and(|run| std::mem::take(&mut run.has_news)) {
                    running.remove(&key);
                    return;
                }
            }
            // Only for a message: running again for its own sake would undo a cancellation.
            is_wanted = session.info().await.is_ok_and(|info| info.unread > 0);
        }
    }
}
