//! Where a run sends its events.

use std::{
    collections::HashSet,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

use super::{Event, EventKind};
use crate::{util::now, wire_log::WireLog};

/// Receives events. It is called inside the run, and must not block.
pub type Listener = Arc<dyn Fn(Event) + Send + Sync>;

type WeakListener = Weak<dyn Fn(Event) + Send + Sync>;

/// The listeners that follow a session in this process, whoever starts its runs.
#[derive(Default)]
pub(crate) struct Followers(Mutex<Vec<WeakListener>>);

impl Followers {
    /// The listener follows the session until its last clone is dropped.
    pub(crate) fn add(&self, listener: &Listener) {
        let mut followers = self.0.lock();
        followers.retain(|follower| follower.strong_count() > 0);
        followers.push(Arc::downgrade(listener));
    }

    fn current(&self) -> Vec<Listener> {
        self.0.lock().iter().filter_map(Weak::upgrade).collect()
    }
}

/// Takes the events of one session's run. The default one has no listeners.
#[derive(Clone, Default)]
pub(crate) struct EventSink {
    pub(crate) session: Arc<str>,
    pub(crate) agent: Arc<str>,
    /// The listener of whoever has asked for the run.
    pub(crate) listener: Option<Listener>,
    pub(crate) followers: Arc<Followers>,
    pub(crate) wire: WireLog,
    /// The notices that [`Self::notice_once`] has sent.
    pub(crate) noticed: Arc<Mutex<HashSet<String>>>,
}

impl EventSink {
    /// Sends an event to all listeners. `kind` is called only if there are any.
    pub(crate) fn emit(
        &self,
        id: Option<u64>,
        time: u64,
        kind: impl FnOnce() -> Option<EventKind>,
    ) {
        let followers = self.followers.current();
        if self.listener.is_none() && followers.is_empty() {
            return;
        }
        let Some(kind) = kind() else { return };
        let event =
            Event { id, time, session: self.session.clone(), agent: self.agent.clone(), kind };
        for follower in followers {
            follower(event.clone());
        }
        if let Some(listener) = &self.listener {
            listener(event);
        }
    }

    /// Sends an event that is not saved in the thread.
    pub(crate) fn emit_live(&self, kind: impl FnOnce() -> EventKind) {
        self.emit(None, now(), || Some(kind()));
    }

    /// Logs something that an operator may want to know, and sends it as a notice.
    pub(crate) fn notice(&self, text: String) {
        tracing::info!(session = &*self.session, "{text}");
        self.emit_live(|| EventKind::Notice { text });
    }

    /// Sends a notice that would otherwise come with every turn, unless this run has sent it.
    pub(crate) fn notice_once(&self, text: String) {
        let is_new = self.noticed.lock().insert(text.clone());
        if is_new {
            self.notice(text);
        }
    }
}
