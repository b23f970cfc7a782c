//! The sessions that this server is running, and those who follow them.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::http::StatusCode;
use parking_lot::Mutex;
use tokio::{sync::broadcast, task::AbortHandle};
use toolcell::{Member, layers::HostExt};
use toolcell_agent::{Event, Run, Session, Status};
use tracing::Instrument;

use super::{
    App,
    caller::Caller,
    error::{Failure, Result},
    quota::Quota,
};

/// A tenant, and a session's id.
type Key = (Arc<str>, String);

struct Running {
    task: AbortHandle,
    session: Session,
    /// What has been asked since, which the run may be too late for.
    next: Option<Wish>,
}

pub(super) enum Wish {
    /// Answer what is unread, and go on with a run that has not ended.
    Pending,
    /// Also take up one that has ended early. The task goes on with this member's rights.
    Resume(Option<Arc<Member>>),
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

    pub(super) fn abort(&self) {
        self.running.lock().drain().for_each(|(_, run)| run.task.abort());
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
            let mut running = self.runs.running.lock();
            match running.get_mut(&key) {
                Some(Running { next: Some(Wish::Resume(_)), .. }) => {}
                Some(run) => run.next = Some(wish),
                None => {
                    let (app, own_key, own_session) =
                        (Arc::clone(&self), key.clone(), session.clone());
                    let run = async move {
                        let _place = place;
                        app.run(own_key, own_session, wish, &quota).await;
                    };
                    running.insert(
                        key,
                        Running {
                            task: tokio::spawn(run.in_current_span()).abort_handle(),
                            session,
                            next: None,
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

    async fn run(self: Arc<Self>, key: Key, session: Session, mut wish: Wish, quota: &Quota) {
        loop {
            let (app, own_key) = (Arc::clone(&self), key.clone());
            let tell = move |event| {
                if let Some(followers) = app.runs.followed.lock().get(&own_key) {
                    drop(followers.send(event));
                }
            };
            // In a cluster each stream of events watches by itself, and listening costs requests.
            let run = session.run().permits(Arc::clone(&quota.calls));
            let run = if self.host.cluster().is_some() { run } else { run.on_event(tell) };
            let run = self.timeout.into_iter().fold(run, Run::call_timeout);
            let run = match wish {
                Wish::Pending => run.only_pending(),
                Wish::Resume(member) => run.resumed_by(member),
            };
            match run.await {
                Ok(outcome) => {
                    tracing::info!(session = session.id(), reason = %outcome.reason, error = outcome.error, "a run has ended")
                }
                Err(error) => {
                    tracing::warn!(session = session.id(), "a session can't run: {error}")
                }
            }
            let mut running = self.runs.running.lock();
            match running.get_mut(&key).and_then(|run| run.next.take()) {
                Some(next) => wish = next,
                None => return drop(running.remove(&key)),
            }
        }
    }
}
