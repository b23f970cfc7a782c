//! Follows a run that the workers make, and reports its events as a local run would.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::future::BoxFuture;
use tokio::time::{Instant, sleep};
use toolcell::{ErrorKind, Result};
use toolcell_agent::backend::{Effect, EntryKind, LiveEvent, RunCursor, RunEnd, SavedEntry};

use super::live::{LiveSubscriber, PUBLISH_INTERVAL};
use crate::bucket::Bucket;

/// The interval between two polls of a thread grows up to this while nothing happens.
const MAX_POLL: Duration = Duration::from_secs(5);

/// The same for a watcher, which Temporal does not tell when a run ends.
const MAX_WATCH_POLL: Duration = Duration::from_secs(1);

/// If no worker has begun a run after this long, the listener gets a notice.
const UNCLAIMED_TIMEOUT: Duration = Duration::from_secs(5);

/// If a run has not reacted to input after this long, it is woken again.
const REACTION_TIMEOUT: Duration = Duration::from_secs(2);

/// Tells a session's workflow that its thread has grown.
#[async_trait]
pub(crate) trait Waker: Send + Sync {
    async fn wake(&self, key: &str, length: u64) -> Result<()>;
}

/// What the followers of all sessions use.
#[derive(Clone)]
pub(crate) struct Cluster {
    pub(crate) bucket: Arc<Bucket>,
    pub(crate) waker: Arc<dyn Waker>,
}

/// Reads one session's thread, up to the end of its run.
pub(crate) struct Follower {
    cluster: Cluster,
    cursor: RunCursor,
    live: LiveSubscriber,
    /// The calls that are under way, each with the follower of its subagent once that is found.
    calls: BTreeMap<usize, Option<Self>>,
    /// Since when the thread's last entry has been input that the run has not reacted to.
    input_since: Option<Instant>,
    has_begun: bool,
    has_ended: bool,
}

impl Follower {
    pub(crate) fn new(cluster: Cluster, cursor: RunCursor) -> Self {
        let mut follower = Self {
            live: LiveSubscriber::new(Arc::clone(&cluster.bucket), &cursor),
            cluster,
            cursor,
            calls: BTreeMap::new(),
            input_since: None,
            has_begun: false,
            has_ended: false,
        };
        follower.announce_calls();
        follower
    }

    /// Subscribes to the run's live events, or renews that, if anyone listens to them.
    pub(crate) async fn subscribe(&mut self) -> Result<()> {
        if self.cursor.has_listener() {
            self.live.fetch().await?;
        }
        Ok(())
    }

    /// Follows the thread until a run ends in it, or until the workflow has ended without one.
    /// `is_new` says that this process has just started the workflow.
    pub(crate) async fn follow_to_end(
        mut self,
        is_new: bool,
        mut workflow_end: BoxFuture<'static, Result<()>>,
    ) -> Result<(RunCursor, RunEnd)> {
        let asked = Instant::now();
        let mut last_activity = asked;
        let mut may_be_unclaimed = is_new;
        let mut is_in_outage = false;
        let mut is_workflow_over = false;
        while !self.has_ended {
            // Without a listener, only the end matters, and Temporal reports that.
            let pause = if self.cursor.has_listener() || is_in_outage {
                poll_interval(last_activity, MAX_POLL)
            } else {
                MAX_POLL
            };
            tokio::select! {
                ended = &mut workflow_end, if !is_workflow_over => {
                    ended?;
                    is_workflow_over = true;
                }
                () = self.cursor.appended() => {}
                () = sleep(pause) => {}
            }
            let before = self.progress();
            match self.poll().await {
                Ok(()) if is_workflow_over => break,
                Ok(()) => is_in_outage = false,
                Err(error) if error.kind() != ErrorKind::Unavailable => return Err(error),
                Err(_) if is_in_outage => {}
                Err(_) => {
                    is_in_outage = true;
                    self.cursor.notice(
                        "the cluster's bucket or Temporal can't be reached; the run waits for it",
                    );
                }
            }
            if self.progress() != before {
                last_activity = Instant::now();
            }
            if may_be_unclaimed && !self.has_begun && asked.elapsed() >= UNCLAIMED_TIMEOUT {
                may_be_unclaimed = false;
                self.cursor.notice(
                    "no worker has taken up the run yet; it waits for one with this config",
                );
            }
        }
        let end = if !self.has_ended {
            RunEnd::Missed
        } else if self.has_begun {
            RunEnd::Own
        } else {
            RunEnd::Other
        };
        Ok((self.cursor, end))
    }

