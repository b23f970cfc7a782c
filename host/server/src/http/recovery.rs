//! Resuming the sessions that a server was running when it stopped.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::Mutex,
    task::JoinSet,
    time::{Instant, sleep},
};
use toolcell::{
    Error, ErrorKind, Result,
    layers::{HostExt, TenantExt},
};
use toolcell_agent::{
    Session,
    layers::{SessionExt, Starter},
};
use tracing::Instrument;

use super::{
    App,
    journal::Record,
    runs::{RETRY_AFTER, Wish},
};

/// How often to look for servers that have stopped. In a rolling restart, the old outlives the
/// start of the new.
const LOOK_EVERY: Duration = Duration::from_secs(2);

/// How often in a row a session is resumed without getting further. It may be what kills the server.
const MOST_ATTEMPTS: u32 = 3;

/// Last attempts begin one at a time, so that a session that kills the server takes no other's
/// last attempt with it. Each has this long to get further before the next begins.
const HEAD_START: Duration = Duration::from_secs(30);

pub(super) async fn keep_recovering(app: Arc<App>) {
    let last_attempt = Arc::new(Mutex::new(()));
    let mut tasks = JoinSet::new();
    loop {
        let adopted = app.runs.journal.adopt(|record| {
            let span = tracing::error_span!("resume", tenant = &*record.tenant);
            let recovery = Arc::clone(&app).recover(record, Arc::clone(&last_attempt));
            tasks.spawn(recovery.instrument(span));
        });
        if let Err(error) = adopted {
            tracing::warn!("can't look for sessions to resume: {error}");
        }
        sleep(LOOK_EVERY).await;
        while tasks.try_join_next().is_some() {}
    }
}

impl App {
    async fn recover(self: Arc<Self>, mut record: Record, last_attempt: Arc<Mutex<()>>) {
        let key = record.key();
        let session = loop {
            let Some(session) = self.session_or_discard(&record).await else { return };
            if !session.is_claimed() {
                break session;
            }
            // Someone is running it, or the stopped server has yet to let go of it.
            sleep(RETRY_AFTER).await;
        };
        if record.attempts >= MOST_ATTEMPTS {
            // First, since even reading the thread may be what kills the server.
            self.runs.discard(&key);
            return give_up(&session, &record).await;
        }
        let quota = self.quotas.of(&record.tenant, &self.settings);
        let place = quota.wait_for_session().await;
        record.attempts += 1;
        let is_last = record.attempts == MOST_ATTEMPTS;
        let _alone = if is_last { Some(last_attempt.lock().await) } else { None };
        // During those waits, the session may have been removed and its id given to another.
        let Some(session) = self.session_or_discard(&record).await else { return };
        self.launch(session, record, Some(place), quota);
        let start = Instant::now();
        while is_last && self.runs.is_unproven(&key) && start.elapsed() < HEAD_START {
            sleep(Duration::from_millis(50)).await;
        }
    }

    /// Waits out an outage. If the session or its tenant is gone, it discards the record.
    async fn session_or_discard(&self, record: &Record) -> Option<Session> {
        loop {
            match self.session_of(record).await {
                Ok(session) => return Some(session),
                Err(error) if error.kind() == ErrorKind::Unavailable => sleep(RETRY_AFTER).await,
                Err(error) => {
                    tracing::warn!(session = record.session, "a session is not resumed: {error}");
                    self.runs.discard(&record.key());
                    return None;
                }
            }
        }
    }

    async fn session_of(&self, record: &Record) -> Result<Session> {
        let host = self.host.tenant(&record.tenant)?;
        let (state, tenant) = host.state();
        state.fetch_account(tenant).await?;
        // It refuses a tenant that is being removed.
        host.tenancy()?;
        let session = self.sessions.tenant(&record.tenant)?.get(&record.session).await?;
        if session.uid() != record.uid {
            return Err(Error::new(ErrorKind::NotFound, "it has been removed"));
        }
        Ok(session)
    }
}

/// What is left to do of a record from before a restart. Nothing is if someone else has run the
/// session since: a person who then stopped it meant to, and a cluster goes on by itself.
pub(super) async fn wish_after_restart(session: &Session, record: &Record) -> Result<Option<Wish>> {
    let wish = match session.last_starter(record.at).await? {
        Some(Starter::Other) => return Ok(None),
        Some(Starter::Server) => Wish::Pending,
        None => record.wish.clone(),
    };
    tracing::info!(session = session.id(), "a session is resumed after a restart");
    Ok(Some(wish))
}

async fn give_up(session: &Session, record: &Record) {
    if session.last_starter(record.at).await.is_ok_and(|starter| starter == Some(Starter::Other)) {
        return;
    }
    let why = format!(
        "the server has died {MOST_ATTEMPTS} times in a row after resuming this session, and does not try again by itself; resume it, or cancel it"
    );
    tracing::error!(session = session.id(), "{why}");
    session.fail_to_start(&Error::new(ErrorKind::Interrupted, why)).await;
}
