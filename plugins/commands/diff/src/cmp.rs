//! `cmp`, as GNU's behaves.

use std::{
    ffi::{OsStr, OsString},
    io::{self, BufRead, Read, Take, Write},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{Error, Input, Result, Stdout, warn};
use toolcell_os::FileKind;

const HELP: &str = "\
Usage: cmp [OPTION]... FILE1 [FILE2 [SKIP1 [SKIP2]]]

Compares two files byte by byte. The exit code is 0 if they are the same, and 1 if not.
  -s, --quiet, --silent              print nothing
  -l, --verbose                      list every byte that differs
  -b, --print-bytes                  show the bytes as characters too
  -n, --bytes=LIMIT                  compare at most LIMIT bytes
  -i, --ignore-initial=SKIP[:SKIP2]  skip the first bytes
";

#[derive(Default)]
struct Options {
    quiet: bool,
    list: bool,
    print_bytes: bool,
    limit: Option<u64>,
    skip: [u64; 2],
}

/// One of the two files.
struct File<'a> {
    name: &'a OsStr,
    input: Take<Input>,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut options = Options::default();
    let mut operands: Vec<OsString> = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('s') | Long("quiet" | "silent") => options.quiet = true,
            Short('l') | Long("verbose") => options.list = true,
            Short('b') | Long("print-bytes") => options.print_bytes = true,
            Short('n') | Long("bytes") => options.limit = Some(size(&parser.value()?.string()?)?),
            Short('i') | Long("ignore-initial") => {
                let value = parser.value()?.string()?;
                let (first, second) = value.split_once(':').unwrap_or((&value, &value));
                options.skip = [size(first)?, size(second)?];
            }
            Long("help") => return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?),
            Value(operand) => operands.push(operand),
            other => return Err(other.unexpected().into()),
        }
    }
    if options.quiet && options.list {
        return Err(Error::new("options -l and -s are incompatible"));
    }
    match operands.len() {
        0 => return Err(Error::new("missing operand")),
        1 => operands.push("-".into()),
        2..=4 => {}
        _ => return Err(Error::new(format_args!("extra operand '{}'", operands[4].display()))),
    }
    for (skip, operand) in options.skip.iter_mut().zip(&operands[2..]) {
        *skip = size(&operand.to_string_lossy())?;
    }
    if operands[0] == "-" && operands[1] == "-" {
        return Ok(0);
    }
    let open = |side: usize| File::open(&operands[side], options.skip[side], options.limit);
    match (open(0), open(1)) {
        (Ok(first), Ok(second)) => compare([first, second], &options),
        _ if options.quiet => Ok(2),
        (Err(error), _) | (_, Err(error)) => Err(error),
    }
}

/// A number of bytes, such as `10`, `0x10`, `010` or `4K`.
fn size(text: &str) -> Result<u64> {
    let parse = || {
        if let Some(digits) = text.strip_prefix("0x") {
            return u64::from_str_radix(digits, 16).ok();
        }
        let (digits, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let unit: u64 = match unit {
            "" => 1,
            "kB" | "KB" => 1_000,
            "MB" => 1_000_000,
            "GB" => 1_000_000_000,
            "k" | "K" | "KiB" => 1 << 10,
            "M" | "MiB" => 1 << 20,
            "G" | "GiB" => 1 << 30,
            _ => return None,
        };
        let radix = if digits.starts_with('0') { 8 } else { 10 };
        u64::from_str_radix(digits, radix).ok()?.checked_mul(unit)
    };
    parse().ok_or_else(|| Error::new(format_args!("invalid number of bytes '{text}'")))
}

impl<'a> File<'a> {
    fn open(name: &'a OsStr, skip: u64, limit: Option<u64>) -> Result<Self> {
        let failed = |error| Error::io(name.display(), &error);
        let mut input = Input::open(name).map_err(failed)?;
        io::copy(&mut input.by_ref().take(skip), &mut io::sink()).map_err(failed)?;
        Ok(Self { name, input: input.take(limit.unwrap_or(u64::MAX)) })
    }

    fn fill(&mut self) -> Result<&[u8]> {
        self.input.fill_buf().map_err(|error| Error::io(self.name.display(), &error))
    }

    /// The highest position that a byte of it can have.
    fn length(&self, skip: u64) -> u64 {
        let most = self.input.limit().min(i64::MAX as u64);
        match self.input.get_ref().descriptor().metadata() {
            Ok(found) if found.kind == FileKind::File => most.min(found.size.saturating_sub(skip)),
            _ => most,
        }
    }
}

fn compare([mut first, mut second]: [File<'_>; 2], options: &Options) -> Result<u8> {
    let names = [first.name.display(), second.name.display()];
    let width = first.length(options.skip[0]).min(second.length(options.skip[1])).to_string().len();
    let mut position = 0_u64;
    let mut newlines = 0;
    let mut is_at_line_start = true;
    let mut code = 0;
    loop {
        let (left, right) = (first.fill()?, second.fill()?);
        if left.is_empty() && right.is_empty() {
            return Ok(code);
        }
        if left.is_empty() || right.is_empty() {
            let shorter = &names[usize::from(right.is_empty())];
            let place = match position {
                0 => "which is empty".into(),
                _ if options.list => format!("after byte {position}"),
                _ if is_at_line_start => format!("after byte {position}, line {newlines}"),
                _ => format!("after byte {position}, in line {}", newlines + 1),
            };
            if !options.quiet {
                warn(format_args!("EOF on {shorter} {place}"));
            }
            return Ok(1);
        }

        let same = common_prefix(left, right);
        newlines += memchr::memchr_iter(b'\n', &left[..same]).count() as u64;
        let used = left.len().min(right.len()).min(same + 1);
        position += used as u64;
        is_at_line_start = left[used - 1] == b'\n';
        if same < used {
            let (left, right) = (left[same], right[same]);
            let shown = || (visible(left), visible(right));
            match (options.list, options.print_bytes) {
                _ if options.quiet => {}
                (true, false) => writeln!(Stdout, "{position:width$} {left:3o} {right:3o}")?,
                (true, true) => {
                    let (one, other) = shown();
                    writeln!(Stdout, "{position:width$} {left:3o} {one:4} {right:3o} {other}")?;
                }
                (false, print_bytes) => {
                    let line = newlines + 1;
                    write!(
                        Stdout,
                        "{} {} differ: byte {position}, line {line}",
                        names[0], names[1]
                    )?;
                    if print_bytes {
                        let (one, other) = shown();
                        write!(Stdout, " is {left:3o} {one} {right:3o} {other}")?;
                    }
                    writeln!(Stdout)?;
                }
            }
            if !options.list {
                return Ok(1);
            }
            code = 1;
        }
        first.input.consume(used);
        second.input.consume(used);
    }
}

fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    let blocks = left.as_chunks::<32>().0.iter().zip(right.as_chunks::<32>().0);
    let start = 32 * blocks.take_while(|(left, right)| left == right).count();
    let bytes = left[start..].iter().zip(&right[start..]);
    start + bytes.take_while(|(left, right)| left == right).count()
}

/// A byte as `cat -v` shows it.
fn visible(byte: u8) -> String {
    match byte {
        0x80.. => format!("M-{}", visible(byte - 0x80)),
        ..0x20 | 0x7f => format!("^{}", char::from(byte ^ 0x40)),
        _ => char::from(byte).into(),
    }
}
