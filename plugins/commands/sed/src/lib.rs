//! `sed` and `grep`. They are a library so that a fuzzer can reach the parser of sed's scripts.

mod grep;
mod sed;

pub use sed::check_script;
use toolcell_command::Command;
use toolcell_regex::Dialect;

/// The commands of this group.
pub const COMMANDS: [Command; 4] = [
    Command {
        name: "egrep",
        main: |parser| grep::main(parser, Some(Dialect::Egrep)),
        error_code: 2,
    },
    Command {
        name: "fgrep",
        main: |parser| grep::main(parser, Some(Dialect::Literal)),
        error_code: 2,
    },
    Command { name: "grep", main: |parser| grep::main(parser, None), error_code: 2 },
    Command { name: "sed", main: sed::main, error_code: sed::IO_ERROR },
];
