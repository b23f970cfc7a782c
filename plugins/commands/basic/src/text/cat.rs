//! `cat`.

use std::{
    ffi::OsStr,
    io::{self, Write},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Input, Result, Stdout,
    arguments::or_stdin,
    inherited,
    report::{Context, for_each, print},
    stream::{copy_all, for_each_line, unread_range},
};

const HELP: &str = "\
Usage: cat [OPTION]... [FILE]...

  -n, --number            number all lines
  -b, --number-nonblank   number the lines that are not empty
  -s, --squeeze-blank     print only the first of several empty lines
  -E, --show-ends         print $ at the end of each line
  -T, --show-tabs         print a tab as ^I
  -v, --show-nonprinting  print other control bytes as ^X, and those above 127 as M-X
  -A, --show-all          the same as -vET; -e is -vE, and -t is -vT
  -u                      pass input on as it comes, which cat always does";

#[derive(Default, PartialEq)]
struct Options {
    numbers_all: bool,
    numbers_nonblank: bool,
    squeezes: bool,
    shows_ends: bool,
    shows_tabs: bool,
    shows_nonprinting: bool,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut options = Options::default();
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('n') | Long("number") => options.numbers_all = true,
            Short('b') | Long("number-nonblank") => options.numbers_nonblank = true,
            Short('s') | Long("squeeze-blank") => options.squeezes = true,
            Short('E') | Long("show-ends") => options.shows_ends = true,
            Short('T') | Long("show-tabs") => options.shows_tabs = true,
            Short('v') | Long("show-nonprinting") => options.shows_nonprinting = true,
            Short('A' | 'e' | 't') | Long("show-all") => {
                options.shows_nonprinting = true;
                options.shows_ends |= argument != Short('t');
                options.shows_tabs |= argument != Short('e');
            }
            Short('u') => {}
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    let mut cat = Cat { options, number: 0, is_in_line: false, was_empty: false };
    for_each(or_stdin(names), |name| cat.print_file(&name).about(&name))
}

/// The state, which goes on from one file to the next.
struct Cat {
    options: Options,
    number: u64,
    is_in_line: bool,
    was_empty: bool,
}

impl Cat {
    fn print_file(&mut self, name: &OsStr) -> io::Result<()> {
        let mut input = Input::open(name)?;
        if is_output(&input)? {
            return Err(io::Error::other("input file is output file"));
        }
        if self.options == Options::default() {
            return copy_all(&mut input, &mut Stdout);
        }
        let mut shown = Vec::new();
        for_each_line(&mut input, b'\n', |line| {
            shown.clear();
            self.show_line(line, &mut shown)?;
            Stdout.write_all(&shown)
        })
    }

    fn show_line(&mut self, line: &[u8], shown: &mut Vec<u8>) -> io::Result<()> {
        let options = &self.options;
        if !self.is_in_line {
            let is_empty = line == b"\n";
            if options.squeezes && is_empty && self.was_empty {
                return Ok(());
            }
            self.was_empty = is_empty;
            let is_numbered =
                if options.numbers_nonblank { !is_empty } else { options.numbers_all };
            if is_numbered {
                self.number += 1;
                write!(shown, "{:6}\t", self.number)?;
            }
        }
        self.is_in_line = !line.ends_with(b"\n");

        let (text, ending) = match line {
            [text @ .., b'\r', b'\n'] if options.shows_ends => (text, "^M$\n"),
            [text @ .., b'\n'] if options.shows_ends => (text, "$\n"),
            [text @ .., b'\n'] => (text, "\n"),
            text => (text, ""),
        };
        if options.shows_tabs || options.shows_nonprinting {
            for &byte in text {
                let escapes =
                    if byte == b'\t' { options.shows_tabs } else { options.shows_nonprinting };
                if escapes { push_escaped(byte, shown) } else { shown.push(byte) }
            }
        } else {
            shown.extend_from_slice(text);
        }
        shown.write_all(ending.as_bytes())
    }
}

/// True if `input` would read what this command writes, and so never end.
fn is_output(input: &Input) -> io::Result<bool> {
    let Some(output) = inherited(1)?.path() else { return Ok(false) };
    Stdout.flush()?;
    let file = input.descriptor();
    Ok(file.path() == Some(output) && unread_range(file)?.is_some_and(|range| !range.is_empty()))
}

fn push_escaped(byte: u8, shown: &mut Vec<u8>) {
    if !byte.is_ascii() {
        shown.extend_from_slice(b"M-");
    }
    match byte & 0x7F {
        control if control.is_ascii_control() => shown.extend([b'^', control ^ 0x40]),
        printable => shown.push(printable),
    }
}
