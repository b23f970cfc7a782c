//! The commands that look for files, and run others on them.

mod arguments;
mod directory;
mod find;
mod mode;
mod time;
mod tree;
mod which;
mod xargs;

use toolcell_command::Command;

fn main() {
    toolcell_command::dispatch(&[
        Command { name: "find", main: find::main, error_code: 1 },
        Command { name: "tree", main: tree::main, error_code: 1 },
        Command { name: "which", main: which::main, error_code: 2 },
        Command { name: "xargs", main: xargs::main, error_code: 1 },
    ])
}
