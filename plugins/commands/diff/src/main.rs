//! `diff` and `cmp`, which compare files, and `patch`, which applies what `diff` prints.

mod cmp;
mod diff;
mod patch;
mod quote;

use toolcell_command::{Command, dispatch};

fn main() {
    dispatch(&[
        Command { name: "cmp", main: cmp::main, error_code: 2 },
        Command { name: "diff", main: diff::main, error_code: 2 },
        Command { name: "patch", main: patch::main, error_code: 2 },
    ])
}
