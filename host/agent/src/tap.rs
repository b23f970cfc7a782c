//! How a run tells of its events.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Event, EventKind, File, Session, Usage, util::now, wire::Track};

pub(crate) type Listener = Arc<dyn Fn(Event) + Send + Sync>;

/// Where one session's run reports to.
pub(crate) struct Tap {
    pub(crate) session: Arc<str>,
    pub(crate) agent: Arc<str>,
    pub(crate) listener: Option<Listener>,
    pub(crate) track: Track,
    /// The files that the provider has refused, which are not sent again in this run.
    pub(crate) refused_files: Mutex<Vec<File>>,
    /// The tokens of responses that were of no use, until they are saved in the thread.
    pub(crate) discarded: Mutex<Usage>,
}

impl Tap {
    /// One that reports to the same listener.
    pub(crate) fn of(&self, session: &Session) -> Self {
        let (session, agent) = (session.log.id.clone(), session.header.agent.clone());
        Self {
            session,
            agent,
            listener: self.listener.clone(),
            track: self.track.clone(),
            refused_files: Mutex::default(),
            discarded: Mutex::default(),
        }
    }

    pub(crate) fn tell(
        &self,
        id: Option<u64>,
        time: u64,
        kind: impl FnOnce() -> Option<EventKind>,
    ) {
        if let Some(listener) = &self.listener
            && let Some(kind) = kind()
        {
            listener(Event {
                id,
                time,
                session: self.session.clone(),
                agent: self.agent.clone(),
                kind,
            });
        }
    }

    pub(crate) fn live(&self, kind: impl FnOnce() -> EventKind) {
        self.tell(None, now(), || Some(kind()));
    }

    pub(crate) fn discard(&self, usage: Usage) {
        *self.discarded.lock() += usage;
    }

    pub(crate) fn notice(&self, text: String) {
        tracing::info!(session = &*self.session, "{text}");
        self.live(|| EventKind::Notice { text });
    }
}
