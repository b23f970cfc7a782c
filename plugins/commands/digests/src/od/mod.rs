//! `od`.

mod format;
mod source;

use std::{
    io::{self, Write},
    iter,
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    BUFFER, Result, Stdout,
    arguments::{invalid, optional_text, or_stdin, parse_size, text},
    fail,
    report::print,
    warn,
};

use self::{format::Format, source::Source};

const HELP: &str = "\
Usage: od [OPTION]... [FILE]...

Shows the bytes of the files as numbers.

  -t, --format TYPE         a for names, c for characters, or d, u, o, x or f and a size in bytes;
                            a final z adds the text. It may be given several times.
  -a -b -c -d -f            the types a, o1, c, u2 and f4
  -i -l -o -s -x            the types d4, d8, o2, d2 and x2
  -A, --address-radix R     show offsets in o, d or x, or not at all (n)
  -j, --skip-bytes N        start after N bytes
  -N, --read-bytes N        show at most N
  -w, --width[=N]           show N in a line
  -v, --output-duplicates   show lines that repeat, and not a star
  -S, --strings[=N]         show only the texts of N or more characters that end in NUL
      --endian big|little   the order of the bytes in a number";

struct Dump {
    formats: Vec<Format>,
    radix: char,
    /// The bytes in a line.
    width: usize,
    is_big_endian: bool,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut dump = Dump { formats: Vec::new(), radix: 'o', width: 16, is_big_endian: false };
    let mut offset = 0;
    let mut limit = u64::MAX;
    let mut shortest_string = None;
    let mut shows_repeats = false;
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('t') | Long("format") => dump.formats.extend(Format::parse(&text(&mut parser)?)?),
            Short(letter) if let Some(list) = shorthand(letter) => {
                dump.formats.extend(Format::parse(list)?)
            }
            Short('A') | Long("address-radix") => {
                let radix = text(&mut parser)?;
                dump.radix = radix
                    .chars()
                    .next()
                    .filter(|first| "odxn".contains(*first))
                    .ok_or_else(|| invalid("radix", radix))?;
            }
            Short('j') | Long("skip-bytes") => offset = count(&text(&mut parser)?)?,
            Short('N') | Long("read-bytes") => limit = count(&text(&mut parser)?)?,
            Short('w') | Long("width") => {
                let width = optional_text(&mut parser)?.unwrap_or("32".into());
                dump.width = width.parse().map_err(|_| invalid("width", width))?;
            }
            Short('v') | Long("output-duplicates") => shows_repeats = true,
            Short('S') => shortest_string = Some(count(&text(&mut parser)?)?),
            Long("strings") => {
                shortest_string = Some(count(&optional_text(&mut parser)?.unwrap_or("3".into()))?)
            }
            Long("endian") => match text(&mut parser)?.as_str() {
                order @ ("big" | "little") => dump.is_big_endian = order == "big",
                other => return Err(invalid("byte order", other)),
            },
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    if shortest_string.is_some() && (!dump.formats.is_empty() || limit != u64::MAX) {
        fail!("--strings is not supported here with a type or with -N");
    }
    if dump.formats.is_empty() {
        dump.formats = Format::parse("o2")?;
    }
    let largest = dump.formats.iter().map(|format| format.size).max().unwrap_or(1);
    if dump.width == 0 || !dump.width.is_multiple_of(largest) {
        warn(format_args!("warning: invalid width {}; using {largest} instead", dump.width));
        dump.width = largest;
    }
    if let [_, second] = names.as_slice()
        && second.to_str().is_some_and(|text| text.parse::<u64>().is_ok())
    {
        fail!("an offset as an operand is not supported here; use -j, or ./ before a name");
    }

