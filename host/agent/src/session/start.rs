//! What a thread says of its runs: who started the last, and why one could not start or go on.

use toolcell::{Error, ErrorKind, Result};

use crate::{Session, thread::Entry};

/// How many entries are read at once.
const PAGE: u64 = 32;

/// Who has started a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Starter {
    /// An HTTP server, in its own process.
    Server,
    /// The command line, a channel, an embedder, or a cluster's worker.
    Other,
}

impl Session {
    /// Who has started the last run since the thread had `length` entries, if anyone has.
    pub(crate) async fn starter_since(&self, length: u64) -> Result<Option<Starter>> {
        let mut end = self.log.length().await?;
        while end > length {
            let start = end.saturating_sub(PAGE).max(length);
            for timed in self.log.read(start..end).await?.into_iter().rev() {
                if let Entry::Started { is_served, .. } = timed.entry {
                    return Ok(Some(if is_served { Starter::Server } else { Starter::Other }));
                }
            }
            end = start;
        }
        Ok(None)
    }

    /// Says in the thread that a run can't start, unless there is nothing to run or a cluster is
    /// running it anyway. An outage is no such failure, since the run is asked for again.
    pub(crate) async fn report_start_failure(&self, error: &Error) {
        let is_news = async {
            let machine = self.log.load(&self.header).await?.0.machine;
            if self.sessions.shared.scheduler.is_some() && self.is_running().await? {
                return Ok(false);
            }
            Ok::<_, Error>(machine.has_work() || !machine.is_idle())
        };
        if error.kind() != ErrorKind::Unavailable && is_news.await.unwrap_or(false) {
            self.add_abort(error).await;
        }
    }

    /// Whoever asked for the run gets `error` itself, so a failure to save it is only logged.
    pub(crate) async fn add_abort(&self, error: &Error) {
        let error = match error.kind() {
            // Its text may have the host's paths in it, and a tenant reads the events.
            ErrorKind::Storage => "the storage has failed; toolcell's log says why".into(),
            _ => error.to_string(),
        };
        if let Err(unsaved) = self.append(Entry::Aborted { error }).await {
            tracing::warn!(session = self.id(), "can't save why a run has failed: {unsaved}");
        }
    }
}
