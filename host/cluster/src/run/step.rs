//! Makes the steps of runs on a worker, one effect at a time.

use std::{collections::HashMap, sync::Arc, time::Duration};

use backon::{ConstantBuilder, Retryable};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use toolcell::{Action, Error, ErrorKind, Result};
use toolcell_agent::{
    Sessions,
    backend::{Assignment, Effect, EntryKind, NewEntries, Prepared, RunCursor, Signals},
};

use super::{Report, Step, Task, live::LivePublisher};
use crate::{bucket::Bucket, time::now};

/// How long a run stays cached after its last step on this worker.
const CACHE_TIMEOUT: Duration = Duration::from_secs(60);

/// How often a call or a hook that takes long checks whether it has been cancelled.
const CANCEL_POLL: Duration = Duration::from_secs(1);

/// How long an append is retried during an outage of the bucket. An answer has been paid for, so
/// it is not given up quickly.
const OUTAGE_TIMEOUT: Duration = Duration::from_mins(2);

/// Makes the steps of all tenants' runs.
pub(crate) struct Steps {
    sessions: Sessions,
    bucket: Arc<Bucket>,
    /// By the session's key, and the thread's length when the run was asked for.
    runs: Mutex<HashMap<(String, u64), Arc<CachedRun>>>,
}

/// What a run's next step can reuse, if it comes to this worker too.
struct CachedRun {
    /// The cursor that the last step started from, and when that was.
    last_start: Mutex<(RunCursor, Instant)>,
    publisher: LivePublisher,
}

fn cache_key(run: &Assignment) -> (String, u64) {
    (run.key(), run.asked_at())
}

impl Steps {
    /// Steps are made with the agents, models and hooks of `sessions`.
    pub(crate) fn new(sessions: &Sessions, bucket: Arc<Bucket>) -> Self {
        Self { sessions: sessions.clone(), bucket, runs: Mutex::default() }
    }

    /// Makes a step. `is_retry` says that a worker may have begun it before.
    pub(crate) fn make<'a>(
        &'a self,
        step: &'a Step,
        is_retry: bool,
    ) -> BoxFuture<'a, Result<Report>> {
        Box::pin(async move {
            let cached = self.cached_run(step).await?;
            let mut cursor = cached.last_start.lock().0.clone();
            cursor.seek(step.at).await?;
            *cached.last_start.lock() = (cursor.clone(), Instant::now());

            let mut run = StepRun::new(cursor, &cached.publisher, step.task);
            // If the thread did not call for the effect even when the step was asked for, the
            // workflow's machine differs from this version's. It is replaced, as at the start.
            let sends_machine = step.task != Task::CatchUp && !run.is_wanted;
            let subagent = run.make(is_retry).await?;

            let StepRun { cursor, signals, .. } = run;
            let is_waiting = cursor.machine().effects().contains(&Effect::Wait);
            if is_waiting || subagent.is_some() {
                cursor.keep_spills_for_wait().await;
            }
            if cursor.machine().is_idle() {
                self.runs.lock().remove(&cache_key(&step.run));
            }
            Ok(Report {
                length: cursor.length(),
                signals: if sends_machine { Vec::new() } else { signals },
                machine: sends_machine.then(|| cursor.machine().clone()),
                deadline: is_waiting.then(|| cursor.deadline()),
                subagent,
            })
        })
    }

    async fn cached_run(&self, Step { run, at, .. }: &Step) -> Result<Arc<CachedRun>> {
        // The tenant's grants may have changed since the last step.
        // A tenant that is being removed is refused, but its cancelled runs must still reach their end.
        match self.sessions.host().tenant(run.tenant())?.authorize(Action::Enter).await {
            Err(error) if error.kind() != ErrorKind::Denied => return Err(error),
            _ => {}
        }
        if let Some(cached) = self.runs.lock().get(&cache_key(run)) {
            return Ok(Arc::clone(cached));
        }
        let publisher = LivePublisher::new(Arc::clone(&self.bucket), run.uid());
        let cursor = self.sessions.open_run(run, *at, publisher.listener()).await?;
        let cached = CachedRun { last_start: Mutex::new((cursor, Instant::now())), publisher };
        Ok(Arc::clone(self.runs.lock().entry(cache_key(run)).or_insert(cached.into())))
    }

    /// Records in the session's events that a step has failed for good, which has ended its run.
    pub(crate) async fn give_up(&self, step: &Step, error: &Error) {
        if let Err(unsaved) = self.sessions.abort_run(&step.run, step.at, error).await {
            tracing::debug!("can't say why a run has failed: {unsaved}");
        }
    }

    /// Drops the cached runs that have gone on elsewhere, or are waiting.
    pub(crate) fn evict_idle(&self) -> BoxFuture<'_, ()> {
        let is_idle = |cached: &Arc<CachedRun>| {
            Arc::strong_count(cached) == 1 && cached.last_start.lock().1.elapsed() > CACHE_TIMEOUT
        };
        let idle: Vec<_> = (self.runs.lock().extract_if(|_, cached| is_idle(cached)))
            .map(|(_, cached)| cached.last_start.lock().0.clone())
            .collect();
        Box::pin(async move {
            for cursor in idle {
                cursor.disconnect().await;
            }
        })
    }
}