    let Some(mut source) = Source::open(or_stdin(names)) else { return Ok(1) };
    source.skip(offset)?;
    if let Some(shortest) = shortest_string {
        dump.print_strings(&mut source, offset, shortest)?;
        return Ok(source.failures.exit_code());
    }
    let end = offset.saturating_add(limit);
    let mut previous = Vec::new();
    let mut is_repeating = false;
    loop {
        let line = source.read((end - offset).min(dump.width as u64));
        if line.is_empty() {
            break;
        }
        let is_repeat = !shows_repeats && line == previous;
        if !is_repeat {
            dump.print_line(offset, &line)?;
        } else if !is_repeating {
            Stdout.write_all(b"*\n")?;
        }
        is_repeating = is_repeat;
        offset += line.len() as u64;
        previous = line;
    }
    if dump.radix != 'n' {
        writeln!(Stdout, "{}", dump.address(offset))?;
    }
    Ok(source.failures.exit_code())
}

fn shorthand(letter: char) -> Option<&'static str> {
    Some(match letter {
        'a' => "a",
        'b' => "o1",
        'c' => "c",
        'd' => "u2",
        'f' => "f4",
        'i' => "d4",
        'l' => "d8",
        'o' => "o2",
        's' => "d2",
        'x' | 'h' => "x2",
        _ => return None,
    })
}

fn count(text: &str) -> Result<u64> {
    let count = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None if text.starts_with('0') => u64::from_str_radix(text, 8).ok(),
        None => parse_size(text),
    };
    count.ok_or_else(|| invalid("number of bytes", text))
}

impl Dump {
    fn address(&self, offset: u64) -> String {
        match self.radix {
            'o' => format!("{offset:07o}"),
            'd' => format!("{offset:07}"),
            'x' => format!("{offset:06x}"),
            _ => String::new(),
        }
    }

    fn print_strings(&self, source: &mut Source, mut offset: u64, shortest: u64) -> io::Result<()> {
        let gap = if self.radix == 'n' { "" } else { " " };
        let mut string = String::new();
        let blocks =
            iter::repeat_with(|| source.read(BUFFER as u64)).take_while(|block| !block.is_empty());
        for byte in blocks.flatten() {
            let length = string.len() as u64;
            if byte == 0 && length >= shortest {
                writeln!(Stdout, "{}{gap}{string}", self.address(offset - length))?;
            }
            if matches!(byte, b' '..=b'~') {
                string.push(byte.into());
            } else {
                string.clear();
            }
            offset += 1;
        }
        Ok(())
    }

    fn print_line(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let columns_of = |format: &Format| (format.width() + 1) * (self.width / format.size);
        let columns = self.formats.iter().map(columns_of).max().unwrap_or(0);
        let mut address = self.address(offset);
        for format in &self.formats {
            // The fields of every format are spread over the same columns.
            let fields = self.width / format.size;
            let mut line = Vec::new();
            for (index, field) in bytes.chunks(format.size).enumerate() {
                let text = format.show(self.value(field, format.size));
                let end = (columns as u64 * (index as u64 + 1)).div_ceil(fields as u64) as usize;
                line.resize(end - text.len(), b' ');
                line.extend_from_slice(text.as_bytes());
            }
            if format.has_text {
                let missing = fields - bytes.len().div_ceil(format.size);
                line.resize(line.len() + columns * missing / fields, b' ');
                line.extend_from_slice(b"  >");
                line.extend(
                    bytes.iter().map(|byte| if matches!(byte, b' '..=b'~') { *byte } else { b'.' }),
                );
                line.push(b'<');
            }
            Stdout.write_all(&[address.as_bytes(), &line, b"\n"].concat())?;
            address = " ".repeat(self.address(0).len());
        }
        Ok(())
    }

    /// A field that the input cuts short is filled up with zeros.
    fn value(&self, field: &[u8], size: usize) -> u64 {
        let mut bytes = [0; 8];
        bytes[..field.len()].copy_from_slice(field);
        if self.is_big_endian {
            bytes[..size].reverse();
        }
        u64::from_le_bytes(bytes)
    }
}
