//! A cluster's worker: one effect at a time, of any run.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use toolcell::{Error, ErrorKind, Result, layers::HostExt};

use super::{KEEP_SPILLS, Runner, call::Job, checkpoint, compacts, live::Speaker, start};
use crate::{
    EventKind, Session, Sessions,
    machine::{Effect, Signal},
    scheduler::{Assignment, Report, Step, Task},
    session::Options,
    thread::{Entry, Thread, Timed},
    util::{now, patiently},
};

/// How long a run is remembered after its last step here.
const REMEMBERED: Duration = Duration::from_secs(60);

/// How often a call or a hook that takes long looks whether it has been cancelled.
const LOOK_EVERY: Duration = Duration::from_secs(1);

/// Makes the steps of all tenants' runs.
pub struct Steps {
    sessions: Sessions,
    /// By session, and the thread's length when the run was asked for.
    runs: Mutex<HashMap<(String, u64), Arc<Known>>>,
}

/// What spares a run's next step some work, if that comes here too.
struct Known {
    runner: Arc<Runner>,
    speaker: Speaker,
    /// As the last step found it, with its length and the time.
    thread: Mutex<Option<(Thread, u64, Instant)>>,
    /// The spills whose time has been started anew, and since when.
    kept: Mutex<(BTreeSet<String>, Instant)>,
}

impl Steps {
    /// With the agents, models and hooks of `sessions`.
    pub fn new(sessions: &Sessions) -> Self {
        Self { sessions: sessions.clone(), runs: Mutex::default() }
    }

    /// `is_retry` if a worker may have begun it before.
    pub async fn make(&self, Step { run, at, task }: Step, is_retry: bool) -> Result<Report> {
        let known = self.know(&run).await?;
        let (thread, length) = (known.thread(at).await?, at);
        let effect = if let Task::Perform(effect) = task { Some(effect) } else { None };
        let is_wanted = effect.is_some_and(|effect| thread.machine.effects().contains(&effect));
        let mut making =
            Making { known: &known, thread, length, signals: Vec::new(), is_wanted, effect };
        if is_retry || !is_wanted {
            making.catch_up().await?;
        }
        let mut subagent = None;
        match task {
            Task::Begin => making.begin().await?,
            Task::Perform(effect) if making.is_wanted => {
                subagent = making.perform(effect, is_retry).await?
            }
            Task::Perform(_) | Task::CatchUp => {}
        }
        let Making { thread, length, mut signals, .. } = making;
        let is_waiting = thread.machine.effects().contains(&Effect::Wait);
        if is_waiting || subagent.is_some() {
            known.runner.keep_spills(&thread.spills, self.sessions.shared.settings.wait.0).await;
        }
        if thread.machine.is_idle() {
            self.runs.lock().remove(&(run.key(), run.at));
        }
        // An effect that the thread never wanted shows that a newer machine has parted from an older.
        let machine = (task != Task::CatchUp && !is_wanted).then(|| thread.machine.clone());
        signals.retain(|_| machine.is_none());
        let deadline = is_waiting.then(|| known.runner.deadline(&thread));
        Ok(Report { length, signals, machine, deadline, subagent })
    }

    /// Says in a session's events that a step has failed for good, and so ended its run.
    pub async fn give_up(&self, step: &Step, error: &Error) {
        match self.session_ended_by(step).await {
            Ok(Some(session)) => session.add_abort(error).await,
            Ok(None) => {}
            Err(unread) => tracing::debug!("can't say why a run has failed: {unread}"),
        }
    }

    /// The step's session, or for a subagent's step the outermost caller, whose run ends with it.
    /// None if the run has ended or been taken up anew since the step was asked for.
    async fn session_ended_by(&self, Step { run, at, .. }: &Step) -> Result<Option<Session>> {
        let sessions = self.sessions.tenant(&run.tenant)?;
        let mut session = sessions.get(&run.session).await?;
        check_uid(&session, &run.uid)?;
        let since = session.log.read(*at..session.log.length().await?).await?;
        let is_outdated = since.iter().any(|Timed { entry, .. }| {
            matches!(entry, Entry::Started { .. } | Entry::Ended { .. } | Entry::Aborted { .. })
        });
        if is_outdated {
            return Ok(None);
        }
        while run.caller.is_some()
            && let Some(parent) = session.header.parent.clone()
        {
            session = sessions.get(&parent).await?;
        }
        Ok(Some(session))
    }