    /// Follows one run after another, whoever asks for them, until the session can't be read.
    pub(crate) async fn watch(mut self) -> Result<Infallible> {
        let mut last_activity = Instant::now();
        loop {
            sleep(poll_interval(last_activity, MAX_WATCH_POLL)).await;
            let before = self.progress();
            if let Err(error) = self.poll().await
                && error.kind() != ErrorKind::Unavailable
            {
                return Err(error);
            }
            if self.progress() != before {
                last_activity = Instant::now();
            }
            if self.has_ended {
                self = Self::new(self.cluster, self.cursor);
            }
        }
    }

    /// Returns a number that changes whenever this follower, or a subagent's, has found something.
    fn progress(&self) -> u64 {
        let of_subagents: u64 = self.calls.values().flatten().map(Self::progress).sum();
        self.cursor.length() + self.live.seen() + of_subagents
    }

    /// Reports all that has happened since the last poll.
    fn poll(&mut self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            // The entries are read first, so that the live events before each have been published.
            let entries = self.cursor.read_new().await?;
            self.subscribe().await?;
            for entry in entries {
                self.live.relay(&self.cursor);
                self.fold(entry).await?;
                if self.has_ended {
                    return Ok(());
                }
            }
            self.live.relay(&self.cursor);
            // Whoever added the input may have died before they could wake the run.
            if self.input_since.is_some_and(|since| since.elapsed() > REACTION_TIMEOUT) {
                let key = self.cursor.assignment().key();
                self.cluster.waker.wake(&key, self.cursor.length()).await?;
                self.input_since = None;
            }
            let calls: Vec<_> = self.calls.keys().copied().collect();
            for call in calls {
                self.poll_subagent(call).await?;
            }
            Ok(())
        })
    }

    async fn fold(&mut self, entry: SavedEntry) -> Result<()> {
        let kind = entry.kind();
        match &kind {
            EntryKind::Result { call } => {
                self.poll_subagent(*call).await?;
                self.calls.remove(call);
            }
            EntryKind::Answer { text } => self.live.finish_answer(&self.cursor, text),
            EntryKind::Started => self.has_begun = true,
            EntryKind::Ended => self.has_ended = true,
            _ => {}
        }
        self.input_since = (kind == EntryKind::Input).then(Instant::now);
        self.cursor.fold(entry);
        self.announce_calls();
        Ok(())
    }

    /// Follows the subagent of a call, if it has one and anyone listens.
    async fn poll_subagent(&mut self, call: usize) -> Result<()> {
        let Some(subagent) = self.calls.get_mut(&call) else { return Ok(()) };
        if subagent.is_none()
            && self.cursor.has_listener()
            && let Some(cursor) = self.cursor.subagent(call).await?
        {
            *subagent = Some(Self::new(self.cluster.clone(), cursor));
        }
        match subagent {
            Some(subagent) if !subagent.has_ended => subagent.poll().await,
            _ => Ok(()),
        }
    }

    /// Reports each call that the machine has newly listed as having begun.
    fn announce_calls(&mut self) {
        for effect in self.cursor.machine().effects() {
            if let Effect::Call(call) = effect
                && !self.calls.contains_key(&call)
            {
                self.calls.insert(call, None);
                self.cursor.relay(LiveEvent::Calling(call));
            }
        }
    }
}

fn poll_interval(last_activity: Instant, max: Duration) -> Duration {
    (last_activity.elapsed() / 20).clamp(PUBLISH_INTERVAL, max)
}
