//! The background thread for work that no call should wait for, or fail because of.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use super::{StateDir, calls, gc, spills, usage};
use crate::{Error, Result, settings::Occasion};

/// One bounded step of a chore. Returns whether there is more to do at once.
type Chore = fn(&StateDir) -> Result<bool>;

const CHORES: [(&str, Chore); 2] =
    [("sweep expired spills", spills::sweep), ("forget old named calls", calls::sweep)];

/// The handle of the maintenance thread. Dropping it stops the thread after its current step. The
/// first round always runs, so short-lived processes keep the state tidy too.
pub(super) struct Maintenance {
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Maintenance {
    pub(super) fn start(state: &Arc<StateDir>) -> Result<Self> {
        let stop = Arc::new(AtomicBool::new(false));
        let thread = thread::Builder::new().name("toolcell-maintenance".into()).spawn({
            let state = Arc::clone(state);
            let stop = Arc::clone(&stop);
            move || work(&state, &stop)
        });
        let thread = thread.map_err(Error::io("starting a thread"))?;
        state.db.maintenance.get_or_init(|| thread.thread().clone());
        Ok(Self { stop, thread: Some(thread) })
    }
}

impl Drop for Maintenance {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Release);
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            // If the thread has panicked, that has been reported already.
            let _ = thread.join();
        }
    }
}

fn work(state: &Arc<StateDir>, stop: &AtomicBool) {
    let limits = &state.settings.limits;
    let interval = limits.spill_ttl.min(limits.named_call_ttl);
    let interval = interval.clamp(Duration::from_millis(100), Duration::from_secs(60));
    let mut due = Instant::now();
    let mut count_due = Instant::now();
    loop {
        if Instant::now() >= due {
            let mut more = false;
            for (name, chore) in CHORES {
                more |= chore(state)
                    .inspect_err(|error| tracing::warn!("can't {name}: {error}"))
                    .unwrap_or(false);
            }
            if let Err(error) = tidy_if_due(state, stop) {
                tracing::warn!("can't tidy the state: {error}");
            }
            due = Instant::now() + if more { Duration::from_millis(10) } else { interval };
        }
        if let Err(error) = state.db.checkpoint() {
            tracing::warn!("can't checkpoint: {error}");
        }
        if Instant::now() >= count_due && save_usage(state) {
            count_due = Instant::now() + Duration::from_secs(1);
        }
        if !stop.load(Ordering::Acquire) {
            let next = if state.usage.is_empty() { due } else { due.min(count_due) };
            thread::park_timeout(next.saturating_duration_since(Instant::now()));
        }
        if stop.load(Ordering::Acquire) {
            save_usage(state);

            return;
        }
    }
}

/// Saves the usage that is counted in memory, and returns whether there was any.
fn save_usage(state: &StateDir) -> bool {
    let has_any = !state.usage.is_empty();
    if has_any && let Err(error) = usage::save(state) {
        tracing::warn!("can't save what tenants have used: {error}");
    }
    has_any
}

/// A round can take long, so the log is checkpointed meanwhile. The round is given up soon after
/// the process wants to end.
fn tidy_if_due(state: &Arc<StateDir>, stop: &AtomicBool) -> Result<()> {
    const GRACE: Duration = Duration::from_millis(250);
    if !gc::claim_round(state)? {
        return Ok(());
    }
    let meanwhile = async {
        while !stop.load(Ordering::Acquire) {
            tokio::time::sleep(Duration::from_millis(20)).await;
            state.db.checkpoint()?;
        }
        tokio::time::sleep(GRACE).await;
        Ok(())
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    runtime.map_err(Error::io("starting a runtime"))?.block_on(async {
        tokio::select! {
            tidied = gc::run(state, Occasion::Due) => tidied.map(|_| ()),
            given_up = meanwhile => given_up,
        }
    })
}
