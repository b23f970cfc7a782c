//! `date` and `touch`.

mod date;
mod modified;
mod touch;

use toolcell_command::Command;

fn main() {
    toolcell_command::dispatch(&[
        Command { name: "date", main: date::main, error_code: 1 },
        Command { name: "touch", main: touch::main, error_code: 1 },
    ])
}
