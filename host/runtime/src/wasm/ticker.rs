//! The clock that interrupts running guests.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, Thread},
    time::Duration,
};

/// The longest that a guest keeps its thread from other tasks.
const TICK: Duration = Duration::from_millis(2);

#[derive(Default)]
struct Shared {
    running: AtomicUsize,
    /// Whether a guest has started since the last tick.
    busy: AtomicBool,
    stop: AtomicBool,
}

/// Ticks from a thread of its own, since the executor's may all be running guests.
/// That thread sleeps when no guest has run for a whole tick.
pub(super) struct Ticker {
    shared: Arc<Shared>,
    thread: Thread,
}

/// Keeps the ticker going while it lives.
pub(crate) struct Running<'a>(&'a Shared);

impl Ticker {
    pub(super) fn start(engine: wasmtime::Engine) -> io::Result<Self> {
        let shared = Arc::new(Shared::default());
        let state = Arc::clone(&shared);
        let tick = move || {
            while !state.stop.load(SeqCst) {
                if state.busy.swap(false, SeqCst) || state.running.load(SeqCst) > 0 {
                    thread::sleep(TICK);
                    engine.increment_epoch();
                } else {
                    thread::park();
                }
            }
        };
        let thread =
            thread::Builder::new().name("toolcell-ticker".into()).spawn(tick)?.thread().clone();
        Ok(Self { shared, thread })
    }

    pub(super) fn run(&self) -> Running<'_> {
        self.shared.running.fetch_add(1, SeqCst);
        if !self.shared.busy.load(SeqCst) && !self.shared.busy.swap(true, SeqCst) {
            self.thread.unpark();
        }
        Running(&self.shared)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, SeqCst);
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.shared.stop.store(true, SeqCst);
        self.thread.unpark();
    }
}
