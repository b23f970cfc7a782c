//! The coreutils that are typed most, and those that need more of a system than WASI has: modes,
//! processes, or a stdin that can seek.
//!
//! The first `ls` waits for this group to compile, so it has no regular expressions, and none of
//! what uutils brings along.
//!
//! Some are here because those of uutils 0.12 fall short on WASI: `sort`, `tac` and `dd` need
//! threads or all of their input in memory, `paste` writes each line on its own, and `dirname`,
//! `pr` and `split` give other results than GNU's.

mod files;
mod processes;
mod system;
mod text;
mod util;

use toolcell_command::{Command, Result};

const COMMANDS: &[Command] = &[
    command("arch", system::arch, 1),
    command("cat", text::cat::main, 1),
    command("chmod", files::chmod::main, 1),
    command("cp", files::cp::main, 1),
    command("dd", files::dd::main, 1),
    command("dirname", files::dirname::main, 1),
    command("du", files::du::main, 1),
    command("env", processes::env::main, 125),
    command("groups", system::groups, 1),
    command("head", text::head::main, 1),
    command("id", system::id, 1),
    command("install", files::install::main, 1),
    command("ln", files::ln::main, 1),
    command("ls", files::ls::main, 2),
    command("mkdir", files::mkdir::main, 1),
    command("mktemp", files::mktemp::main, 1),
    command("mv", files::mv::main, 1),
    command("nice", processes::wrappers::nice, 125),
    command("nl", text::nl::main, 1),
    command("nohup", processes::wrappers::nohup, 125),
    command("nproc", system::nproc, 1),
    command("paste", text::paste::main, 1),
    command("pr", text::pr::main, 1),
    command("printenv", processes::env::printenv, 2),
    command("rm", files::rm::main, 1),
    command("sleep", processes::sleep::main, 1),
    command("sort", text::sort::main, 2),
    command("split", text::split::main, 1),
    command("stat", files::stat::main, 1),
    command("stdbuf", processes::wrappers::stdbuf, 125),
    command("sync", system::sync, 1),
    command("tac", text::tac::main, 1),
    command("tail", text::tail::main, 1),
    command("timeout", processes::timeout::main, 125),
    command("tty", system::tty, 2),
    command("uname", system::uname, 1),
    command("unlink", files::rm::unlink, 1),
    command("wc", text::wc::main, 1),
    command("whoami", system::whoami, 1),
];

const fn command(
    name: &'static str,
    main: fn(lexopt::Parser) -> Result<u8>,
    error_code: u8,
) -> Command {
    Command { name, main, error_code }
}

fn main() {
    toolcell_command::dispatch(COMMANDS)
}