/// A step that is under way.
struct StepRun<'a> {
    cursor: RunCursor,
    publisher: &'a LivePublisher,
    task: Task,
    /// The signals of each entry since the step's start.
    signals: Vec<Signals>,
    /// True while the machine has listed the step's effect without a break. If it lists the effect
    /// again later, that belongs to a later step.
    is_wanted: bool,
    /// Whether a run has started or ended since the step's start.
    has_begun: bool,
}

impl<'a> StepRun<'a> {
    fn new(cursor: RunCursor, publisher: &'a LivePublisher, task: Task) -> Self {
        let is_wanted = is_listed(task, &cursor);
        Self { cursor, publisher, task, signals: Vec::new(), is_wanted, has_begun: false }
    }

    /// Returns a subagent's run, if that has to come first.
    async fn make(&mut self, is_retry: bool) -> Result<Option<Assignment>> {
        if is_retry || !self.is_wanted {
            self.catch_up().await?;
        }
        match self.task {
            Task::Begin => self.begin().await?,
            Task::Perform(effect) if self.is_wanted => return self.perform(effect, is_retry).await,
            Task::Perform(_) | Task::CatchUp => {}
        }
        Ok(None)
    }

    async fn begin(&mut self) -> Result<()> {
        while !self.has_begun {
            self.has_begun |= self.append(None).await?;
        }
        self.publisher.finish(self.cursor.length()).await;
        Ok(())
    }

    async fn perform(&mut self, effect: Effect, is_retry: bool) -> Result<Option<Assignment>> {
        if effect == Effect::Wait && self.cursor.deadline() > now() {
            return Ok(None);
        }
        if effect == Effect::CallModel && is_retry {
            self.cursor.notice("a worker has lost this turn; asking the model again");
            self.publisher.restart_text();
        }
        let work = match self.cursor.prepare(effect).await? {
            Prepared::Work(work) => work,
            Prepared::Subagent(run) => return Ok(Some(*run)),
        };
        if let Effect::Close(_) = effect {
            // A worker that was taken for lost may have found the sandbox of the next run.
            self.catch_up().await?;
            if self.is_wanted {
                self.save(work.await?).await?;
            }
            return Ok(None);
        }
        let publisher = self.publisher;
        let length = self.cursor.length();
        // A cancelled request to the model holds nothing up, so it can wait for Temporal to cancel
        // the step. A call holds its sandbox's lock.
        let is_request = matches!(effect, Effect::CallModel | Effect::Compact);
        let entries = tokio::select! {
            entries = work => entries?,
            never = publisher.keep_publishing(length) => match never {},
            () = self.until_unwanted(), if !is_request => return Ok(None),
        };
        publisher.finish(length).await;
        self.save(entries).await?;
        Ok(None)
    }

    /// Follows the thread until it no longer calls for this step's effect.
    async fn until_unwanted(&mut self) {
        while self.is_wanted {
            sleep(CANCEL_POLL).await;
            if let Err(error) = self.catch_up().await {
                tracing::debug!("can't look whether a step is cancelled: {error}");
            }
        }
    }

    async fn save(&mut self, entries: NewEntries) -> Result<()> {
        while self.is_wanted && !self.append(Some(&entries)).await? {}
        Ok(())
    }

    /// Appends `entries`, or without any the start of the run. If others have appended first, it
    /// catches up and returns false.
    async fn append(&mut self, entries: Option<&NewEntries>) -> Result<bool> {
        let start = Instant::now();
        let attempt = || {
            let mut cursor = self.cursor.clone();
            let entries = entries.cloned();
            async move {
                let signals = match entries {
                    Some(entries) => cursor.append(entries).await?,
                    None => cursor.begin().await?,
                };
                Ok(signals.map(|signals| (cursor, signals)))
            }
        };
        let backoff =
            ConstantBuilder::new().with_delay(Duration::from_millis(250)).without_max_times();
        let is_retryable = |error: &Error| {
            error.kind() == ErrorKind::Unavailable && start.elapsed() < OUTAGE_TIMEOUT
        };
        let appended = attempt.retry(backoff).when(is_retryable).await?;
        let Some((cursor, signals)) = appended else {
            self.catch_up().await?;
            return Ok(false);
        };
        self.cursor = cursor;
        self.signals.extend(signals);
        Ok(true)
    }

    async fn catch_up(&mut self) -> Result<()> {
        for entry in self.cursor.read_new().await? {
            let kind = entry.kind();
            self.signals.push(self.cursor.fold(entry));
            self.has_begun |= matches!(kind, EntryKind::Started | EntryKind::Ended);
            // After an answer, an effect that looks the same is that of the next turn.
            let is_new_turn = matches!(kind, EntryKind::Answer { .. });
            self.is_wanted &= !is_new_turn && is_listed(self.task, &self.cursor);
        }
        Ok(())
    }
}

fn is_listed(task: Task, cursor: &RunCursor) -> bool {
    matches!(task, Task::Perform(effect) if cursor.machine().effects().contains(&effect))
}
