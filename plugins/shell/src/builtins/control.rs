//! The builtins that steer the script: `break`, `return`, `eval`, `source` and their like.

use std::rc::Rc;

use super::arguments::{after_dashes, operands};
use crate::{
    execution::Origin,
    state::{Flag, Input, Shell, traps},
    text::{self, Bytes, decimal, join, show},
    unwind::{Result, Unwind, error, io_error, misuse},
};

/// The only operand, which is a number. Several operands abort the command.
fn number(shell: &Shell, builtin: &str, arguments: &[Bytes]) -> Result<Option<i64>> {
    let Some((first, others)) = after_dashes(arguments).split_first() else { return Ok(None) };
    let number =
        text::integer(first).ok_or_else(|| error!("{}: numeric argument required", show(first)))?;
    if !others.is_empty() {
        return Err(shell.abort_input(error!("{builtin}: too many arguments")));
    }
    Ok(Some(number))
}

/// The status that `exit` or `return` is given, which is 2 if it is no number.
fn status(shell: &Shell, builtin: &str, arguments: &[Bytes], default: u8) -> Result<u8> {
    match number(shell, builtin, arguments) {
        Ok(number) => Ok(number.map_or(default, |number| number as u8)),
        Err(unwind) => shell.recover(builtin, Err(unwind)).map(|_| 2),
    }
}

pub(crate) fn exit(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let in_exit_trap =
        if shell.traps.running & 1 != 0 { shell.traps.interrupted_status } else { None };
    let status = status(shell, "exit", arguments, in_exit_trap.unwrap_or(shell.status))?;
    if shell.is_in_text && !shell.is_in_function() {
        return Err(Unwind::Exit(status));
    }
    // The trap runs here, where it still sees the variables of the running functions.
    Err(Unwind::Exit(shell.run_exit_trap(status)))
}

pub(crate) fn return_from(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let is_in_debug_trap = shell.traps.running & 1 << traps::DEBUG != 0;
    let before_trap = if is_in_debug_trap { None } else { shell.traps.interrupted_status };
    let status = status(shell, "return", arguments, before_trap.unwrap_or(shell.status))?;
    if shell.frames.len() <= usize::from(shell.input == Input::File) {
        return Err(misuse!("can only `return' from a function or sourced script"));
    }
    Err(Unwind::Return(status))
}

pub(crate) fn break_loop(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    leave_loop(shell, "break", arguments, |levels| Unwind::Break(levels, 0))
}

pub(crate) fn continue_loop(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    leave_loop(shell, "continue", arguments, Unwind::Continue)
}

fn leave_loop(
    shell: &Shell,
    builtin: &str,
    arguments: &[Bytes],
    unwind: fn(u32) -> Unwind,
) -> Result<u8> {
    if shell.loop_depth == 0 {
        if !shell.is(Flag::Posix) {
            shell.warn(&format_args!(
                "{builtin}: only meaningful in a `for', `while', or `until' loop"
            ));
        }
        return Ok(0);
    }
    Err(match number(shell, builtin, arguments) {
        Ok(None) => unwind(1),
        Ok(Some(levels @ 1..)) => unwind(levels.min(shell.loop_depth.into()) as u32),
        Ok(Some(levels)) => {
            shell.warn(&format_args!("{builtin}: {levels}: loop count out of range"));
            Unwind::Break(shell.loop_depth, 1)
        }
        Err(failure) => {
            shell.recover(builtin, Err(failure))?;
            Unwind::Exit(shell.status | 128)
        }
    })
}

pub(crate) fn shift(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let count = match number(shell, "shift", arguments) {
        Ok(count) => count.unwrap_or(1),
        // It does not end the shell in POSIX mode.
        Err(failure) => return shell.recover("shift", Err(failure)),
    };
    if count < 0 || count > shell.positional.len() as i64 {
        if count < 0 || shell.is(Flag::ShiftVerbose) {
            shell.warn(&format_args!("shift: {count}: shift count out of range"));
        }
        return Ok(1);
    }
    Rc::make_mut(&mut shell.positional).drain(..count as usize);
    Ok(0)
}

pub(crate) fn eval(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    shell.run_text(&operands(arguments)?.join(&b' '), Origin::Eval)
}

pub(crate) fn source(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (name, arguments) =
        operands(arguments)?.split_first().ok_or_else(|| misuse!("filename argument required"))?;
    let found = if shell.is(Flag::Sourcepath) { shell.find_script(name) } else { None };
    if found.is_none() && shell.is(Flag::Posix) && !name.contains(&b'/') {
        return Err(shell.report(error!(".: {}: file not found", show(name)), Unwind::Fatal(1)));
    }
    let path = found.as_ref().unwrap_or(name);
    match shell.read_file(path) {
        Ok(script) => shell.source(path, &script, arguments),
        Err(cause) if shell.is(Flag::Posix) => {
            Err(shell.report(io_error(path, &cause), Unwind::Fatal(1)))
        }
        Err(cause) => shell.recover("", Err(io_error(path, &cause))),
    }
}

/// `let`
pub(crate) fn evaluate(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let mut last = None;
    for expression in after_dashes(arguments) {
        last = Some(shell.evaluate(expression)?);
    }
    last.map(|value| (value == 0).into()).ok_or_else(|| error!("expression expected"))
}

pub(crate) fn caller(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let parse =
        |text: &Bytes| text::digits(text).ok_or_else(|| misuse!("{}: invalid number", show(text)));
    let depth = operands(arguments)?.first().map(parse).transpose()?;
    let mut frames = shell.frames.iter().rev().skip(depth.unwrap_or(0) as usize);
    let Some(line) = frames.next().map(|frame| decimal(frame.called_at_line)) else { return Ok(1) };
    let text = match (depth, frames.next()) {
        (None, None) => join!(line, " NULL"),
        (None, Some(outer)) => join!(line, " ", *outer.source),
        (Some(_), Some(outer)) => join!(line, " ", *outer.name, " ", *outer.source),
        (Some(_), None) => return Ok(1),
    };
    shell.print_line(&text).map(|()| 0)
}
