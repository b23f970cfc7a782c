//! One chat or topic: its session, and what has been said there that the agent has not seen.

use std::{
    collections::{HashMap, VecDeque},
    fmt,
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use toolcell::{ErrorKind, Host, Result, Sandbox};
use toolcell_agent::Session;

use crate::{
    channel::Bot,
    prompt::AGENT,
    records::{Records, millis, now},
};

/// How long what has been observed waits for a turn.
const OBSERVED_DAYS: u32 = 7;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Lane {
    /// The [first id](crate::registry::Chat::home) of its chat.
    pub(crate) home: i64,
    pub(crate) topic: Option<i64>,
}

/// Fit to name a session or a sandbox.
impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "telegram-{}{}",
            if self.home < 0 { "g" } else { "u" },
            self.home.unsigned_abs()
        )?;
        self.topic.iter().try_for_each(|topic| write!(f, "-t{topic}"))
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Current {
    /// Counts the resets.
    number: u64,
    sandbox: String,
    active_at: u64,
    compacted_at: u64,
}

/// A message's key, and the message as a model is shown it.
type Ring = VecDeque<(String, Value)>;

/// A turn that is under way.
#[derive(Clone, Copy)]
pub(crate) struct Running {
    pub(crate) lane: Lane,
    pub(crate) answers_request: bool,
    pub(crate) draft_id: i64,
}

pub(crate) struct Conversations {
    current: Records<Current>,
    observed: Records<Ring>,
    /// By session.
    pub(crate) running: Mutex<HashMap<String, Running>>,
    /// The lanes that are fetching files for a turn.
    preparing: Mutex<HashMap<Lane, CancellationToken>>,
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

    /// A new version of a message takes the place of the old one, if that is still there.
    pub(crate) async fn observe(
        &self,
        lane: Lane,
        key: &str,
        said: Value,
        most: usize,
    ) -> Result<()> {
        let add = |ring: &mut Option<Ring>| {
            let ring = ring.get_or_insert_default();
            match ring.iter_mut().find(|(known, _)| known == key) {
                Some((_, old)) => *old = said.clone(),
                None => ring.push_back((key.into(), said.clone())),
            }
            ring.drain(..ring.len().saturating_sub(most));
            // Far below what a store's value may have.
            while json!(ring).to_string().len() > 128 << 10 {
                ring.pop_front();
            }
        };
        self.observed.update(lane, add).await
    }

    pub(crate) async fn observed(&self, lane: Lane) -> Result<Vec<Value>> {
        Ok(self.observed.get(lane).await?.into_iter().flatten().map(|(_, said)| said).collect())
    }

    pub(crate) async fn forget_observed(&self, lane: Lane) -> Result<()> {
        self.observed.delete(lane).await.map(drop)
    }

    /// Has the next turn start a new session.
    pub(crate) async fn reset(&self, lane: Lane) -> Result<()> {
        self.current
            .update(lane, |current| current.iter_mut().for_each(|current| current.sandbox.clear()))
            .await
    }

    pub(crate) async fn touch(&self, lane: Lane) -> Result<()> {
        self.current
            .update(lane, |current| {
                current.iter_mut().for_each(|current| current.active_at = now())
            })
            .await
    }

    /// None if someone says `/stop` first.
    pub(crate) async fn until_stopped<T>(
        &self,
        lane: Lane,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let stop = CancellationToken::new();
        self.preparing.lock().insert(lane, stop.clone());
        let done = stop.run_until_cancelled(work).await;
        self.preparing.lock().remove(&lane);
        done.filter(|_| !stop.is_cancelled())
    }

    /// The id of the session that is running there.
    fn running_in(&self, lane: Lane) -> Option<String> {
        self.running.lock().iter().find(|(_, turn)| turn.lane == lane).map(|(id, _)| id.clone())
    }

    /// Whether this draft is that of the turn that is running there.
    pub(crate) fn is_drafting(&self, lane: Lane, draft_id: i64) -> bool {
        self.running.lock().values().any(|turn| turn.lane == lane && turn.draft_id == draft_id)
    }
}

impl Bot {
    /// A chat's topics share its files and stores, and no other chat does.
    async fn sandbox_of(&self, lane: Lane) -> Result<Sandbox> {
        let name = Lane { topic: None, ..lane }.to_string();
        match self.sandbox.get() {
            Some(shared) => Ok(shared.clone()),
            None => self.host.sandbox().name(&name).project(name).open().await,
        }
    }

    /// The session for the lane's next turn: a new one after an idle time, and with a compaction
    /// asked for if that is due.
    pub(crate) async fn session_of(&self, lane: Lane) -> Result<Session> {
        let (sandbox, is_busy) =
            (self.sandbox_of(lane).await?, self.conversations.running_in(lane).is_some());
        let advance = |current: &mut Option<Current>| {
            let (current, now) = (current.get_or_insert_default(), now());
            let is_idle = !is_busy
                && now.saturating_sub(current.active_at) >= millis(self.settings.idle_reset.0);
            if is_idle || current.sandbox != sandbox.name() {
                (current.number, current.sandbox, current.compacted_at) =
                    (current.number + 1, sandbox.name().into(), now);
            }
            let is_due = !is_busy
                && now.saturating_sub(current.compacted_at)
                    >= millis(self.settings.compact_every.0);
            current.active_at = now;
            current.compacted_at = if is_due { now } else { current.compacted_at };
            (format!("{lane}-{}", current.number), is_due)
        };
        let (id, is_due) = self.conversations.current.update(lane, advance).await?;
        let new =
            self.sessions.session(AGENT).id(&id).sandbox(&sandbox).conversation(lane.to_string());
        let session = match self.sessions.get(&id).await {
            Err(error) if error.kind() == ErrorKind::NotFound => match new.create().await {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    self.sessions.get(&id).await
                }
                made => made,
            },
            found => found,
        }?;
        if is_due {
            session.compact().await?;
        }
        Ok(session)
    }

    /// Cancels the lane's turn, and returns whether there was one.
    pub(crate) async fn stop(&self, lane: Lane) -> Result<bool> {
        if self.conversations.preparing.lock().get(&lane).map(CancellationToken::cancel).is_some() {
            return Ok(true);
        }
        let Some(id) = self.conversations.running_in(lane) else { return Ok(false) };
        match self.sessions.get(&id).await {
            Ok(session) => session.cancel().await,
            Err(_) => Ok(false),
        }
    }
}
