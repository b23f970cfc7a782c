//! `nohup`, `nice` and `stdbuf`, which scripts put in front of a command.

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result,
    arguments::{invalid, number, parse_size, rest, text},
    fail,
    report::print,
};
use toolcell_os::{self as os, Command, SignalAction, signal};

use super::child;

pub(crate) fn nohup(mut parser: Parser) -> Result<u8> {
    const HELP: &str = "\
Usage: nohup COMMAND [ARGUMENT]...

Runs COMMAND with the signal HUP ignored. It still ends with the command line.";

    let words = match parser.next()? {
        Some(Value(word)) => rest(word, &mut parser)?,
        Some(Long("help")) => return print(HELP),
        Some(other) => return Err(other.unexpected().into()),
        None => fail!("missing operand"),
    };
    os::set_signal_action(signal::HUP, SignalAction::Ignore);
    child::run(Command::new(words)?)
}

pub(crate) fn nice(mut parser: Parser) -> Result<u8> {
    const HELP: &str = "\
Usage: nice [-n ADJUSTMENT] [COMMAND [ARGUMENT]...]

Runs COMMAND as it is, since a sandbox has no priorities. Without a command, prints 0.";

    let mut is_adjusted = false;
    while let Some(argument) = parser.next()? {
        match argument {
            Short('n') | Long("adjustment") => {
                number::<i32>(&mut parser)?;
                is_adjusted = true;
            }
            Short('0'..='9') => is_adjusted = true,
            Long("help") => return print(HELP),
            Value(word) => return child::run(Command::new(rest(word, &mut parser)?)?),
            other => return Err(other.unexpected().into()),
        }
    }
    if is_adjusted {
        fail!("a command must be given with an adjustment");
    }
    print(0)
}

pub(crate) fn stdbuf(mut parser: Parser) -> Result<u8> {
    const HELP: &str = "\
Usage: stdbuf [-i MODE] [-o MODE] [-e MODE] COMMAND [ARGUMENT]...

Runs COMMAND as it is. As with GNU's stdbuf, a program that does not use C's stdio keeps its own
buffering, and no bundled command uses it. MODE is L, 0 or a size.";

    let mut has_mode = false;
    while let Some(argument) = parser.next()? {
        match argument {
            Short('i' | 'o' | 'e') | Long("input" | "output" | "error") => {
                let mode = text(&mut parser)?;
                if mode != "L" && parse_size(&mode).is_none() {
                    return Err(invalid("mode", mode));
                }
                has_mode = true;
            }
            Long("help") => return print(HELP),
            Value(_) if !has_mode => fail!("you must specify a buffering mode option"),
            Value(word) => return child::run(Command::new(rest(word, &mut parser)?)?),
            other => return Err(other.unexpected().into()),
        }
    }
    fail!("missing operand")
}
