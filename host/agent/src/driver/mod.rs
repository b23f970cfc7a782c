//! Drives the machine in this process: performs its effects, and saves what comes of each.

mod ask;
mod call;
mod compact;
mod hook;
mod runner;
mod subagent;
mod toolbox;

use std::{future::poll_fn, sync::Arc, task::Poll, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::time::{Instant, sleep};
use toolcell::{Error, ErrorKind, Result, layers::HostExt};

use self::runner::Runner;
pub(crate) use self::{
    compact::summary_message,
    runner::Caller,
    subagent::{id_of, subagents_of},
};
use crate::{
    Outcome, Session,
    machine::{Effect, Plan},
    session::{Claim, Options},
    thread::{Entry, Thread, Timed},
    util::{millis, now},
};

/// The bounds of the time between two looks for what other processes have added. It grows with
/// the time that nothing has happened.
const POLL: (Duration, Duration) = (Duration::from_millis(200), Duration::from_secs(5));

/// How often the spills that the context cites have their time started anew.
const KEEP_SPILLS: Duration = Duration::from_mins(10);

/// An effect under way. It ends in the entries to save.
type Work = BoxFuture<'static, Result<Vec<Entry>>>;

struct Driver {
    runner: Arc<Runner>,
    thread: Thread,
    length: u64,
    under_way: Vec<(Effect, Work)>,
}

/// Runs a session to an outcome. There is none only if it was told to end a run that never began.
pub(crate) fn drive(
    session: Session,
    claim: Claim,
    mut options: Options,
) -> BoxFuture<'static, Result<Option<Outcome>>> {
    Box::pin(async move {
        let (_claim, input) = (claim, options.input.take());
        let (thread, length) = session.log.load(&session.header).await?;
        let runner = Arc::new(Runner::new(session, options)?);
        let mut driver =
            Driver { runner: Arc::clone(&runner), thread, length, under_way: Vec::new() };
        if let Some(input) = input {
            runner.prepare(&driver.thread, input.model_name()).await?;
            runner.session.send(input).await?;
            driver.catch_up().await?;
        }
        loop {
            let (outcome, machine) =
                (Outcome::of(runner.session.id(), &driver.thread), &driver.thread.machine);
            let was_ending = machine.is_ending();
            let is_left = if runner.options.only_pending {
                !driver.thread.inbox.is_empty()
            } else {
                machine.has_work()
            };
            let is_over = outcome.is_some() && (runner.options.caller.is_some() || !is_left);
            if !was_ending && (is_over || runner.options.only_to_end) {
                return Ok(outcome);
            }
            if !was_ending {
                runner
                    .prepare(&driver.thread, driver.thread.next_turn().1.model.as_deref())
                    .await?;
            }
            let recording = runner.tap.track.start();
            driver.run().await?;
            let outcome = Outcome::of(runner.session.id(), &driver.thread);
            recording.end(outcome.as_ref()).await;
            // The end of a run that was killed on its way out is no answer to a later message.
            if !was_ending || driver.thread.inbox.is_empty() {
                return Ok(outcome);
            }
        }
    })
}

impl Driver {
    async fn run(&mut self) -> Result<()> {
        let Runner { session, agent, options, .. } = &*Arc::clone(&self.runner);
        let has_hooks = session.sessions.shared.hooks.is_some();
        let plan = Plan {
            max_turns: options.max_turns.or(agent.max_turns).map_or(100, u32::from),
            parallel: agent.parallel.unwrap_or(true),
            hooked: has_hooks || agent.approve.is_some(),
        };
        self.save(None, vec![Entry::Started { plan, model: options.model.clone(), has_hooks }])
            .await?;
        self.runner.check_tools();
        let (mut active, mut kept) = (Instant::now(), None::<(Instant, usize)>);
        while !self.thread.machine.is_idle() {
            if kept.is_none_or(|(at, count)| {
                at.elapsed() > KEEP_SPILLS || count != self.thread.spills.len()
            }) {
                self.keep_spills(KEEP_SPILLS).await;
                kept = Some((Instant::now(), self.thread.spills.len()));
            }
            self.reconcile();
            tokio::select! {
                biased;
                (effect, entries) = next(&mut self.under_way) => {
                    self.save(Some(effect), entries?).await?;
                    active = Instant::now();
                    if self.thread.machine.effects() == [Effect::Wait] {
                        self.keep_spills(session.sessions.shared.settings.wait.0).await;
                    }
                    // With a model and tools that never wait, nothing else would get to run.
                    tokio::task::consume_budget().await;
                }
                () = session.seat.news.notified() => self.catch_up().await?,
                () = sleep((active.elapsed() / 20).clamp(POLL.0, POLL.1)) => self.catch_up().await?,
            }
        }
        Ok(())
    }

