//! The list of builtins.

use super::{
    alias, arguments::Given, command, compgen, control, declare, directory, getopts, jobs, limits,
    options, printf, read, test, trap, unset,
};
use crate::{
    state::Shell,
    text::{Bytes, integer, show},
    unwind::{Result, error, misuse},
};

type Run = fn(&mut Shell, &[Bytes]) -> Result<u8>;

pub(crate) struct Builtin {
    pub name: &'static str,
    pub run: Run,
    /// In POSIX mode, its errors end the shell and the assignments before it stay.
    pub is_special: bool,
}

const fn regular(name: &'static str, run: Run) -> Builtin {
    Builtin { name, run, is_special: false }
}

const fn special(name: &'static str, run: Run) -> Builtin {
    Builtin { name, run, is_special: true }
}

/// It is sorted by name.
pub(crate) static BUILTINS: [Builtin; 61] = [
    special(".", control::source),
    special(":", |_, _| Ok(0)),
    regular("[", test::bracket),
    regular("alias", alias::alias),
    regular("bg", no_job_control),
    regular("bind", interactive_only),
    special("break", control::break_loop),
    regular("builtin", command::builtin),
    regular("caller", control::caller),
    regular("cd", directory::cd),
    regular("command", command::command),
    regular("compgen", compgen::compgen),
    regular("complete", interactive_only),
    regular("compopt", interactive_only),
    special("continue", control::continue_loop),
    regular("declare", declare::declare),
    regular("dirs", directory::dirs),
    regular("disown", jobs::disown),
    regular("echo", printf::echo),
    regular("enable", command::enable),
    special("eval", control::eval),
    special("exec", command::exec),
    special("exit", control::exit),
    special("export", declare::export),
    regular("false", |_, _| Ok(1)),
    regular("fc", interactive_only),
    regular("fg", no_job_control),
    regular("getopts", getopts::getopts),
    regular("hash", command::hash),
    regular("help", |_, _| Err(error!("no help topics match: this shell has none"))),
    regular("history", history),
    regular("jobs", jobs::jobs),
    regular("kill", jobs::kill),
    regular("let", control::evaluate),
    regular("local", declare::local),
    regular("logout", |_, _| Err(error!("not login shell: use `exit'"))),
    regular("mapfile", read::mapfile),
    regular("popd", directory::popd),
    regular("printf", printf::printf),
    regular("pushd", directory::pushd),
    regular("pwd", directory::pwd),
    regular("read", read::read),
    regular("readarray", read::mapfile),
    special("readonly", declare::readonly),
    special("return", control::return_from),
    special("set", options::set),
    special("shift", control::shift),
    regular("shopt", options::shopt),
    special("source", control::source),
    regular("suspend", no_job_control),
    regular("test", test::test),
    special("times", limits::times),
    special("trap", trap::trap),
    regular("true", |_, _| Ok(0)),
    regular("type", command::type_of),
    regular("typeset", declare::declare),
    regular("ulimit", limits::ulimit),
    regular("umask", limits::umask),
    regular("unalias", alias::unalias),
    special("unset", unset::unset),
    regular("wait", jobs::wait),
];

pub(crate) fn find(name: &[u8]) -> Option<&'static Builtin> {
    let at =
        BUILTINS.binary_search_by(|builtin| builtin.name.bytes().cmp(name.iter().copied())).ok()?;
    Some(&BUILTINS[at])
}

fn no_job_control(_: &mut Shell, _: &[Bytes]) -> Result<u8> {
    Err(error!("no job control"))
}

/// The history is always empty, so there is nothing to list or to clear.
fn history(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    match Given::parse(arguments, "acd:nprsw")? {
        (given, _) if given.last_of("adnprsw").is_some() => interactive_only(shell, arguments),
        (_, [count, ..]) if integer(count).is_none() => {
            Err(error!("{}: numeric argument required", show(count)))
        }
        (_, [_, _, ..]) => Err(error!("too many arguments")),
        _ => Ok(0),
    }
}

fn interactive_only(_: &mut Shell, _: &[Bytes]) -> Result<u8> {
    Err(misuse!("not supported: this shell has no interactive mode"))
}
