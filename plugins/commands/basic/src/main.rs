//! The coreutils that are typed most, and those for files and processes.
//!
//! The first `ls` waits for this group to compile, so it has no regular expressions.

mod files;
mod processes;
mod system;
mod text;
mod util;

use toolcell_command::Command;

const COMMANDS: &[Command] = &[
    Command::new("arch", system::arch, 1),
    Command::new("basename", files::basename::main, 1),
    Command::new("cat", text::cat::main, 1),
    Command::new("chmod", files::chmod::main, 1),
    Command::new("cp", files::cp::main, 1),
    Command::new("dd", files::dd::main, 1),
    Command::new("dirname", files::dirname::main, 1),
    Command::new("du", files::du::main, 1),
    Command::new("env", processes::env::main, 125),
    Command::new("groups", system::groups, 1),
    Command::new("head", text::head::main, 1),
    Command::new("id", system::id, 1),
    Command::new("install", files::install::main, 1),
    Command::new("ln", files::ln::main, 1),
    Command::new("ls", files::ls::main, 2),
    Command::new("mkdir", files::mkdir::main, 1),
    Command::new("mktemp", files::mktemp::main, 1),
    Command::new("mv", files::mv::main, 1),
    Command::new("nice", processes::wrappers::nice, 125),
    Command::new("nl", text::nl::main, 1),
    Command::new("nohup", processes::wrappers::nohup, 125),
    Command::new("nproc", system::nproc, 1),
    Command::new("paste", text::paste::main, 1),
    Command::new("pathchk", files::pathchk::main, 1),
    Command::new("pr", text::pr::main, 1),
    Command::new("printenv", processes::env::printenv, 2),
    Command::new("readlink", files::links::readlink, 1),
    Command::new("realpath", files::links::realpath, 1),
    Command::new("rm", files::rm::main, 1),
    Command::new("rmdir", files::rmdir::main, 1),
    Command::new("shred", files::shred::main, 1),
    Command::new("sleep", processes::sleep::main, 1),
    Command::new("sort", text::sort::main, 2),
    Command::new("split", text::split::main, 1),
    Command::new("stat", files::stat::main, 1),
    Command::new("stdbuf", processes::wrappers::stdbuf, 125),
    Command::new("sync", system::sync, 1),
    Command::new("tac", text::tac::main, 1),
    Command::new("tail", text::tail::main, 1),
    Command::new("timeout", processes::timeout::main, 125),
    Command::new("truncate", files::truncate::main, 1),
    Command::new("tty", system::tty, 2),
    Command::new("uname", system::uname, 1),
    Command::new("unlink", files::rm::unlink, 1),
    Command::new("wc", text::wc::main, 1),
    Command::new("whoami", system::whoami, 1),
];

fn main() {
    toolcell_command::dispatch(COMMANDS)
}
