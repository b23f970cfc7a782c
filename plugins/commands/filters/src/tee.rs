//! `tee`.

use std::{
    ffi::OsString,
    io::{BufRead, ErrorKind, Write},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Input, Result,
    arguments::{invalid, optional_text},
    inherited,
    report::{Context, Failures, print},
};
use toolcell_os::{self as os, Descriptor, Open, SignalAction, signal};

const HELP: &str = "\
Usage: tee [OPTION]... [FILE]...

Copies stdin to stdout and to each file.

  -a, --append              add to the files
  -i, --ignore-interrupts   ignore SIGINT
  -p                        go on when a pipe has been closed
      --output-error[=HOW]  warn or exit after an error; warn-nopipe and exit-nopipe imply -p";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut how = Open::write();
    let mut on_error = None;
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('a') | Long("append") => how = Open::append(),
            Short('i') | Long("ignore-interrupts") => {
                os::set_signal_action(signal::INT, SignalAction::Ignore)
            }
            Short('p') => on_error = Some("warn-nopipe".into()),
            Long("output-error") => {
                on_error = optional_text(&mut parser)?.or(Some("warn-nopipe".into()))
            }
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    let (stops_at_error, ignores_closed_pipe) = match on_error.as_deref() {
        Some("warn") => (false, false),
        None | Some("warn-nopipe") => (false, true),
        Some("exit") => (true, false),
        Some("exit-nopipe") => (true, true),
        Some(other) => return Err(invalid("way to handle errors", other)),
    };
    if on_error.is_some() {
        os::set_signal_action(signal::PIPE, SignalAction::Ignore);
    }

    let mut failures = Failures::default();
    let mut outputs = vec![(OsString::from("standard output"), inherited(1)?)];
    for name in names {
        match failures.check(Descriptor::open(&name, how).about(&name)) {
            Some(file) => outputs.push((name, file)),
            None if stops_at_error => return Ok(1),
            None => {}
        }
    }
    let mut input = Input::open("-")?;
    while !outputs.is_empty() {
        let buffer = input.fill_buf()?;
        let length = buffer.len();
        outputs.retain_mut(|(name, file)| match file.write_all(buffer) {
            Err(error) if ignores_closed_pipe && error.kind() == ErrorKind::BrokenPipe => false,
            written => failures.check(written.about(name)).is_some(),
        });
        if length == 0 || stops_at_error && failures.exit_code() != 0 {
            break;
        }
        input.consume(length);
    }
    Ok(failures.exit_code())
}
