//! `expand` and `unexpand`. As in coreutils 9.1, a byte takes one column.

mod stops;

use std::{ffi::OsString, io::Write, mem};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Input, Result, Stdout,
    arguments::{digits, or_stdin, text},
    report::{Context, for_each, print},
    stream::for_each_line,
};

use self::stops::Stops;

const EXPAND_HELP: &str = "\
Usage: expand [OPTION]... [FILE]...

Turns tabs into spaces.

  -t, --tabs N     tab stops are N columns apart, and not 8
  -t, --tabs LIST  they are at these columns; a last /N or +N adds one every N
  -i, --initial    only at the start of a line";

const UNEXPAND_HELP: &str = "\
Usage: unexpand [OPTION]... [FILE]...

Turns the spaces at the start of each line into tabs.

  -a, --all         all through the line
  -t, --tabs LIST   the same, with tab stops as for expand
      --first-only  only at the start, even with -t";

const BACKSPACE: u8 = 8;

pub(crate) fn expand(mut parser: Parser) -> Result<u8> {
    let mut stops = Stops::default();
    let mut is_whole_line = true;
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('t') | Long("tabs") => stops.add(&text(&mut parser)?)?,
            Short(first @ '0'..='9') => stops.add(&digits::<String>(first, &mut parser)?)?,
            Short('i') | Long("initial") => is_whole_line = false,
            Long("help") => return print(EXPAND_HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    convert(names, is_whole_line, |text, output| to_spaces(text, &stops, output))
}

pub(crate) fn unexpand(mut parser: Parser) -> Result<u8> {
    let mut stops = Stops::default();
    let mut is_whole_line = false;
    let mut is_first_only = false;
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('t') | Long("tabs") => {
                stops.add(&text(&mut parser)?)?;
                is_whole_line = true;
            }
            Short(first @ '0'..='9') => stops.add(&digits::<String>(first, &mut parser)?)?,
            Short('a') | Long("all") => is_whole_line = true,
            Long("first-only") => is_first_only = true,
            Long("help") => return print(UNEXPAND_HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    convert(names, is_whole_line && !is_first_only, |text, output| to_tabs(text, &stops, output))
}

/// Passes each line, or its indentation, through `change`.
fn convert(
    names: Vec<OsString>,
    is_whole_line: bool,
    change: impl Fn(&[u8], &mut Vec<u8>),
) -> Result<u8> {
    let mut output = Vec::new();
    let mut print_line = |line: &[u8]| {
        let indentation = line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let (changed, kept) = line.split_at(if is_whole_line { line.len() } else { indentation });
        output.clear();
        change(changed, &mut output);
        output.extend_from_slice(kept);
        Stdout.write_all(&output)
    };
    // A line without a newline goes on in the next file.
    let mut line = Vec::new();
    let code = for_each(or_stdin(names), |name| {
        let mut input = Input::open(&name).about(&name)?;
        let outcome = for_each_line(&mut input, b'\n', |part| {
            line.extend_from_slice(part);
            if part.ends_with(b"\n") {
                print_line(&line)?;
                line.clear();
            }
            Ok(())
        });
        outcome.about(&name)
    })?;
    print_line(&line)?;
    Ok(code)
}

fn to_spaces(text: &[u8], stops: &Stops, output: &mut Vec<u8>) {
    let mut column = 0;
    for &byte in text {
        if byte == b'\t' {
            let stop = stops.after(column).unwrap_or(column + 1);
            output.resize(output.len() + stop - column, b' ');
            column = stop;
        } else {
            output.push(byte);
            column = if byte == BACKSPACE { column.saturating_sub(1) } else { column + 1 };
        }
    }
}

fn to_tabs(text: &[u8], stops: &Stops, output: &mut Vec<u8>) {
    let mut column = 0;
    // How many spaces at the end of the output have not reached a stop.
    let mut spaces = 0;
    // A single space that has reached a stop becomes a tab only if another blank follows it.
    let mut ends_in_single_space = false;
    let mut follows_blank = true;
    for (index, &byte) in text.iter().enumerate() {
        let is_blank = matches!(byte, b' ' | b'\t');
        if !is_blank {
            output.push(byte);
            column = if byte == BACKSPACE { usize::saturating_sub(column, 1) } else { column + 1 };
            spaces = 0;
            ends_in_single_space = false;
            follows_blank = false;
            continue;
        }
        if mem::take(&mut ends_in_single_space) && stops.after(column).is_some() {
            output.pop();
            output.push(b'\t');
        }
        let Some(stop) = stops.after(column) else {
            return output.extend_from_slice(&text[index..]);
        };
        column = if byte == b'\t' { stop } else { column + 1 };
        if column < stop {
            output.push(b' ');
            spaces += 1;
        } else if byte == b' ' && !follows_blank {
            output.push(b' ');
            ends_in_single_space = true;
        } else {
            output.truncate(output.len() - mem::take(&mut spaces));
            output.push(b'\t');
        }
        follows_blank = true;
    }
}
