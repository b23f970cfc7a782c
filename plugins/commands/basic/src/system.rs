//! Commands that describe the user and the machine, which are the same in every sandbox.

use std::ffi::OsString;

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result,
    arguments::number,
    fail,
    report::{Context, for_each, print, quote},
};
use toolcell_os as os;

use crate::util::{USER, USER_ID};

const MACHINE: &str = "wasm32";

/// Prints `answer`, for a command that takes no arguments.
fn answer(mut parser: Parser, answer: &str, help: &str) -> Result<u8> {
    match parser.next()? {
        None => print(answer),
        Some(Long("help")) => print(help),
        Some(other) => Err(other.unexpected().into()),
    }
}

pub(crate) fn arch(parser: Parser) -> Result<u8> {
    answer(parser, MACHINE, "Usage: arch\n\nPrints the machine's architecture.")
}

pub(crate) fn groups(parser: Parser) -> Result<u8> {
    answer(parser, USER, "Usage: groups\n\nPrints the user's groups.")
}

pub(crate) fn whoami(parser: Parser) -> Result<u8> {
    answer(parser, USER, "Usage: whoami\n\nPrints the user's name.")
}

pub(crate) fn id(mut parser: Parser) -> Result<u8> {
    const HELP: &str = "\
Usage: id [-u | -g | -G] [-n] [-r] [USER]

Describes the sandbox's one user. Prints only the id of the user (-u), of its group (-g) or of all
its groups (-G), or with -n the name. The real ids (-r) are the effective ones.";

    let mut is_one_value = false;
    let mut as_name = false;
    let mut is_real = false;
    while let Some(argument) = parser.next()? {
        match argument {
            Short('u' | 'g' | 'G') | Long("user" | "group" | "groups") => is_one_value = true,
            Short('n') | Long("name") => as_name = true,
            Short('r') | Long("real") => is_real = true,
            Long("help") => return print(HELP),
            Value(user) if user == USER || user == *USER_ID.to_string() => {}
            Value(user) => fail!("{}: no such user", quote(&user)),
            other => return Err(other.unexpected().into()),
        }
    }
    if is_one_value {
        return if as_name { print(USER) } else { print(USER_ID) };
    }
    if as_name || is_real {
        fail!("cannot print only names or real IDs in default format");
    }
    print(format_args!("uid={USER_ID}({USER}) gid={USER_ID}({USER}) groups={USER_ID}({USER})"))
}

pub(crate) fn uname(mut parser: Parser) -> Result<u8> {
    const HELP: &str = "\
Usage: uname [-asnrvmpio]

Prints the system's name (-s), node name (-n), release (-r), version (-v), machine (-m), processor
(-p), platform (-i) and operating system (-o), or all that are known (-a). The name is Linux, so
that scripts choose GNU's options.";
    const FIELDS: [(char, &str, &str); 8] = [
        ('s', "kernel-name", "Linux"),
        ('n', "nodename", "sandbox"),
        ('r', "kernel-release", env!("CARGO_PKG_VERSION")),
        ('v', "kernel-version", "toolcell"),
        ('m', "machine", MACHINE),
        ('p', "processor", "unknown"),
        ('i', "hardware-platform", "unknown"),
        ('o', "operating-system", "GNU/Linux"),
    ];

    let mut wanted = String::new();
    while let Some(argument) = parser.next()? {
        let field =
            FIELDS.iter().find(|(short, long, _)| [Short(*short), Long(long)].contains(&argument));
        match (field, argument) {
            (Some((short, ..)), _) => wanted.push(*short),
            (_, Short('a') | Long("all")) => wanted.push_str("snrvmo"),
            (_, Long("help")) => return print(HELP),
            (_, other) => return Err(other.unexpected().into()),
        }
    }
    if wanted.is_empty() {
        wanted.push('s');
    }
    let chosen = FIELDS.iter().filter(|(short, ..)| wanted.contains(*short));
    print(chosen.map(|(.., value)| *value).collect::<Vec<_>>().join(" "))
}

pub(crate) fn nproc(mut parser: Parser) -> Result<u8> {
    const HELP: &str = "\
Usage: nproc [--all] [--ignore=N]

Prints the number of processors, less N but at least 1. A sandbox has one.";
    const PROCESSORS: u32 = 1;

    let mut ignored = 0;
    while let Some(argument) = parser.next()? {
        match argument {
            Long("all") => {}
            Long("ignore") => ignored = number(&mut parser)?,
            Long("help") => return print(HELP),
            other => return Err(other.unexpected().into()),
        }
    }
    print(PROCESSORS.saturating_sub(ignored).max(1))
}

pub(crate) fn tty(mut parser: Parser) -> Result<u8> {
    match parser.next()? {
        None => print("not a tty").map(|_| 1),
        Some(Short('s') | Long("silent" | "quiet")) => Ok(1),
        Some(Long("help")) => print(
            "Usage: tty [-s]\n\nFails, since a sandbox has no terminal. With -s it says nothing.",
        ),
        Some(other) => Err(other.unexpected().into()),
    }
}

pub(crate) fn sync(mut parser: Parser) -> Result<u8> {
    const HELP: &str = "\
Usage: sync [FILE]...

Only checks that the files exist. All that a command line writes is committed when it ends.";

    let mut names: Vec<OsString> = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    for_each(names, |name| os::metadata(&name).map(|_| ()).cannot("open", &name))
}
