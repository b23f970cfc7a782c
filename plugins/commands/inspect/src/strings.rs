//! `strings`, as that of GNU binutils behaves.

use std::{
    ffi::{OsStr, OsString},
    io::{self, Read, Write},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{BUFFER, Error, Input, Result, Stdout, warn};

const HELP: &str = "\
Usage: strings [OPTION]... [FILE]...

Prints the runs of printable characters in each FILE.
  -n, --bytes=N, -N         the least length of a run (default 4)
  -t, --radix=o|d|x         print the offset of each; -o is -t o
  -f, --print-file-name     print the file's name before each
  -e, --encoding=s|S|l|b    7-bit (the default), 8-bit, or 16-bit little or big endian
  -a, --all                 scan the whole file, which is always so
";

struct Options {
    least: usize,
    radix: Option<char>,
    with_name: bool,
    encoding: char,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut options = Options { least: 4, radix: None, with_name: false, encoding: 's' };
    let mut files: Vec<OsString> = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('n') | Long("bytes") => options.least = parser.value()?.parse()?,
            Short(digit @ '0'..='9') => {
                let rest = parser.optional_value().unwrap_or_default();
                options.least = OsString::from(format!("{digit}{}", rest.display())).parse()?;
            }
            Short('t') | Long("radix") => options.radix = Some(one_of(&parser.value()?, "odx")?),
            Short('o') => options.radix = Some('o'),
            Short('f') | Long("print-file-name") => options.with_name = true,
            Short('e') | Long("encoding") => options.encoding = one_of(&parser.value()?, "sSlb")?,
            Short('a') | Long("all") => {}
            Short('h') | Long("help") => {
                return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
            }
            Value(file) => files.push(file),
            other => return Err(other.unexpected().into()),
        }
    }
    if options.least == 0 {
        return Err(Error::new("invalid minimum string length 0"));
    }
    if files.is_empty() {
        files.push("-".into());
    }
    let mut code = 0;
    for file in &files {
        if let Err(error) = scan(file, &options) {
            warn(Error::io(file.display(), &error));
            code = 1;
        }
    }
    Ok(code)
}

fn one_of(value: &OsString, letters: &str) -> Result<char> {
    let letter = value.parse().ok().filter(|letter: &char| letters.contains(*letter));
    letter.ok_or_else(|| {
        Error::new(format_args!("'{}' is not one of the letters {letters}", value.display()))
    })
}

fn scan(file: &OsStr, options: &Options) -> io::Result<()> {
    let mut input = Input::open(file)?;
    let width = if matches!(options.encoding, 'l' | 'b') { 2 } else { 1 };
    let mut run = Run { file, options, start: 0, length: 0, unprinted: Vec::new() };
    let mut buffer = Vec::new();
    let mut offset = 0;
    while input.by_ref().take(BUFFER as u64).read_to_end(&mut buffer)? > 0 {
        let mut used = 0;
        while let Some(unit) = buffer.get(used..used + width) {
            match options.character(unit) {
                Some(character) => {
                    run.push(character, offset + used as u64);
                    used += width;
                }
                None => {
                    run.end()?;
                    used += 1;
                }
            }
        }
        run.print()?;
        buffer.drain(..used);
        offset += used as u64;
    }
    run.end()
}

impl Options {
    /// The printable character that the bytes of `unit` stand for.
    fn character(&self, unit: &[u8]) -> Option<u8> {
        let byte = match (self.encoding, unit) {
            ('l', [byte, 0]) | ('b', [0, byte]) | (_, [byte]) => *byte,
            _ => return None,
        };
        (matches!(byte, b'\t' | b' '..=b'~') || self.encoding == 'S' && byte >= 0x80)
            .then_some(byte)
    }
}

/// The printable characters since the last other one.
struct Run<'a> {
    file: &'a OsStr,
    options: &'a Options,
    start: u64,
    length: usize,
    unprinted: Vec<u8>,
}

impl Run<'_> {
    fn push(&mut self, character: u8, offset: u64) {
        if self.length == 0 {
            self.start = offset;
        }
        self.length = self.length.saturating_add(1);
        self.unprinted.push(character);
    }

    /// Prints what there is so far, if the run is long enough.
    fn print(&mut self) -> io::Result<()> {
        if self.length < self.options.least {
            return Ok(());
        }
        if self.length == self.unprinted.len() {
            if self.options.with_name {
                let name = if self.file == "-" { "{standard input}".as_ref() } else { self.file };
                write!(Stdout, "{}: ", name.display())?;
            }
            match self.options.radix {
                Some('o') => write!(Stdout, "{:7o} ", self.start)?,
                Some('x') => write!(Stdout, "{:7x} ", self.start)?,
                Some(_) => write!(Stdout, "{:7} ", self.start)?,
                None => {}
            }
        }
        Stdout.write_all(&self.unprinted)?;
        self.unprinted.clear();
        Ok(())
    }

    fn end(&mut self) -> io::Result<()> {
        if self.length >= self.options.least {
            self.print()?;
            Stdout.write_all(b"\n")?;
        }
        self.length = 0;
        self.unprinted.clear();
        Ok(())
    }
}
