//! `alias` and `unalias`.

use std::rc::Rc;

use bstr::ByteSlice;

use super::arguments::{Given, for_each, sorted};
use crate::{
    state::{Flag, Shell},
    text::{Bytes, join, quote, show},
    unwind::{Result, error, misuse},
};

pub(crate) fn alias(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, operands) = Given::parse(arguments, "p")?;
    let as_commands = given.has(b'p') || !shell.is(Flag::Posix);
    if operands.is_empty() || given.has(b'p') {
        for name in sorted(shell.aliases.keys()) {
            print(shell, &name, as_commands)?;
        }
    }
    for_each(shell, "alias", operands, &mut |shell, operand| match operand.split_once_str("=") {
        None | Some(([], _)) => print(shell, operand, as_commands),
        Some((name, _)) if name.find_byteset(" \t\n|&;()<>'\"\\`$/").is_some() => {
            Err(error!("`{}': invalid alias name", show(name)))
        }
        Some((name, value)) => {
            Rc::make_mut(&mut shell.aliases).insert(name.to_vec(), value.to_vec());
            Ok(0)
        }
    })
}

pub(crate) fn print(shell: &Shell, name: &[u8], as_command: bool) -> Result<u8> {
    let value = shell.aliases.get(name).ok_or_else(|| error!("{}: not found", show(name)))?;
    let command = if name.starts_with(b"-") { "alias -- " } else { "alias " };
    shell
        .print_line(&join!(if as_command { command } else { "" }, name, "=", quote::single(value)))
        .map(|()| 0)
}

pub(crate) fn unalias(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, operands) = Given::parse(arguments, "a")?;
    if given.has(b'a') {
        shell.aliases = Rc::default();
        return Ok(0);
    }
    if operands.is_empty() {
        return Err(misuse!("usage: unalias [-a] name [name ...]"));
    }
    for_each(shell, "unalias", operands, &mut |shell, name| {
        let removed = Rc::make_mut(&mut shell.aliases).remove(name);
        removed.map(|_| 0).ok_or_else(|| error!("{}: not found", show(name)))
    })
}
