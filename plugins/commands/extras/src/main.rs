//! The coreutils that are used less often, and need regular expressions or large numbers.

mod csplit;
mod dircolors;
mod expr;
mod factor;
mod ptx;

use toolcell_command::Command;

const COMMANDS: &[Command] = &[
    Command::new("csplit", csplit::main, 1),
    Command::new("dircolors", dircolors::main, 1),
    Command::new("expr", expr::main, 2),
    Command::new("factor", factor::main, 1),
    Command::new("ptx", ptx::main, 1),
];

fn main() {
    toolcell_command::dispatch(COMMANDS)
}
