//! `bc`, with GNU's extensions.

mod code;
mod machine;
mod number;
mod output;
mod radix;
mod syntax;
mod variables;

use std::{io::Write, ops::ControlFlow, rc::Rc};

use lexopt::prelude::*;
use toolcell_command::{Command, Error, Input, Result, Stdout, dispatch};
use toolcell_os::Descriptor;

use crate::{code::Item, machine::Machine, syntax::Parser};

const HELP: &str = "\
Usage: bc [OPTION]... [FILE]...
Calculates with numbers of any size. Runs the files, and then standard input.

  -l, --mathlib  define s, c, a, l, e and j, and set scale to 20
  -q, --quiet    print no greeting, as always
  -h, --help     print this help

BC_LINE_LENGTH is the length at which lines are broken, and 0 breaks none.
";

const LIBRARY: &str = include_str!("library.bc");
const LIBRARY_SCALE: u32 = 20;

fn main() {
    dispatch(&[Command { name: "bc", main: bc, error_code: 1 }])
}

fn bc(mut arguments: lexopt::Parser) -> Result<u8> {
    let mut has_library = false;
    let mut files = Vec::new();
    while let Some(argument) = arguments.next()? {
        match argument {
            Short('l') | Long("mathlib") => has_library = true,
            Short('q') | Long("quiet") => {}
            Short('h') | Long("help") => {
                return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
            }
            Value(file) => files.push(file),
            _ => return Err(argument.unexpected().into()),
        }
    }
    files.push("-".into());

    let mut machine = Machine::new();
    if has_library {
        let library = Input::new(Descriptor::from_bytes(LIBRARY.as_bytes())?)?;
        // The library has only definitions, so it does not halt.
        let _ = run(&mut machine, Parser::new("(library)".into(), library))?;
        machine.variables.scale = LIBRARY_SCALE;
    }
    for file in files {
        let name = if file == "-" { "(standard input)".into() } else { file.display().to_string() };
        let input = Input::open(&file).map_err(|error| Error::io(&name, &error))?;
        if run(&mut machine, Parser::new(name, input))?.is_break() {
            break;
        }
    }
    Ok(0)
}

/// Runs each line as soon as it is read. Breaks at `quit` or `halt`.
fn run(machine: &mut Machine, mut parser: Parser) -> Result<ControlFlow<()>> {
    loop {
        match parser.item()? {
            Item::Statements(ops) => {
                if machine.run(ops).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
            Item::Definition(name, function) => {
                machine.functions.insert(name, Rc::new(function));
            }
            Item::Quit => return Ok(ControlFlow::Break(())),
            Item::End => return Ok(ControlFlow::Continue(())),
        }
    }
}