    async fn know(&self, run: &Assignment) -> Result<Arc<Known>> {
        let sessions = self.sessions.tenant(&run.tenant)?;
        let (state, tenant) = sessions.host.state();
        state.fetch_account(tenant).await?;
        if let Some(known) = self.runs.lock().get(&(run.key(), run.at)) {
            return Ok(Arc::clone(known));
        }
        let session = sessions.get(&run.session).await?;
        check_uid(&session, &run.uid)?;
        let speaker = Speaker::new(&session);
        let Assignment { model, max_turns, call_timeout, caller, only_to_end, .. } = run.clone();
        let listener = Some(speaker.listener());
        let options = Options {
            model,
            max_turns,
            call_timeout,
            caller,
            only_to_end,
            listener,
            ..Options::default()
        };
        let (runner, kept) =
            (Runner::new(session, options)?.into(), (BTreeSet::new(), Instant::now()).into());
        let known = Arc::new(Known { runner, speaker, thread: Mutex::default(), kept });
        Ok(Arc::clone(self.runs.lock().entry((run.key(), run.at)).or_insert(known)))
    }

    /// Lets go of the runs that have gone on elsewhere, or wait.
    pub async fn forget_idle(&self) {
        let is_idle = |known: &Arc<Known>| {
            Arc::strong_count(known) == 1
                && known.thread.lock().as_ref().is_none_or(|(.., used)| used.elapsed() > REMEMBERED)
        };
        let idle = Vec::from_iter(self.runs.lock().extract_if(|_, known| is_idle(known)));
        for (_, known) in idle {
            known.runner.upstreams.close().await;
        }
    }

    /// Removes from the bucket what nothing needs any more.
    pub async fn tidy(&self) -> Result<()> {
        let expired = match self.sessions.shared.settings.expire_after {
            Some(_) => self.sessions.expire().await.map(drop),
            None => Ok(()),
        };
        let (state, attachments) =
            (self.sessions.host.tidy().await, self.sessions.shared.vault.sweep_bucket().await);
        expired.and(state).and(attachments).and(super::live::sweep(&self.sessions).await)
    }
}

/// Another session may have been given the id since.
fn check_uid(session: &Session, uid: &str) -> Result<()> {
    let removed = || {
        Error::new(ErrorKind::NotFound, format!("the session `{}` has been removed", session.id()))
    };
    (session.header.uid == uid).then_some(()).ok_or_else(removed)
}

impl Known {
    /// The thread when it had `at` entries.
    async fn thread(&self, at: u64) -> Result<Thread> {
        let (session, last) = (&self.runner.session, self.thread.lock().clone());
        let thread = match last {
            Some((thread, length, _)) if length == at => thread,
            Some((mut thread, length, _)) if length < at => {
                session
                    .log
                    .read(length..at)
                    .await?
                    .into_iter()
                    .for_each(|timed| thread.apply(timed));
                thread
            }
            _ => session.log.load_up_to(&session.header, at).await?,
        };
        *self.thread.lock() = Some((thread.clone(), at, Instant::now()));
        Ok(thread)
    }

    async fn keep_spills(&self, thread: &Thread) {
        let due = {
            let (kept, since) = &mut *self.kept.lock();
            if since.elapsed() > KEEP_SPILLS {
                (*kept, *since) = (BTreeSet::new(), Instant::now());
            }
            &thread.spills - &std::mem::replace(kept, thread.spills.clone())
        };
        self.runner.keep_spills(&due, KEEP_SPILLS).await;
    }
}

/// A step under way.
struct Making<'a> {
    known: &'a Known,
    thread: Thread,
    length: u64,
    /// For each entry since the step's own start.
    signals: Vec<Vec<Signal>>,
    effect: Option<Effect>,
    /// Whether it has been all along. One that is wanted again is another's.
    is_wanted: bool,
}

