//! `trap`.

use super::arguments::{Given, for_each};
use crate::{
    state::{Flag, Shell, traps},
    text::{self, Bytes, Text, join, quote, show},
    unwind::{Result, error, misuse},
};

pub(crate) fn trap(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, operands) = Given::parse(arguments, "lp")?;
    if given.has(b'l') {
        return list_signals(shell);
    }
    let shows_defaults = given.has(b'p') && shell.is(Flag::Posix);
    let (action, conditions) = match operands {
        [] => {
            return (0..=traps::RETURN)
                .try_for_each(|condition| print(shell, condition, shows_defaults))
                .map(|()| 0);
        }
        _ if given.has(b'p') => {
            return for_each(shell, "trap", operands, &mut |shell, name| {
                print(shell, condition(name)?, shows_defaults).map(|()| 0)
            });
        }
        [first, ..] if text::digits(first).is_some() && traps::parse(first).is_some() => {
            (None, operands)
        }
        [only] if traps::parse(only).is_some() && !shell.is(Flag::Posix) => (None, operands),
        [_] => return Err(misuse!("usage: trap [-lp] [[arg] signal_spec ...]")),
        [action, conditions @ ..] => {
            ((action != b"-").then(|| Text::new(action.clone())), conditions)
        }
    };
    let result = for_each(shell, "trap", conditions, &mut |shell, name| {
        shell.traps.set(condition(name)?, action.clone());
        Ok(0)
    });
    shell.signals.apply(&shell.traps);
    result
}

fn condition(name: &[u8]) -> Result<u8> {
    traps::parse(name).ok_or_else(|| error!("{}: invalid signal specification", show(name)))
}

fn print(shell: &Shell, condition: u8, shows_default: bool) -> Result<()> {
    let action = match shell.traps.shown(condition) {
        Some(action) => quote::single(action),
        None if shows_default => join!("-"),
        None => return Ok(()),
    };
    let prefix = if traps::is_signal(condition) && !shell.is(Flag::Posix) { " SIG" } else { " " };
    shell.print_line(&join!("trap -- ", action, prefix, traps::name(condition)))
}

pub(crate) fn list_signals(shell: &Shell) -> Result<u8> {
    let entry = |signal: u8| {
        let end = if signal.is_multiple_of(5) { '\n' } else { '\t' };
        format!("{signal:2}) SIG{}{end}", traps::name(signal))
    };
    shell.print_line((1..traps::DEBUG).map(entry).collect::<String>().as_bytes()).map(|()| 0)
}
