//! Resumes the sessions that a server was running when it stopped.

use std::{sync::Arc, time::Duration};

use backon::{ConstantBuilder, Retryable};
use tokio::{
    sync::Mutex,
    task::JoinSet,
    time::{Instant, sleep},
};
use toolcell::{Error, ErrorKind, Result};
use toolcell_agent::{Session, Starter};
use tracing::Instrument;

use super::{
    POLL_INTERVAL, RETRY_DELAY, Runs,
    journal::{Record, RunMode},
};

/// How often to look for servers that have stopped. Looking once would not do, since in a rolling
/// restart the old server outlives the start of the new.
const SCAN_INTERVAL: Duration = Duration::from_secs(2);

/// How often in a row a session is resumed without getting further. It may be what kills the server.
const MAX_ATTEMPTS: u32 = 3;

/// Last attempts begin one at a time, so that a session that kills the server does not use up another
/// session's last attempt. Each has this long to get further before the next begins.
const LAST_ATTEMPT_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) async fn keep_recovering(runs: Arc<Runs>) {
    let last_attempt = Arc::new(Mutex::new(()));
    let mut tasks = JoinSet::new();
    loop {
        let adopted = runs.journal.adopt(|record| {
            let span = tracing::error_span!("resume", tenant = &*record.tenant);
            let recovery = recover(Arc::clone(&runs), record, Arc::clone(&last_attempt));
            tasks.spawn(recovery.instrument(span));
        });
        if let Err(error) = adopted {
            tracing::warn!("can't look for sessions to resume: {error}");
        }
        sleep(SCAN_INTERVAL).await;
        while tasks.try_join_next().is_some() {}
    }
}

async fn recover(runs: Arc<Runs>, mut record: Record, last_attempt: Arc<Mutex<()>>) {
    let key = record.key();
    let session = loop {
        let Some(session) = session_or_discard(&runs, &record).await else { return };
        if !session.is_locked() {
            break session;
        }
        // Someone is running it, or the stopped server has yet to release it.
        sleep(RETRY_DELAY).await;
    };
    if record.attempts >= MAX_ATTEMPTS {
        // The record goes first, since even reading the thread may be what kills the server.
        runs.discard(&key);
        return give_up(&session, &record).await;
    }
    let quota = runs.quotas.of(&record.tenant);
    let permit = quota.wait_for_session().await;
    record.attempts += 1;
    let is_last = record.attempts == MAX_ATTEMPTS;
    let _one_at_a_time = if is_last { Some(last_attempt.lock().await) } else { None };
    // During those waits, the session may have been removed and its id given to another.
    let Some(session) = session_or_discard(&runs, &record).await else { return };
    runs.launch(session, record, Some(permit), quota);
    let start = Instant::now();
    while is_last && runs.awaits_progress(&key) && start.elapsed() < LAST_ATTEMPT_TIMEOUT {
        sleep(POLL_INTERVAL).await;
    }
}

/// Opens a record's session, and waits out an outage. If the session or its tenant is gone, it
/// discards the record.
async fn session_or_discard(runs: &Runs, record: &Record) -> Option<Session> {
    let opened = (|| open_session(runs, record))
        .retry(ConstantBuilder::new().with_delay(RETRY_DELAY).without_max_times())
        .when(|error| error.kind() == ErrorKind::Unavailable)
        .await;
    match opened {
        Ok(session) => Some(session),
        Err(error) => {
            tracing::warn!(session = record.session, "a session is not resumed: {error}");
            runs.discard(&record.key());
            None
        }
    }
}

async fn open_session(runs: &Runs, record: &Record) -> Result<Session> {
    // This refuses a tenant that is being removed.
    runs.sessions.host().tenant(&record.tenant)?.admit().await?;
    runs.open_session(&record.key(), &record.uid).await
}

/// Returns what is left to do of a record from before a restart. Nothing is left if someone else has
/// run the session since: a person who then stopped it meant to, and a cluster goes on by itself.
pub(super) async fn mode_after_restart(
    session: &Session,
    record: &Record,
) -> Result<Option<RunMode>> {
    let mode = match session.last_starter(record.thread_length).await? {
        Some(Starter::Supervisor) => RunMode::Pending,
        Some(_) => return Ok(None),
        None => record.mode.clone(),
    };
    tracing::info!(session = session.id(), "a session is resumed after a restart");
    Ok(Some(mode))
}

async fn give_up(session: &Session, record: &Record) {
    if let Ok(Some(Starter::Other)) = session.last_starter(record.thread_length).await {
        return;
    }
    let message = format!(
        "the server has died {MAX_ATTEMPTS} times in a row after resuming this session, and does not try again by itself; resume it, or cancel it"
    );
    tracing::error!(session = session.id(), "{message}");
    session.report_start_failure(&Error::new(ErrorKind::Interrupted, message)).await;
}