impl Making<'_> {
    async fn begin(&mut self) -> Result<()> {
        let runner = &self.known.runner;
        while !self
            .signals
            .iter()
            .flatten()
            .any(|signal| matches!(signal, Signal::Started(_) | Signal::Ended))
        {
            if !self.thread.machine.is_ending() {
                runner.prepare(&self.thread, self.thread.next_turn().1.model.as_deref()).await?;
            }
            if self.append(&[runner.started()]).await? {
                runner.check_tools();
            }
        }
        self.known.speaker.finish(self.length).await;
        Ok(())
    }

    /// Returns a subagent's run, if that has to come first.
    async fn perform(&mut self, effect: Effect, is_retry: bool) -> Result<Option<Assignment>> {
        let (Known { runner, speaker, .. }, thread) = (self.known, &self.thread);
        match effect {
            Effect::Wait if runner.deadline(thread) > now() => return Ok(None),
            Effect::Ask if is_retry => {
                runner.tap.notice("a worker has lost this turn; asking the model again".into());
                runner.tap.live(|| EventKind::Restarted);
            }
            _ => {}
        }
        if let Effect::Close(reason) = effect {
            // In this order, or a worker that was taken for lost could find the next run's sandbox.
            let (own, ended) = (runner.session.own_sandbox().await?, thread.ended(reason));
            self.catch_up().await?;
            if self.is_wanted {
                self.save(runner.close(own, ended).await?).await?;
            }
            return Ok(None);
        }
        runner.reopen(thread).await?;
        self.known.keep_spills(thread).await;
        if let Effect::Call(index) | Effect::Settle(index) = effect
            && let Some(run) =
                Job::new(Arc::clone(runner), thread, index).due_subagent(effect).await?
        {
            return Ok(Some(run));
        }
        let work = start(Arc::clone(runner), thread, effect, true);
        let at = self.length;
        // A request to the model that is cancelled holds nothing up, so it can wait for the
        // scheduler to say so. A call holds its sandbox.
        let is_request = matches!(effect, Effect::Ask | Effect::Compact);
        let entries = tokio::select! {
            entries = work => entries?,
            never = speaker.speak(at) => match never {},
            () = self.until_unwanted(), if !is_request => return Ok(None),
        };
        speaker.finish(at).await;
        self.save(entries).await.map(|()| None)
    }

    /// Follows the thread until it no longer calls for this step's effect.
    async fn until_unwanted(&mut self) {
        while self.is_wanted {
            sleep(LOOK_EVERY).await;
            if let Err(error) = self.catch_up().await {
                tracing::debug!("can't look whether a step is cancelled: {error}");
            }
        }
    }

    async fn save(&mut self, entries: Vec<Entry>) -> Result<()> {
        while self.is_wanted && !self.append(&entries).await? {}
        Ok(())
    }

    /// Returns false, having caught up, if others have come first. An answer has been paid for, so
    /// this does not give up soon.
    async fn append(&mut self, entries: &[Entry]) -> Result<bool> {
        let (log, at) = (&self.known.runner.session.log, self.length);
        let Some(saved) =
            patiently(|| async { log.append(at, &mut entries.to_vec()).await }).await?
        else {
            check_uid(&self.known.runner.session, &log.header().await?.uid)?;
            return self.catch_up().await.map(|()| false);
        };
        let compacts = compacts(&saved);
        saved.into_iter().for_each(|timed| self.apply(timed));
        if compacts && checkpoint(log, &self.thread, self.length).await? {
            self.signals.push(Vec::new());
            self.length += 1;
        }
        Ok(true)
    }

    async fn catch_up(&mut self) -> Result<()> {
        let log = &self.known.runner.session.log;
        let length = log.length().await?;
        if length > self.length {
            log.read(self.length..length).await?.into_iter().for_each(|timed| self.apply(timed));
        }
        Ok(())
    }

    fn apply(&mut self, timed: Timed) {
        let mut signals = Vec::new();
        self.thread.apply_and(timed, |signal| signals.push(signal.clone()));
        let is_new_turn = signals.iter().any(|signal| matches!(signal, Signal::Answered { .. }));
        self.is_wanted &= !is_new_turn
            && self.effect.is_some_and(|effect| self.thread.machine.effects().contains(&effect));
        self.signals.push(signals);
        self.length += 1;
    }
}