    /// Drops what the machine no longer wants, and then starts what it does.
    fn reconcile(&mut self) {
        let wanted = self.thread.machine.effects();
        self.under_way.retain(|(effect, _)| wanted.contains(effect));
        let is_alone = wanted.len() == 1;
        for effect in wanted {
            if !self.under_way.iter().any(|(other, _)| *other == effect) {
                self.under_way.push((effect, self.start(effect, is_alone)));
            }
        }
    }

    fn start(&self, effect: Effect, is_alone: bool) -> Work {
        let (runner, thread) = (Arc::clone(&self.runner), &self.thread);
        match effect {
            Effect::Hook(point) => hook::call(runner, thread, point),
            Effect::Compact => compact::compact(runner, thread),
            Effect::Ask => ask::ask(runner, thread),
            Effect::Call(index) => call::Job::new(runner, thread, index).run(is_alone).boxed(),
            Effect::Settle(index) => call::Job::new(runner, thread, index).settle().boxed(),
            Effect::Wait => {
                let limit = runner.session.sessions.shared.settings.wait.0;
                let left = thread.waiting_since.saturating_add(millis(limit)).saturating_sub(now());
                let why = format!(
                    "no input came within {} (`wait` under [sessions])",
                    humantime::format_duration(limit)
                );
                sleep(Duration::from_millis(left))
                    .map(|()| Ok(vec![Entry::Cancelled(Some(why))]))
                    .boxed()
            }
            Effect::Close(reason) => {
                let error = thread.run.error.clone();
                Box::pin(async move {
                    runner.close().await?;
                    Ok(vec![Entry::Ended { reason, error }])
                })
            }
        }
    }

    /// Saves what came of an effect, unless what others have added meanwhile makes it moot.
    async fn save(&mut self, effect: Option<Effect>, mut entries: Vec<Entry>) -> Result<()> {
        while effect.is_none_or(|effect| self.thread.machine.effects().contains(&effect)) {
            if let Some(saved) = self.runner.session.log.append(self.length, &mut entries).await? {
                let compacts = saved
                    .iter()
                    .any(|timed| matches!(timed.entry, Entry::Compacted { replaces: 1.., .. }));
                saved.into_iter().for_each(|timed| self.apply(timed));
                return if compacts { self.checkpoint().await } else { Ok(()) };
            }
            self.catch_up().await?;
        }
        Ok(())
    }

    async fn checkpoint(&mut self) -> Result<()> {
        let mut entries = Vec::from_iter(serde_json::to_value(&self.thread).map(Entry::Checkpoint));
        let saved = self.runner.session.log.append(self.length, &mut entries).await?;
        self.length += saved.map_or(0, |saved| saved.len() as u64);
        Ok(())
    }

    async fn catch_up(&mut self) -> Result<()> {
        let log = self.runner.session.log.clone();
        let length = log.length().await?;
        if length > self.length {
            for timed in log.read(self.length..length).await? {
                // Only storage that several machines share lets this happen.
                if matches!(timed.entry, Entry::Started { .. }) {
                    let why = format!("another machine has taken over the session `{}`", log.id);
                    return Err(Error::new(ErrorKind::Conflict, why));
                }
                self.apply(timed);
            }
        }
        Ok(())
    }

    fn apply(&mut self, timed: Timed) {
        self.runner.tap.tell(Some(self.length), timed.time, || timed.entry.clone().into_event());
        self.thread.apply(timed);
        self.length += 1;
    }

    async fn keep_spills(&mut self, more: Duration) {
        let spills =
            Vec::from_iter(self.thread.spills.iter().filter_map(|spill| spill.parse().ok()));
        if !spills.is_empty()
            && let Err(error) = self.runner.session.sessions.host.keep_spills(spills, more).await
        {
            tracing::warn!("can't keep the spills of a session: {error}");
        }
    }
}

/// Takes out the first effect to end. They share this task, so dropping one stops it at once.
async fn next(under_way: &mut Vec<(Effect, Work)>) -> (Effect, Result<Vec<Entry>>) {
    poll_fn(|context| {
        for index in 0..under_way.len() {
            if let Poll::Ready(entries) = under_way[index].1.poll_unpin(context) {
                return Poll::Ready((under_way.remove(index).0, entries));
            }
        }
        Poll::Pending
    })
    .await
}
