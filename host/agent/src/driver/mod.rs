//! Drives the machine: performs its effects, and saves what comes of each. That is done here, in
//! the process that asks for a run, or in a cluster a [`step`] at a time by whichever worker.

mod ask;
mod call;
mod compact;
mod deferred;
mod follow;
mod hook;
mod live;
mod nested;
mod runner;
mod step;
mod subagent;
mod toolbox;

use std::{future::poll_fn, sync::Arc, task::Poll, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::time::{Instant, sleep};
use toolcell::{Error, ErrorKind, Member, Result};

pub use self::step::Steps;
pub(crate) use self::{
    compact::summary_message,
    follow::watch,
    runner::Caller,
    subagent::{as_tool, id_of, subagents_of},
};
use self::{follow::Ran, runner::Runner};
use crate::{
    Outcome, Session,
    machine::Effect,
    session::{Claim, Options},
    thread::{Entry, Log, Thread, Timed},
    util::{invalid, now},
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
        // A message that comes with the run is not saved yet, and a subagent's caller is told.
        let is_reported = input.is_none() && options.caller.is_none();
        let mut driver = match Driver::load(session.clone(), options).await {
            Err(error) if is_reported => {
                session.report_start_failure(&error).await;
                return Err(error);
            }
            loaded => loaded?,
        };
        let runner = Arc::clone(&driver.runner);
        let scheduler = runner.session.sessions.shared.scheduler.as_deref();
        if let Some(input) = input {
            runner.prepare(&driver.thread, input.model_name()).await?;
            runner.session.send(input).await?;
            driver.catch_up().await?;
        }
        let outcome = |driver: &Driver| Outcome::of(runner.session.id(), &driver.thread);
        while driver.is_due().await? {
            driver.take_over().await?;
            let (was_ending, recording) =
                (driver.thread.machine.is_ending(), runner.tap.track.start());
            let ran = match scheduler {
                Some(scheduler) => Box::pin(driver.follow(scheduler)).await?,
                None => driver.run().await.map(|()| Ran::Own)?,
            };
            recording.end(outcome(&driver).as_ref()).await;
            // The end of a run that was killed on its way out is no answer to a later message, nor
            // is that of another's.
            if (ran == Ran::Own && !was_ending)
                || (ran != Ran::Nobody && driver.thread.inbox.is_empty())
            {
                break;
            }
            driver.catch_up().await?;
        }
        Ok(outcome(&driver))
    })
}

impl Driver {
    async fn load(session: Session, options: Options) -> Result<Self> {
        let (thread, length) = session.log.load(&session.header).await?;
        Ok(Self {
            runner: Runner::new(session, options)?.into(),
            thread,
            length,
            under_way: Vec::new(),
        })
    }

    /// Whether the thread calls for a run. Fails if that run is bound to, and says so in the thread.
    async fn is_due(&mut self) -> Result<bool> {
        let (runner, thread, options) = (&self.runner, &self.thread, &self.runner.options);
        if thread.machine.is_ending() {
            return Ok(true);
        }
        let is_left =
            if options.only_pending { !thread.inbox.is_empty() } else { thread.machine.has_work() };
        let is_over = Outcome::of(runner.session.id(), thread).is_some()
            && (options.caller.is_some() || !is_left);
        if is_over || options.only_to_end {
            return Ok(false);
        }
        // A fork's task goes on only for someone who resumes it.
        if options.only_pending && !is_left && thread.machine.is_idle() && thread.machine.has_work()
        {
            return Err(invalid("the session has no message to answer; send one, or resume it"));
        }
        let prepared = runner.prepare(thread, thread.next_turn().1.model.as_deref()).await;
        if let Err(error) = &prepared
            && options.caller.is_none()
        {
            runner.session.report_start_failure(error).await;
        }
        prepared.map(|()| true)
    }

    /// Has the task in hand go on with the rights of whoever resumes it.
    async fn take_over(&mut self) -> Result<()> {
        let runner = Arc::clone(&self.runner);
        let (session, options) = (&runner.session, &runner.options);
        let Some(member) = &options.resumer else { return Ok(()) };
        loop {
            let Thread { machine, inbox, .. } = &self.thread;
            let sender = self.thread.next_turn().1.member;
            let is_own = sender.as_deref().map(Member::name) == member.as_deref().map(Member::name);
            // A subagent's message is its caller's task, and no new one.
            let is_new_task = machine.is_idle() && !inbox.is_empty() && options.caller.is_none();
            let may_take = is_own || !(is_new_task || options.only_pending);
            if !may_take || machine.is_ending() || sender == *member {
                return Ok(());
            }
            // Without a cluster, this run's claim shows that there is no other.
            let is_in_cluster = session.sessions.shared.scheduler.is_some();
            if is_in_cluster && !machine.is_idle() && session.is_running().await? {
                return Ok(());
            }
            let mut entries = vec![Entry::Resumed { member: member.clone() }];
            if let Some(saved) = session.log.append(self.length, &mut entries).await? {
                saved.into_iter().for_each(|timed| self.apply(timed));
                return Ok(());
            }
            self.catch_up().await?;
        }
    }

