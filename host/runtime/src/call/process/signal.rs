//! Signals, which have the numbers of Linux.

use std::sync::OnceLock;

use parking_lot::Mutex;
use tokio::sync::Notify;

pub(super) const SIGABRT: u8 = 6;
pub(super) const SIGKILL: u8 = 9;
pub(super) const SIGPIPE: u8 = 13;
const LAST: u8 = 64;

/// SIGCHLD, SIGCONT, SIGURG and SIGWINCH, which do nothing unless they are caught.
const HARMLESS: [u8; 4] = [17, 18, 23, 28];

/// SIGSTOP, SIGTSTP, SIGTTIN and SIGTTOU.
const STOPPING: [u8; 4] = [19, 20, 21, 22];

/// The trap by which a signal ends a process in the middle of a call to the host.
#[derive(Debug, thiserror::Error)]
#[error("it was ended by signal {0}")]
pub(crate) struct Killed(pub(crate) u8);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SignalAction {
    Default,
    Ignore,
    Catch,
}

/// Refuses a signal that can't be sent.
pub(super) fn check(signal: u8) -> Result<(), String> {
    if signal > LAST {
        return Err(format!("there is no signal {signal}"));
    }
    if STOPPING.contains(&signal) {
        return Err("a process in a sandbox can't be stopped and continued".into());
    }
    Ok(())
}

/// What signals do to one process, and which it has had.
#[derive(Default)]
pub(crate) struct Signals {
    sets: Mutex<Sets>,
    /// The signal that ends the process.
    fatal: OnceLock<u8>,
    killed: Notify,
}

/// Each set has a bit for each signal.
#[derive(Default)]
struct Sets {
    ignored: u128,
    caught: u128,
    pending: u128,
    /// Whether one has been caught since the process last looked.
    has_news: bool,
}

impl Signals {
    /// Those of a new child.
    pub(super) fn inherit(&self) -> Self {
        let sets = Sets { ignored: self.sets.lock().ignored, ..Sets::default() };
        Self { sets: sets.into(), ..Self::default() }
    }

    pub(crate) fn set_action(&self, signal: u8, action: SignalAction) {
        if signal == SIGKILL || signal > LAST {
            return;
        }
        let with = |set: u128, is_in: bool| set & !(1 << signal) | u128::from(is_in) << signal;
        let mut sets = self.sets.lock();
        sets.ignored = with(sets.ignored, action == SignalAction::Ignore);
        sets.caught = with(sets.caught, action == SignalAction::Catch);
    }

    /// Returns whether the signal ends the process.
    pub(super) fn send(&self, signal: u8) -> bool {
        let bit = 1 << signal;
        let mut sets = self.sets.lock();
        if sets.caught & bit != 0 {
            sets.pending |= bit;
            sets.has_news = true;
            return false;
        }
        if sets.ignored & bit != 0 || HARMLESS.contains(&signal) {
            return false;
        }
        self.fatal.get_or_init(|| signal);
        self.killed.notify_one();
        true
    }

    /// Takes the lowest of the signals that have been caught.
    pub(crate) fn take_caught(&self) -> Option<u8> {
        let mut sets = self.sets.lock();
        sets.has_news = false;
        let signal = sets.pending.trailing_zeros();
        sets.pending &= !1_u128.checked_shl(signal)?;
        Some(signal as u8)
    }

    /// Whether a signal has been caught since the last call of this or of [`Self::take_caught`].
    pub(super) fn interrupts_wait(&self) -> bool {
        std::mem::take(&mut self.sets.lock().has_news)
    }

    pub(crate) fn fatal(&self) -> Option<u8> {
        self.fatal.get().copied()
    }

    /// Waits for a signal that ends the process.
    pub(super) async fn wait_for_fatal(&self) -> u8 {
        loop {
            if let Some(signal) = self.fatal() {
                return signal;
            }
            self.killed.notified().await;
        }
    }
}
