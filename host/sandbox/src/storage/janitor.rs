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
use crate::{Error, Result, named, spill};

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

fn work(storage: &Storage, stop: &AtomicBool) {
    let limits = &storage.settings.limits;
    let interval = limits.spill_ttl.min(limits.named_call_ttl);
    let interval = interval.clamp(Duration::from_millis(100), Duration::from_secs(60));
    let mut due = Instant::now();
    loop {
        if Instant::now() >= due {
            let mut more = false;
            for (name, chore) in CHORES {
                more |= chore(storage)
                    .inspect_err(|error| tracing::warn!("can't {name}: {error}"))
                    .unwrap_or(false);
            }
            due = Instant::now() + if more { Duration::from_millis(10) } else { interval };
        }
        if let Err(error) = storage.db.checkpoint() {
            tracing::warn!("can't checkpoint: {error}");
        }
        if stop.load(Ordering::Acquire) {
            return;
        }
        thread::park_timeout(due.saturating_duration_since(Instant::now()));
        if stop.load(Ordering::Acquire) {
            return;
        }
    }
}
