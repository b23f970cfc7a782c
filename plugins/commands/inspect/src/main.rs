//! The commands that show what is in a file that may not be text, and `hostname`.

mod file;
mod hexdump;
mod hostname;
mod input;
mod shasum;
mod strings;
mod xxd;

use toolcell_command::{Command, dispatch};

fn main() {
    dispatch(&[
        Command { name: "file", main: file::main, error_code: 1 },
        Command { name: "hexdump", main: hexdump::main, error_code: 1 },
        Command { name: "hostname", main: hostname::main, error_code: 255 },
        Command { name: "shasum", main: shasum::main, error_code: 1 },
        Command { name: "strings", main: strings::main, error_code: 1 },
        Command { name: "xxd", main: xxd::main, error_code: 1 },
    ])
}
