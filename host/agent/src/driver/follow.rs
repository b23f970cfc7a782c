//! Has a cluster make a run, and tells of it from its threads as a run of this process would.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};
use toolcell::{ErrorKind, Result};

use super::{Driver, id_of, live::Hearer};
use crate::{
    EventKind, Part, Session,
    event::Tap,
    machine::Effect,
    scheduler::Scheduler,
    thread::{Answered, Entry, Thread, Timed},
    util::PAUSE,
};

/// The bounds of the time between two looks. It grows with the time that nothing has happened.
const POLL: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(5));

/// How long it may take a worker to begin before the user is told.
const UNCLAIMED: Duration = Duration::from_secs(10);

/// Whose run has ended.
#[derive(PartialEq, Eq)]
pub(super) enum Ran {
    Own,
    /// One that was under way already.
    Another,
    /// That had ended by then, but for its scheduler's part.
    Nobody,
}

impl Driver {
    pub(super) async fn follow(&mut self, scheduler: &dyn Scheduler) -> Result<Ran> {
        let (runner, asked_at) = (Arc::clone(&self.runner), self.length);
        let (is_own, mut ended) = scheduler.start(&runner.assignment(asked_at)).await?;
        if !is_own {
            scheduler.wake(&runner.session.key(), asked_at).await?;
        }
        let mut follower =
            Follower::new(&runner.session, &runner.tap, (self.thread.clone(), asked_at));
        let (mut active, mut is_unclaimed) = (Instant::now(), is_own);
        while !follower.has_ended {
            let (before, is_heard) = (follower.seen(), runner.tap.listener.is_some());
            let pause =
                if is_heard { (active.elapsed() / 20).clamp(POLL.0, POLL.1) } else { UNCLAIMED };
            tokio::select! {
                result = &mut ended => {
                    result?;
                    while let Err(error) = follower.look().await {
                        if error.kind() != ErrorKind::Unavailable {
                            return Err(error);
                        }
                        sleep(PAUSE).await;
                    }
                    break;
                }
                () = runner.session.seat.news.notified() => {}
                () = sleep(pause) => {}
            }
            match follower.look().await {
                Err(error) if error.kind() != ErrorKind::Unavailable => return Err(error),
                _ if follower.seen() != before => (active, is_unclaimed) = (Instant::now(), false),
                _ if is_unclaimed && active.elapsed() >= UNCLAIMED => {
                    is_unclaimed = false;
                    runner.tap.notice("no worker has taken up the run yet; it waits for a `toolcell worker` with this config".into());
                }
                _ => {}
            }
        }
        (self.thread, self.length) = (follower.thread, follower.length);
        Ok(match (follower.has_ended, follower.has_begun) {
            (true, true) => Ran::Own,
            (true, false) => Ran::Another,
            (false, _) => Ran::Nobody,
        })
    }
}

/// One session's thread, up to the end of its run.
struct Follower {
    session: Session,
    tap: Tap,
    thread: Thread,
    length: u64,
    hearer: Hearer,
    /// The calls that are under way, each with its subagent once that has been found.
    calls: BTreeMap<usize, Option<Self>>,
    has_begun: bool,
    has_ended: bool,
}

impl Follower {
    fn new(session: &Session, like: &Tap, (thread, length): (Thread, u64)) -> Self {
        let (tap, hearer) = (like.of(session), Hearer::new(session, length));
        let mut this = Self {
            session: session.clone(),
            tap,
            thread,
            length,
            hearer,
            calls: BTreeMap::new(),
            has_begun: false,
            has_ended: false,
        };
        this.announce();
        this
    }

    /// Grows whenever there is news.
    fn seen(&self) -> u64 {
        self.length
            + self.hearer.heard()
            + self.calls.values().flatten().map(Self::seen).sum::<u64>()
    }

    async fn look(&mut self) -> Result<()> {
        let (log, is_heard) = (self.session.log.clone(), self.tap.listener.is_some());
        let length = log.length().await?;
        if is_heard {
            self.hearer.fetch().await?;
        }
        let entries =
            if length > self.length { log.read(self.length..length).await? } else { Vec::new() };
        for timed in entries {
            self.hearer.tell(&self.tap, self.length);
            if let Entry::Result { call, .. } = timed.entry {
                self.look_into(call).await?;
                self.calls.remove(&call);
            }
            self.apply(timed);
            if self.has_ended {
                self.hearer.remove().await;
                return Ok(());
            }
        }
        self.hearer.tell(&self.tap, self.length);
        for call in Vec::from_iter(self.calls.keys().copied()) {
            self.look_into(call).await?;
        }
        Ok(())
    }

    /// Follows the subagent of a call, if it has one.
    async fn look_into(&mut self, call: usize) -> Result<()> {
        let (Self { session, tap, thread, .. }, sessions) = (&*self, &self.session.sessions);
        let is_subagent = |tool: &String| {
            sessions
                .agent(&session.header.agent)
                .is_ok_and(|agent| agent.subagents.iter().any(|names| names.contains(tool)))
        };
        let may_have_one = tap.listener.is_some()
            && thread.calls.get(call).is_some_and(|open| is_subagent(&open.call.tool));
        if may_have_one && matches!(self.calls.get(&call), Some(None)) {
            let child = match sessions.get(&id_of(&session.header, thread.turn, call)).await {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
                found => found?,
            };
            // From after its header and its task.
            let start = (child.log.load_up_to(&child.header, 2).await?, 2);
            self.calls.insert(call, Some(Self::new(&child, &self.tap, start)));
        }
        match self.calls.get_mut(&call) {
            Some(Some(child)) if !child.has_ended => Box::pin(child.look()).await,
            _ => Ok(()),
        }
    }

    fn apply(&mut self, timed: Timed) {
        match &timed.entry {
            Entry::Answer(Answered { parts, .. }) => {
                let texts = parts.iter().filter_map(|part| {
                    if let Part::Text(text) = part { Some(&**text) } else { None }
                });
                self.hearer.conclude(&self.tap, &String::from_iter(texts), self.length + 1);
            }
            Entry::Started { .. } => self.has_begun = true,
            Entry::Ended { .. } => self.has_ended = true,
            _ => {}
        }
        self.tap.tell(Some(self.length), timed.time, || timed.entry.clone().into_event());
        self.thread.apply(timed);
        self.length += 1;
        self.announce();
    }

    fn announce(&mut self) {
        for effect in self.thread.machine.effects() {
            if let Effect::Call(index) = effect
                && !self.calls.contains_key(&index)
                && let Some(open) = self.thread.calls.get(index)
            {
                self.calls.insert(index, None);
                self.tap.live(|| EventKind::Calling { call: open.call.clone() });
            }
        }
    }
}
