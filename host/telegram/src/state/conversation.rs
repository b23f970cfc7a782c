//! The state of one chat or topic: which session it has, which turn is under way, and which messages
//! the agent has not seen yet.

use std::{
    collections::{HashMap, VecDeque},
    fmt,
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use toolcell::{Host, Result};

use super::records::{Records, millis, now};
use crate::config::Settings;

/// How long an observed message is kept for the next turn.
const OBSERVED_DAYS: u32 = 7;

/// The most JSON that a queue's observed messages take. It is far below the limit on a store's value.
const MAX_OBSERVED_BYTES: usize = 128 << 10;

/// Names the queue of one chat, or of one topic in it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ChatQueue {
    /// The id that the chat had first. A group gets another when it becomes a supergroup.
    #[serde(rename = "home")]
    pub(crate) chat: i64,
    pub(crate) topic: Option<i64>,
}

impl ChatQueue {
    /// Only private chats have ids above zero, and such an id is that of the user's account.
    pub(crate) fn is_private(self) -> bool {
        self.chat > 0
    }
}

/// The text is a valid name for a session or a sandbox.
impl fmt::Display for ChatQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.chat < 0 { "g" } else { "u" };
        write!(f, "telegram-{kind}{}", self.chat.unsigned_abs())?;
        if let Some(topic) = self.topic {
            write!(f, "-t{topic}")?;
        }
        Ok(())
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct CurrentSession {
    /// Goes up with each new session, and ends the session's id.
    number: u64,
    /// The name of the session's sandbox. It is emptied to ask for a new session.
    sandbox: String,
    active_at: u64,
    compacted_at: u64,
}

pub(crate) struct NextSession {
    pub(crate) id: String,
    pub(crate) needs_compaction: bool,
}

/// Oldest first: each message's key, and the message as a model is shown it.
type Observed = VecDeque<(String, Value)>;

#[derive(Clone, Copy)]
pub(crate) struct RunningTurn {
    pub(crate) queue: ChatQueue,
    pub(crate) answers_request: bool,
    pub(crate) draft_id: i64,
}

pub(crate) struct Conversations {
    current: Records<CurrentSession>,
    observed: Records<Observed>,
    /// The turns that are under way, by the id of their session.
    running: Mutex<HashMap<String, RunningTurn>>,
    /// The queues that are fetching files for a turn, each with the token that stops the fetching.
    preparing: Mutex<HashMap<ChatQueue, CancellationToken>>,
}

impl Conversations {
    pub(crate) async fn open(host: &Host) -> Result<Self> {
        Ok(Self {
            current: Records::open(host, "sessions").await?,
            observed: Records::open(host, "observed").await?,
            running: Mutex::default(),
            preparing: Mutex::default(),
        })
    }

    pub(crate) async fn prune(&self) -> Result<()> {
        self.observed.prune(OBSERVED_DAYS).await
    }

    /// Keeps a message as context for the next turn, with up to `limit` others. A new version of a
    /// message replaces the old one, if that is still there.
    pub(crate) async fn observe(
        &self,
        queue: ChatQueue,
        key: &str,
        message: Value,
        limit: usize,
    ) -> Result<()> {
        let add = |observed: &mut Option<Observed>| {
            let observed = observed.get_or_insert_default();
            match observed.iter_mut().find(|(known, _)| known == key) {
                Some((_, old)) => *old = message.clone(),
                None => observed.push_back((key.into(), message.clone())),
            }
            observed.drain(..observed.len().saturating_sub(limit));
            while json!(observed).to_string().len() > MAX_OBSERVED_BYTES {
                observed.pop_front();
            }
        };
        self.observed.update(queue, add).await
    }

    pub(crate) async fn observed(&self, queue: ChatQueue) -> Result<Vec<Value>> {
        let observed = self.observed.get(queue).await?.unwrap_or_default();
        Ok(observed.into_iter().map(|(_, message)| message).collect())
    }

    pub(crate) async fn forget_observed(&self, queue: ChatQueue) -> Result<()> {
        self.observed.delete(queue).await?;
        Ok(())
    }

    /// Decides which session the queue's next turn goes to, and records that the queue is active.
    pub(crate) async fn next_session(
        &self,
        queue: ChatQueue,
        sandbox: &str,
        settings: &Settings,
    ) -> Result<NextSession> {
        let is_busy = self.running_session(queue).is_some();
        let advance = |current: &mut Option<CurrentSession>| {
            let current = current.get_or_insert_default();
            let now = now();
            let is_idle =
                !is_busy && now.saturating_sub(current.active_at) >= millis(settings.idle_reset.0);
            if is_idle || current.sandbox != sandbox {
                current.number += 1;
                current.sandbox = sandbox.into();
                current.compacted_at = now;
            }
            let needs_compaction = !is_busy
                && now.saturating_sub(current.compacted_at) >= millis(settings.compact_every.0);
            if needs_compaction {
                current.compacted_at = now;
            }
            current.active_at = now;
            NextSession { id: format!("{queue}-{}", current.number), needs_compaction }
        };
        self.current.update(queue, advance).await
    }

    /// Has the queue's next turn start a new session.
    pub(crate) async fn reset(&self, queue: ChatQueue) -> Result<()> {
        self.current.update_existing(queue, |current| current.sandbox.clear()).await?;
        Ok(())
    }

    /// Records that the queue is active now.
    pub(crate) async fn touch(&self, queue: ChatQueue) -> Result<()> {
        self.current.update_existing(queue, |current| current.active_at = now()).await?;
        Ok(())
    }

    /// Runs the `work` that prepares a turn. Returns `None` if someone says `/stop` first.
    pub(crate) async fn prepare<T>(
        &self,
        queue: ChatQueue,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let stop = CancellationToken::new();
        self.preparing.lock().insert(queue, stop.clone());
        let output = stop.run_until_cancelled(work).await;
        self.preparing.lock().remove(&queue);
        if stop.is_cancelled() { None } else { output }
    }

    /// Stops the work that prepares the queue's turn, and returns whether there was any.
    pub(crate) fn stop_preparing(&self, queue: ChatQueue) -> bool {
        let preparing = self.preparing.lock();
        let Some(stop) = preparing.get(&queue) else { return false };
        stop.cancel();
        true
    }

    pub(crate) fn begin_turn(&self, session: &str, turn: RunningTurn) {
        self.running.lock().insert(session.into(), turn);
    }

    pub(crate) fn end_turn(&self, session: &str) {
        self.running.lock().remove(session);
    }

    pub(crate) fn running_turn(&self, session: &str) -> Option<RunningTurn> {
        self.running.lock().get(session).copied()
    }

    /// The id of the session whose turn is under way in the queue.
    pub(crate) fn running_session(&self, queue: ChatQueue) -> Option<String> {
        self.running.lock().iter().find(|(_, turn)| turn.queue == queue).map(|(id, _)| id.clone())
    }

    /// Whether the draft is that of the turn that is under way in the queue.
    pub(crate) fn is_drafting(&self, queue: ChatQueue, draft_id: i64) -> bool {
        self.running.lock().values().any(|turn| turn.queue == queue && turn.draft_id == draft_id)
    }
}
