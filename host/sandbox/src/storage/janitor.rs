//! The thread that does what no call should wait for, or fail because of.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use super::Storage;
use crate::{Error, Result, meter, named, retention::Occasion, spill, tidy};

/// One bounded step of a chore. Returns whether there is more to do at once.
type Chore = fn(&Storage) -> Result<bool>;

const CHORES: [(&str, Chore); 2] =
    [("sweep expired spills", spill::sweep), ("forget old named calls", named::sweep)];

/// Stops its thread when dropped, after the step in hand. The first round always runs, so
/// short-lived processes keep the state tidy too.
pub(crate) struct Janitor {
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Janitor {
    pub(crate) fn start(storage: &Arc<Storage>) -> Result<Self> {
        let stop = Arc::new(AtomicBool::new(false));
        let thread = thread::Builder::new().name("toolcell-janitor".into()).spawn({
            let (storage, stop) = (Arc::clone(storage), Arc::clone(&stop));
            move || work(&storage, &stop)
        });
        let thread = thread.map_err(Error::io("starting a thread"))?;
        storage.db.janitor.get_or_init(|| thread.thread().clone());
        Ok(Self { stop, thread: Some(thread) })
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Release);
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            drop(thread.join());
        }
    }
}

fn work(storage: &Arc<Storage>, stop: &AtomicBool) {
    let limits = &storage.settings.limits;
    let interval = limits.spill_ttl.min(limits.named_call_ttl);
    let interval = interval.clamp(Duration::from_millis(100), Duration::from_secs(60));
    let (mut due, mut count_due) = (Instant::now(), Instant::now());
    loop {
        if Instant::now() >= due {
            let mut more = false;
            for (name, chore) in CHORES {
                more |= chore(storage)
                    .inspect_err(|error| tracing::warn!("can't {name}: {error}"))
                    .unwrap_or(false);
            }
            if let Err(error) = tidy_if_due(storage, stop) {
                tracing::warn!("can't tidy the state: {error}");
            }
            due = Instant::now() + if more { Duration::from_millis(10) } else { interval };
        }
        if let Err(error) = storage.db.checkpoint() {
            tracing::warn!("can't checkpoint: {error}");
        }
        if Instant::now() >= count_due && save_usage(storage) {
            count_due =
                Instant::now() + Duration::from_secs(if storage.remote.is_some() { 5 } else { 1 });
        }
        if !stop.load(Ordering::Acquire) {
            let next = if storage.meter.is_saved() { due } else { due.min(count_due) };
            thread::park_timeout(next.saturating_duration_since(Instant::now()));
        }
        if stop.load(Ordering::Acquire) {
            save_usage(storage);
            storage.remote.as_ref().inspect(|remote| remote.finish());
            return;
        }
    }
}

/// Returns whether there was any.
fn save_usage(storage: &Storage) -> bool {
    let has_any = !storage.meter.is_saved();
    if has_any && let Err(error) = meter::save(storage) {
        tracing::warn!("can't save what tenants have used: {error}");
    }
    has_any
}

/// Tidying can take long, so the log is checkpointed meanwhile, and it is given up soon after
/// the process wants to end.
fn tidy_if_due(storage: &Arc<Storage>, stop: &AtomicBool) -> Result<()> {
    const GRACE: Duration = Duration::from_millis(250);
    // A bucket is tidied for all its machines by one, which the cluster picks.
    if storage.remote.is_some() || !tidy::claim(storage)? {
        return Ok(());
    }
    let meanwhile = async {
        while !stop.load(Ordering::Acquire) {
            tokio::time::sleep(Duration::from_millis(20)).await;
            storage.db.checkpoint()?;
        }
        tokio::time::sleep(GRACE).await;
        Ok(())
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    runtime.map_err(Error::io("starting a runtime"))?.block_on(async {
        tokio::select! {
            tidied = tidy::run(storage, Occasion::Due) => tidied.map(drop),
            given_up = meanwhile => given_up,
        }
    })
}
