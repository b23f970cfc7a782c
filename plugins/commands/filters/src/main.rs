//! The filters of coreutils that need no regular expressions, but for those in the group `basic`.

mod comm;
mod cut;
mod decimal;
mod directive;
mod fields;
mod fmt;
mod fold;
mod join;
mod numfmt;
mod order;
mod ranges;
mod seq;
mod shuf;
mod tabs;
mod tee;
mod tr;
mod tsort;
mod uniq;
mod yes;

use toolcell_command::Command;

const COMMANDS: &[Command] = &[
    Command::new("comm", comm::main, 1),
    Command::new("cut", cut::main, 1),
    Command::new("expand", tabs::expand, 1),
    Command::new("fmt", fmt::main, 1),
    Command::new("fold", fold::main, 1),
    Command::new("join", join::main, 1),
    Command::new("numfmt", numfmt::main, 1),
    Command::new("seq", seq::main, 1),
    Command::new("shuf", shuf::main, 1),
    Command::new("tee", tee::main, 1),
    Command::new("tr", tr::main, 1),
    Command::new("tsort", tsort::main, 1),
    Command::new("unexpand", tabs::unexpand, 1),
    Command::new("uniq", uniq::main, 1),
    Command::new("yes", yes::main, 1),
];

fn main() {
    toolcell_command::dispatch(COMMANDS)
}
