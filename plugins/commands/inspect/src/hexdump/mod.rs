//! `hexdump`, as that of util-linux behaves.

mod conversion;
mod format;

use std::{
    ffi::OsString,
    io::{self, Read, Write},
    vec,
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{Error, Input, Result, Stdout, warn};

use self::format::Format;
use crate::input::{parse_number, read_row, skip};

const HELP: &str = r#"Usage: hexdump [OPTION]... [FILE]...

  -C, --canonical     bytes in hex, and as text
  -b, -c              bytes in octal, or as characters
  -d, -o, -x          pairs of bytes in decimal, octal or hex
  -e, --format=TEXT   a format such as '16/1 "%02x " "\n"', with %d, %i, %u, %o, %x, %X, %c, %_c,
                      %_p, %_a and %_A
  -n, --length=N      stop after N bytes
  -s, --skip=N        start after N bytes
  -v, --no-squeezing  print repeated rows, instead of a star
"#;

/// No format takes more bytes.
const LARGEST_BLOCK: usize = 1 << 20;

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut texts: Vec<OsString> = Vec::new();
    let mut files = Vec::new();
    let mut length = u64::MAX;
    let mut start = 0;
    let mut squeeze = true;
    while let Some(argument) = parser.next()? {
        match argument {
            Short('C') | Long("canonical") => texts.extend(
                [
                    r#""%08_ax  " 8/1 "%02x " "  " 8/1 "%02x ""#,
                    r#""  |" 16/1 "%_p" "|\n" "%08_Ax\n""#,
                ]
                .map(OsString::from),
            ),
            Short('b') => texts.push(rows(r#"16/1 "%03o ""#)),
            Short('c') => texts.push(rows(r#"16/1 "%3_c ""#)),
            Short('d') => texts.push(rows(r#"8/2 "  %05u ""#)),
            Short('o') => texts.push(rows(r#"8/2 " %06o ""#)),
            Short('x') => texts.push(rows(r#"8/2 "   %04x ""#)),
            Short('e') | Long("format") => texts.push(parser.value()?),
            Short('n') | Long("length") => length = parser.value()?.parse_with(parse_size)?,
            Short('s') | Long("skip") => start = parser.value()?.parse_with(parse_size)?,
            Short('v') | Long("no-squeezing") => squeeze = false,
            Short('h') | Long("help") => {
                return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
            }
            Value(file) => files.push(file),
            other => return Err(other.unexpected().into()),
        }
    }
    if texts.is_empty() {
        texts.push(rows(r#"8/2 "%04x ""#));
    }
    if files.is_empty() {
        files.push("-".into());
    }
    let parse = |text: &OsString| {
        let format = Format::parse(text.as_encoded_bytes()).filter(|it| it.size() <= LARGEST_BLOCK);
        format.ok_or_else(|| {
            Error::new(format_args!("bad or unsupported format {{{}}}", text.display()))
        })
    };
    let formats = texts.iter().map(parse).collect::<Result<_>>()?;

    let mut files = Files { names: files.into_iter(), current: None, has_failed: false };
    let start = files.skip(start)?;
    dump(&mut files.by_ref().take(length), start, formats, squeeze)?;
    Ok(files.has_failed.into())
}

/// A format that starts each row with its offset.
fn rows(unit: &str) -> OsString {
    format!(r#""%07_ax " {unit} "\n" "%07_Ax\n""#).into()
}

fn parse_size(text: &str) -> Result<u64, std::num::ParseIntError> {
    let units = [("K", 10), ("k", 10), ("KiB", 10), ("M", 20), ("m", 20), ("MiB", 20), ("G", 30)];
    let scaled = units.iter().find_map(|(unit, shift)| Some((text.strip_suffix(unit)?, *shift)));
    let (digits, shift) = scaled.unwrap_or((text, 0));
    Ok(parse_number(digits)?.saturating_mul(1 << shift))
}

fn dump(
    input: &mut impl Read,
    mut offset: u64,
    mut formats: Vec<Format>,
    squeeze: bool,
) -> io::Result<()> {
    let size = formats.iter().map(Format::size).max().unwrap_or(0);
    for format in &mut formats {
        format.stretch(size);
    }
    let mut block = Vec::new();
    let mut previous = Vec::new();
    let mut is_repeating = false;
    let mut text = Vec::new();
    while read_row(input, size, &mut block)? > 0 {
        let is_repeat = squeeze && block == previous;
        if !is_repeat {
            formats.iter().for_each(|format| format.print(&block, offset, &mut text));
        } else if !is_repeating {
            text.extend(b"*\n");
        }
        Stdout.write_all(&text)?;
        text.clear();
        is_repeating = is_repeat;
        offset += block.len() as u64;
        std::mem::swap(&mut block, &mut previous);
    }
    if offset > 0 && formats.iter().rev().any(|format| format.print_final(offset, &mut text)) {
        Stdout.write_all(&text)?;
    }
    Ok(())
}

/// The named files as one stream.
struct Files {
    names: vec::IntoIter<OsString>,
    current: Option<Input>,
    has_failed: bool,
}

impl Files {
    /// Returns `None` after the last file.
    fn current(&mut self) -> Option<&mut Input> {
        while self.current.is_none() {
            let name = self.names.next()?;
            self.current =
                Input::open(&name).inspect_err(|error| warn(Error::io(name.display(), error))).ok();
            self.has_failed |= self.current.is_none();
        }
        self.current.as_mut()
    }

    /// Returns how many bytes there were to skip.
    fn skip(&mut self, count: u64) -> io::Result<u64> {
        let mut skipped = 0;
        while let Some(input) = self.current() {
            skipped += skip(input, count - skipped)?;
            if skipped == count {
                break;
            }
            self.current = None;
        }
        Ok(skipped)
    }
}

impl Read for Files {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(input) = self.current() {
            match input.read(buffer)? {
                0 if !buffer.is_empty() => self.current = None,
                count => return Ok(count),
            }
        }
        Ok(0)
    }
}
