//! Handles Ctrl-C and SIGTERM.

use std::{ffi::c_int, io, thread};

pub(crate) use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{iterator::Signals, low_level::emulate_default_handler};
use tokio::signal::unix::{SignalKind, signal};
use toolcell::stop_landings;

/// From now on, each of these signals lets a write to a mounted directory finish or undo itself,
/// and then ends the process as it otherwise would.
pub(crate) fn exit_between_writes(signals: &[c_int]) -> io::Result<()> {
    let mut signals = Signals::new(signals)?;
    let wait = move || {
        for signal in signals.forever() {
            stop_landings();
            // It fails only for a signal that it does not know.
            let _ = emulate_default_handler(signal);
        }
    };
    thread::Builder::new().name("toolcell-signals".into()).spawn(wait)?;
    Ok(())
}

/// Catches SIGTERM and Ctrl-C from now on, and returns a future that ends at the first of them.
pub(crate) fn until_signal() -> io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
