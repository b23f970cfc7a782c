//! xargs's command line.

use std::{ffi::OsString, mem, num::NonZeroUsize};

use lexopt::prelude::*;
use toolcell_command::{Error, Result, warn};

use crate::arguments::LONGEST_COMMAND;

pub(super) const HELP: &str = "\
Usage: xargs [OPTION]... [COMMAND [ARGUMENT]...]

Runs COMMAND, by default echo, with the items of stdin as further arguments. Items are separated
by blanks and newlines, and may be quoted.
  -0, --null               items end with NUL, and have no quotes
  -d, --delimiter=BYTE     items end with BYTE, which may be an escape, and have no quotes
  -a, --arg-file=FILE      read FILE, and leave stdin to the command
  -E WORD, --eof=WORD      stop at this item
  -n, --max-args=N         at most N items a command
  -L N, --max-lines[=N]    at most N lines a command
  -I TEXT, --replace[=TEXT]  one command a line, with the line in place of TEXT, by default {}
  -s, --max-chars=N        at most N bytes a command
  -x, --exit               fail if the items of -n do not fit
  -r, --no-run-if-empty    run nothing if there are no items
  -P, --max-procs=N        run N commands side by side; 0 is as many as can be
  -t, --verbose            print each command on stderr

The exit code is 123 if a command has failed, 124 if one has exited with 255, 125 if one has been
killed, 126 if it can't be run, and 127 if it is not found.
";

/// What `-P 0` means. The processes of a call share its memory, so more would only risk that.
const MOST_PROCESSES: usize = 16;

/// Which items one command gets.
#[derive(PartialEq)]
pub(super) enum Batching {
    AllThatFit,
    Items(usize),
    Lines(usize),
    /// One line, in place of this text.
    Replace(Vec<u8>),
}

pub(super) struct Options {
    /// Never empty.
    pub(super) command: Vec<OsString>,
    /// `-` is stdin.
    pub(super) file: OsString,
    pub(super) delimiter: Option<u8>,
    pub(super) end_marker: Option<Vec<u8>>,
    pub(super) batching: Batching,
    pub(super) max_size: usize,
    pub(super) exits_if_too_long: bool,
    pub(super) runs_if_empty: bool,
    pub(super) max_processes: usize,
    pub(super) verbose: bool,
}

impl Options {
    /// None if help is asked for.
    pub(super) fn parse(mut parser: lexopt::Parser) -> Result<Option<Self>> {
        let mut options = Self {
            command: vec!["echo".into()],
            file: "-".into(),
            delimiter: None,
            end_marker: None,
            batching: Batching::AllThatFit,
            max_size: LONGEST_COMMAND,
            exits_if_too_long: false,
            runs_if_empty: true,
            max_processes: 1,
            verbose: false,
        };
        while let Some(argument) = parser.next()? {
            match argument {
                Short('0') | Long("null") => options.delimiter = Some(0),
                Short('d') | Long("delimiter") => {
                    options.delimiter = Some(parser.value()?.parse_with(delimiter)?);
                }
                Short('a') | Long("arg-file") => options.file = parser.value()?,
                Short('E') => options.end_at(parser.value()?),
                Short('e') | Long("eof") => {
                    options.end_at(parser.optional_value().unwrap_or_default())
                }
                Short('n') | Long("max-args") => {
                    options.batch(Batching::Items(count(parser.value()?)?))
                }
                Short('L') => options.batch(Batching::Lines(count(parser.value()?)?)),
                Short('l') | Long("max-lines") => {
                    options.batch(Batching::Lines(parser.optional_value().map_or(Ok(1), count)?));
                }
                Short('I') => options.replace(parser.value()?)?,
                Short('i') | Long("replace") => {
                    options.replace(parser.optional_value().unwrap_or("{}".into()))?;
                }
                Short('s') | Long("max-chars") => options.max_size = count(parser.value()?)?,
                Short('x') | Long("exit") => options.exits_if_too_long = true,
                Short('r') | Long("no-run-if-empty") => options.runs_if_empty = false,
                Short('P') | Long("max-procs") => {
                    options.max_processes = match parser.value()?.parse()? {
                        0 => MOST_PROCESSES,
                        count => count,
                    };
                }
                Short('t') | Long("verbose") => options.verbose = true,
                Long("help") => return Ok(None),
                Value(program) => {
                    options.command = vec![program];
                    options.command.extend(parser.raw_args()?);
                }
                other => return Err(other.unexpected().into()),
            }
        }
        if options.delimiter.is_some() && options.end_marker.is_some() {
            warn("warning: -E has no effect with -0 or -d");
        }
        Ok(Some(options))
    }

    fn end_at(&mut self, marker: OsString) {
        self.end_marker = (!marker.is_empty()).then(|| marker.into_encoded_bytes());
    }

    fn replace(&mut self, placeholder: OsString) -> Result<()> {
        if placeholder.is_empty() {
            return Err(Error::new("the text to replace is empty"));
        }
        self.batch(Batching::Replace(placeholder.into_encoded_bytes()));
        Ok(())
    }

    fn batch(&mut self, batching: Batching) {
        match (&self.batching, &batching) {
            // `-I` takes one item at a time anyway.
            (Batching::Replace(_), Batching::Items(1)) => return,
            (Batching::AllThatFit, _) => {}
            (earlier, _) if mem::discriminant(earlier) == mem::discriminant(&batching) => {}
            _ => warn("warning: -I, -L and -n exclude each other, and only the last counts"),
        }
        self.batching = batching;
    }
}

fn count(text: OsString) -> Result<usize, lexopt::Error> {
    text.parse().map(NonZeroUsize::get)
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    let byte = match text.as_bytes() {
        [byte] => Some(*byte),
        [b'\\', b'x', ..] => u8::from_str_radix(&text[2..], 16).ok(),
        [b'\\', b'0'..=b'7', ..] => u8::from_str_radix(&text[1..], 8).ok(),
        [b'\\', letter] => {
            let index = br"abfnrtv\".iter().position(|known| known == letter);
            index.map(|index| b"\x07\x08\x0C\n\r\t\x0B\\"[index])
        }
        _ => None,
    };
    byte.ok_or("a delimiter is a single byte, or an escape that starts with \\")
}
