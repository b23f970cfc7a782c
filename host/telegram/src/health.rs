//! Whether the channel can accept more work.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    #[default]
    Off,
    /// The channel would accept an update, but has not reached Telegram yet.
    Ready,
    Receiving,
}

#[derive(Default)]
pub(crate) struct Health {
    phase: Mutex<Phase>,
    /// How many messages wait because Telegram is failing.
    stuck: AtomicUsize,
}

/// Counts a message as stuck until it is dropped.
pub(crate) struct StuckGuard<'a>(&'a AtomicUsize);

impl Health {
    pub(crate) fn set(&self, phase: Phase) {
        *self.phase.lock() = phase;
    }

    pub(crate) fn phase(&self) -> Phase {
        *self.phase.lock()
    }

    pub(crate) fn count_stuck(&self) -> StuckGuard<'_> {
        self.stuck.fetch_add(1, Relaxed);
        StuckGuard(&self.stuck)
    }

    pub(crate) fn is_delivering(&self) -> bool {
        self.phase() == Phase::Receiving && self.stuck.load(Relaxed) == 0
    }
}

impl Drop for StuckGuard<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}
