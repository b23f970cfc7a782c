//! Ending at Ctrl-C or SIGTERM, but not in the middle of a write to the user's directory.

use std::{ffi::c_int, io, thread};

pub(crate) use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{iterator::Signals, low_level::emulate_default_handler};
use toolcell::layers::stop_landings;

/// From now on, each of these signals lets a write to a mounted directory finish or undo itself,
/// and then ends the process as it otherwise would.
pub(crate) fn end_between_landings(signals: &[c_int]) -> io::Result<()> {
    let mut signals = Signals::new(signals)?;
    let wait = move || {
        for signal in signals.forever() {
            stop_landings();
            // It fails only for a signal that it does not know.
            let _ = emulate_default_handler(signal);
        }
    };
    thread::Builder::new().name("toolcell-signals".into()).spawn(wait).map(drop)
}
