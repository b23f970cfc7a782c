//! `fold`. As in coreutils 9.1, a byte takes one column.

use std::{
    io::{self, Write},
    num::NonZero,
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Input, Result, Stdout,
    arguments::{digits, number, or_stdin},
    report::{Context, for_each, print},
    stream::{for_each_buffer, write_line},
};

const HELP: &str = "\
Usage: fold [OPTION]... [FILE]...

Breaks lines that are too long.

  -w, --width N  the most columns, which is 80
  -s, --spaces   break after a blank if there is one
  -b, --bytes    tabs, backspaces and carriage returns take one column too";

#[derive(Default)]
struct Folder {
    width: usize,
    breaks_at_blanks: bool,
    counts_bytes: bool,
    line: Vec<u8>,
    column: usize,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut folder = Folder { width: 80, ..Folder::default() };
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('w') | Long("width") => {
                folder.width = number::<NonZero<usize>>(&mut parser)?.get()
            }
            Short(first @ '0'..='9') => {
                folder.width = digits::<NonZero<usize>>(first, &mut parser)?.get()
            }
            Short('s') | Long("spaces") => folder.breaks_at_blanks = true,
            Short('b') | Long("bytes") => folder.counts_bytes = true,
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    for_each(or_stdin(names), |name| {
        let mut input = Input::open(&name).about(&name)?;
        for_each_buffer(&mut input, |buffer| buffer.iter().try_for_each(|byte| folder.push(*byte)))
            .about(&name)?;
        Stdout.write_all(&folder.line)?;
        folder.line.clear();
        folder.column = 0;
        Ok(())
    })
}

impl Folder {
    fn push(&mut self, byte: u8) -> io::Result<()> {
        if byte == b'\n' {
            return self.break_at(self.line.len());
        }
        while self.advance(self.column, byte) > self.width && !self.line.is_empty() {
            match self.line.iter().rposition(|byte| matches!(byte, b' ' | b'\t')) {
                Some(blank) if self.breaks_at_blanks => self.break_at(blank + 1)?,
                _ => self.break_at(self.line.len())?,
            }
        }
        self.column = self.advance(self.column, byte);
        self.line.push(byte);
        Ok(())
    }

    fn break_at(&mut self, end: usize) -> io::Result<()> {
        write_line(&mut Stdout, self.line.drain(..end).as_slice(), b'\n')?;
        self.column = self.line.iter().fold(0, |column, byte| self.advance(column, *byte));
        Ok(())
    }

    fn advance(&self, column: usize, byte: u8) -> usize {
        match byte {
            _ if self.counts_bytes => column + 1,
            b'\x08' => column.saturating_sub(1),
            b'\r' => 0,
            b'\t' => (column + 1).next_multiple_of(8),
            _ => column + 1,
        }
    }
}