    async fn run(&mut self) -> Result<()> {
        let runner = Arc::clone(&self.runner);
        let session = &runner.session;
        self.save(None, vec![runner.started()]).await?;
        self.runner.check_tools();
        let (mut active, mut kept) = (Instant::now(), None::<(Instant, usize)>);
        while !self.thread.machine.is_idle() {
            if kept.is_none_or(|(at, count)| {
                at.elapsed() > KEEP_SPILLS || count != self.thread.spills.len()
            }) {
                runner.keep_spills(&self.thread.spills, KEEP_SPILLS).await;
                kept = Some((Instant::now(), self.thread.spills.len()));
            }
            self.reconcile();
            tokio::select! {
                biased;
                (effect, entries) = next(&mut self.under_way) => {
                    self.save(Some(effect), entries?).await?;
                    active = Instant::now();
                    if self.thread.machine.effects() == [Effect::Wait] {
                        runner.keep_spills(&self.thread.spills, session.sessions.shared.settings.wait.0).await;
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
                self.under_way.push((
                    effect,
                    start(Arc::clone(&self.runner), &self.thread, effect, is_alone),
                ));
            }
        }
    }

    /// Saves what came of an effect, unless what others have added meanwhile makes it moot.
    async fn save(&mut self, effect: Option<Effect>, mut entries: Vec<Entry>) -> Result<()> {
        while effect.is_none_or(|effect| self.thread.machine.effects().contains(&effect)) {
            if let Some(saved) = self.runner.session.log.append(self.length, &mut entries).await? {
                let compacts = compacts(&saved);
                saved.into_iter().for_each(|timed| self.apply(timed));
                if compacts
                    && checkpoint(&self.runner.session.log, &self.thread, self.length).await?
                {
                    self.length += 1;
                }
                return Ok(());
            }
            self.catch_up().await?;
        }
        Ok(())
    }

    async fn catch_up(&mut self) -> Result<()> {
        let log = self.runner.session.log.clone();
        let length = log.length().await?;
        if length > self.length {
            for timed in log.read(self.length..length).await? {
                // Only storage that several machines share lets this happen.
                if matches!(timed.entry, Entry::Started { .. })
                    && self.runner.session.sessions.shared.scheduler.is_none()
                {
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
}

fn start(runner: Arc<Runner>, thread: &Thread, effect: Effect, is_alone: bool) -> Work {
    match effect {
        Effect::Hook(point) => hook::call(runner, thread, point),
        Effect::Compact => compact::compact(runner, thread),
        Effect::Ask => ask::ask(runner, thread),
        Effect::Call(index) => call::Job::new(runner, thread, index).run(is_alone).boxed(),
        Effect::Settle(index) => call::Job::new(runner, thread, index).settle().boxed(),
        Effect::Wait => {
            let limit = runner.session.sessions.shared.settings.wait.0;
            let left = runner.deadline(thread).saturating_sub(now());
            let why = format!(
                "no input came within {} (`wait` under [sessions])",
                humantime::format_duration(limit)
            );
            sleep(Duration::from_millis(left))
                .map(|()| Ok(vec![Entry::Cancelled(Some(why))]))
                .boxed()
        }
        Effect::Close(reason) => {
            let ended = thread.ended(reason);
            Box::pin(async move { runner.close(runner.session.own_sandbox().await?, ended).await })
        }
    }
}

fn compacts(saved: &[Timed]) -> bool {
    saved.iter().any(|timed| matches!(timed.entry, Entry::Compacted { replaces: 1.., .. }))
}

/// Returns whether it was added.
async fn checkpoint(log: &Log, thread: &Thread, length: u64) -> Result<bool> {
    let Ok(folded) = serde_json::to_value(thread) else { return Ok(false) };
    Ok(log.append(length, &mut vec![Entry::Checkpoint(folded)]).await?.is_some())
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
