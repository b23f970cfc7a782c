//! Has a cluster make a run, and tells of it from its threads as a run of this process would.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};
use toolcell::{ErrorKind, Result};

use super::{
    Driver, Runner, id_of,
    live::{Hearer, PACE},
};
use crate::{
    EventKind, Part, Session,
    machine::Effect,
    scheduler::Scheduler,
    session::Options,
    tap::{Listener, Tap},
    thread::{Answered, Entry, Thread, Timed},
};

/// The bounds of the time between two looks. It grows with the time that nothing has happened.
const POLL: (Duration, Duration) = (PACE, Duration::from_secs(5));

/// How long it may take a worker to begin before the user is told.
const UNCLAIMED: Duration = Duration::from_secs(5);

/// How long a run may take to heed a message before it is told again.
const UNHEEDED: Duration = Duration::from_secs(2);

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
        let mut follower =
            Follower::new(&runner.session, &runner.tap, (self.thread.clone(), asked_at));
        if runner.tap.listener.is_some() {
            follower.hearer.fetch().await?;
        }
        let (is_own, mut ended) = scheduler.start(&runner.assignment(asked_at)).await?;
        if !is_own {
            scheduler.wake(&runner.session.key(), asked_at).await?;
        }
        let (mut active, mut is_unclaimed, mut is_away) = (Instant::now(), is_own, false);
        let (asked, mut is_over) = (Instant::now(), false);
        while !follower.has_ended {
            let (before, is_heard) = (follower.seen(), runner.tap.listener.is_some());
            let pause = if is_heard || is_away { pause(active, POLL.1) } else { POLL.1 };
            tokio::select! {
                result = &mut ended, if !is_over => is_over = result.map(|()| true)?,
                () = runner.session.seat.news.notified() => {}
                () = sleep(pause) => {}
            }
            match follower.look().await {
                Ok(()) if is_over => break,
                Ok(()) => is_away = false,
                Err(error) if error.kind() != ErrorKind::Unavailable => return Err(error),
                Err(_) if is_away => {}
                Err(_) => {
                    is_away = true;
                    runner.tap.notice(
                        "the cluster's bucket or Temporal can't be reached; the run waits for it"
                            .into(),
                    );
                }
            }
            if follower.seen() != before {
                active = Instant::now();
            }
            if is_unclaimed && !follower.has_begun && asked.elapsed() >= UNCLAIMED {
                is_unclaimed = false;
                runner.tap.notice("no worker has taken up the run yet; it waits for a `toolcell worker` with this config".into());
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

fn pause(active: Instant, most: Duration) -> Duration {
    (active.elapsed() / 20).clamp(POLL.0, most)
}

/// Tells of a session's runs from now on, whoever asks for them, until it fails for good.
pub(crate) async fn watch(session: Session, listener: Listener) -> Result<Infallible> {
    let runner =
        Runner::new(session.clone(), Options { listener: Some(listener), ..Options::to_end() })?;
    let mut follower =
        Follower::new(&session, &runner.tap, session.log.load(&session.header).await?);
    let mut active = Instant::now();
    loop {
        sleep(pause(active, POLL.1 / 5)).await;
        let before = follower.seen();
        match follower.look().await {
            Err(error) if error.kind() != ErrorKind::Unavailable => return Err(error),
            _ if follower.seen() != before => active = Instant::now(),
            _ => {}
        }
        if follower.has_ended {
            follower = Follower::new(&session, &runner.tap, (follower.thread, follower.length));
        }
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
    /// Since when the thread has ended in something from outside.
    unheeded: Option<Instant>,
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
            unheeded: None,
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
            self.hearer.tell(told(&self.tap, &self.thread), self.length);
            if let Entry::Result { call, .. } = timed.entry {
                self.look_into(call).await?;
                self.calls.remove(&call);
            }
            self.apply(timed);
            if self.has_ended {
                return Ok(());
            }
        }
        self.hearer.tell(told(&self.tap, &self.thread), self.length);
        // Whoever added it may have died before they could tell the run.
        if self.unheeded.is_some_and(|since| since.elapsed() > UNHEEDED) {
            self.session.wake(self.length).await?;
            self.unheeded = None;
        }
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
        let is_from_outside =
            matches!(timed.entry, Entry::Message(_) | Entry::Decided { .. } | Entry::Cancelled(_));
        self.unheeded = is_from_outside.then(Instant::now);
        match &timed.entry {
            Entry::Answer(Answered { parts, .. }) => {
                let texts = parts.iter().filter_map(|part| {
                    if let Part::Text(text) = part { Some(&**text) } else { None }
                });
                self.hearer.conclude(
                    told(&self.tap, &self.thread),
                    &String::from_iter(texts),
                    self.length + 1,
                );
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
                told(&self.tap, &self.thread)(EventKind::Calling { call: open.call.clone() });
            }
        }
    }
}

/// What is only seen live is told late, and so with the time of the entry before it.
fn told(tap: &Tap, thread: &Thread) -> impl Fn(EventKind) {
    |kind| tap.tell(None, thread.updated, || Some(kind))
}
