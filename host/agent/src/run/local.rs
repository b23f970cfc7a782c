//! The default executor, which makes a run in the task that asks for it.

use std::{
    convert::Infallible,
    future::{pending, poll_fn},
    task::Poll,
    time::Duration,
};

use async_trait::async_trait;
use futures_util::{FutureExt, future::BoxFuture};
use tokio::time::{Instant, sleep};
use toolcell::{Error, ErrorKind, Result};

use super::{
    EntryKind, Executor, RunCursor, RunEnd, Setup, Watch,
    effects::{self, Work},
};
use crate::{machine::Effect, thread::Entry};

/// A run polls for what other processes have added to its thread. The interval grows from the
/// first of these to the second while nothing happens.
const MIN_POLL: Duration = Duration::from_millis(200);
const MAX_POLL: Duration = Duration::from_secs(5);

pub(crate) struct LocalExecutor;

#[async_trait]
impl Executor for LocalExecutor {
    fn runs_in_process(&self) -> bool {
        true
    }

    /// The run lock excludes only the processes of this machine.
    fn check(&self, setup: &Setup<'_>) -> Result<()> {
        if setup.host.is_clustered() {
            let why =
                "the host is of a cluster, so its sessions need `toolcell_cluster::Clustered` too";
            return Err(Error::new(ErrorKind::Config, why));
        }
        Ok(())
    }

    async fn execute(&self, run: &mut RunCursor) -> Result<RunEnd> {
        LocalRun { run, under_way: Vec::new() }.run_to_end().await?;
        Ok(RunEnd::Own)
    }

    async fn is_running(&self, _key: &str) -> Result<bool> {
        Ok(false)
    }

    async fn wake(&self, _key: &str, _length: u64) -> Result<()> {
        Ok(())
    }

    fn watch(&self, watch: Watch) -> BoxFuture<'static, Result<Infallible>> {
        watch.session.lock.followers(&watch.session.header.uid).add(&watch.listener);
        Box::pin(async move {
            let _registered = watch;
            pending().await
        })
    }
}

struct LocalRun<'a> {
    run: &'a mut RunCursor,
    under_way: Vec<(Effect, Work)>,
}

impl LocalRun<'_> {
    async fn run_to_end(&mut self) -> Result<()> {
        let context = self.run.context.clone();
        let mut started = vec![context.started()];
        while self.run.cursor.append(&mut started).await?.is_none() {
            self.catch_up().await?;
        }
        context.warn_of_missing_tools();
        let mut last_activity = Instant::now();
        while !self.run.machine().is_idle() {
            context.renew_spills(&self.run.cursor.thread).await;
            self.reconcile();
            let poll_interval = (last_activity.elapsed() / 20).clamp(MIN_POLL, MAX_POLL);
            tokio::select! {
                biased;
                (effect, entries) = next_finished(&mut self.under_way) => {
                    self.save(effect, entries?).await?;
                    last_activity = Instant::now();
                    if self.run.machine().effects() == [Effect::Wait] {
                        self.run.keep_spills_for_wait().await;
                    }
                    // With a model and tools that never wait, no other task would get to run.
                    tokio::task::consume_budget().await;
                }
                () = context.session.lock.appended.notified() => self.catch_up().await?,
                () = sleep(poll_interval) => self.catch_up().await?,
            }
        }
        Ok(())
    }

    /// Drops the effects that the machine no longer lists, and starts those that are new.
    fn reconcile(&mut self) {
        let wanted = self.run.machine().effects();
        self.under_way.retain(|(effect, _)| wanted.contains(effect));
        let is_alone = wanted.len() == 1;
        for effect in wanted {
            if !self.under_way.iter().any(|(other, _)| *other == effect) {
                let context = self.run.context.clone();
                let work = effects::start(context, &self.run.cursor.thread, effect, is_alone);
                self.under_way.push((effect, work));
            }
        }
    }

    /// Saves an effect's entries, unless what others have added meanwhile has made it obsolete.
    async fn save(&mut self, effect: Effect, mut entries: Vec<Entry>) -> Result<()> {
        while self.run.machine().effects().contains(&effect)
            && self.run.cursor.append(&mut entries).await?.is_none()
        {
            self.catch_up().await?;
        }
        Ok(())
    }

    async fn catch_up(&mut self) -> Result<()> {
        for entry in self.run.read_new().await? {
            // The run lock prevents this, unless several machines share the threads' storage.
            if entry.kind() == EntryKind::Started {
                let id = self.run.context.session.id();
                let why = format!("another machine has taken over the session `{id}`");
                return Err(Error::new(ErrorKind::Conflict, why));
            }
            self.run.fold(entry);
        }
        Ok(())
    }
}

/// Takes out the first effect to end. All effects share this task, so dropping one stops it at once.
async fn next_finished(under_way: &mut Vec<(Effect, Work)>) -> (Effect, Result<Vec<Entry>>) {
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
