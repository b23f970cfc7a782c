//! `date` and `touch`, which read dates with uutils' parser.
//!
//! uutils' own `date` brings ICU's calendars, for locales that a sandbox doesn't have.

mod date;
mod format;
mod time;
mod touch;

use toolcell_command::Command;

fn main() {
    toolcell_command::dispatch(&[
        Command { name: "date", main: date::main, error_code: 1 },
        Command { name: "touch", main: touch::main, error_code: 1 },
    ])
}
