//! `numfmt`.

mod number;

use std::{
    io::{BufRead, Write},
    mem,
    num::NonZero,
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Error, Input, Result, Stdout,
    arguments::{byte, invalid, number, optional_text, text},
    fail,
    report::print,
    warn,
};

use self::number::{Number, Rounding, Units};
use crate::{
    directive::Directive,
    fields::{skip_blanks, skip_field},
    ranges::Ranges,
};

const HELP: &str = "\
Usage: numfmt [OPTION]... [NUMBER]...

Converts the numbers, or those on stdin, to or from forms such as 1.5K.

      --from UNITS       read si (1K is 1000), iec (1K is 1024), iec-i (1Ki) or auto
      --to UNITS         write si, iec or iec-i
      --from-unit N      the input counts units of N; --to-unit is for the output
      --round HOW        up, down, from-zero, towards-zero or nearest
      --suffix TEXT      add TEXT, and accept it in the input
      --format FORMAT    as printf's %f, with the flags - and 0
      --padding N        align right in N columns, or left if N is negative
      --grouping         group digits as the locale does, which is not at all
      --field LIST       convert these fields, and not the first
  -d, --delimiter BYTE   what separates fields, in place of blanks
      --header[=N]       pass on the first N lines
      --invalid HOW      after a bad number: abort, fail, warn or ignore
  -z, --zero-terminated  lines end with NUL";

const BAD_NUMBER: u8 = 2;

#[derive(Clone, Copy, PartialEq)]
enum OnInvalid {
    Abort,
    Fail,
    Warn,
    Ignore,
}

struct Converter {
    from: Units,
    to: Units,
    from_unit: u128,
    to_unit: u128,
    rounding: Rounding,
    suffix: String,
    format: Directive,
    padding: Option<i16>,
    fields: Ranges,
    delimiter: Option<u8>,
    on_invalid: OnInvalid,
    code: u8,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let format = |text: &str| Directive::parse(text, "-0'", "f");
    let mut converter = Converter {
        from: Units::None,
        to: Units::None,
        from_unit: 1,
        to_unit: 1,
        rounding: Rounding::FromZero,
        suffix: String::new(),
        format: format("%f")?,
        padding: None,
        fields: Ranges::parse("1")?,
        delimiter: None,
        on_invalid: OnInvalid::Abort,
        code: 0,
    };
    let mut terminator = b'\n';
    let mut has_fields = false;
    let mut groups = false;
    let mut headers: u64 = 0;
    let mut operands = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Long("from") => converter.from = Units::parse(&text(&mut parser)?, true)?,
            Long("to") => converter.to = Units::parse(&text(&mut parser)?, false)?,
            Long("from-unit") => converter.from_unit = unit(&text(&mut parser)?)?,
            Long("to-unit") => converter.to_unit = unit(&text(&mut parser)?)?,
            Long("round") => converter.rounding = Rounding::parse(&text(&mut parser)?)?,
            Long("suffix") => converter.suffix = text(&mut parser)?,
            Long("format") => converter.format = format(&text(&mut parser)?)?,
            Long("padding") => converter.padding = Some(number::<NonZero<i16>>(&mut parser)?.get()),
            Long("grouping") => groups = true,
            Long("field") => {
                if mem::replace(&mut has_fields, true) {
                    fail!("multiple field specifications");
                }
                let list = text(&mut parser)?;
                converter.fields = Ranges::parse(if list == "-" { "1-" } else { &list })?;
            }
            Short('d') | Long("delimiter") => converter.delimiter = Some(byte(&mut parser)?),
            Long("header") => {
                let count = optional_text(&mut parser)?.unwrap_or("1".into());
                headers = count
                    .parse()
                    .ok()
                    .filter(|count| *count > 0)
                    .ok_or_else(|| invalid("header value", count))?;
            }
            Long("invalid") => {
                converter.on_invalid = match text(&mut parser)?.as_str() {
                    "abort" => OnInvalid::Abort,
                    "fail" => OnInvalid::Fail,
                    "warn" => OnInvalid::Warn,
                    "ignore" => OnInvalid::Ignore,
                    other => return Err(invalid("way to handle bad numbers", other)),
                };
            }
            Short('z') | Long("zero-terminated") => terminator = 0,
            Long("help") => return print(HELP),
            Value(operand) => operands.push(operand),
            other => return Err(other.unexpected().into()),
        }
    }
    if (groups || converter.format.flags.contains('\'')) && converter.to != Units::None {
        fail!("grouping cannot be combined with --to");
    }

    for operand in &operands {
        converter.print_line(operand.as_encoded_bytes())?;
        Stdout.write_all(&[terminator])?;
    }
    if operands.is_empty() {
        let mut input = Input::open("-")?;
        let mut line = Vec::new();
        while input.read_until(terminator, &mut line)? > 0 {
            let end = line.pop_if(|last| *last == terminator);
            if headers > 0 {
                Stdout.write_all(&line)?;
                headers -= 1;
            } else {
                converter.print_line(&line)?;
            }
            Stdout.write_all(end.as_slice())?;
            line.clear();
        }
    }
    Ok(converter.code)
}

fn unit(text: &str) -> Result<u128> {
    let number = if text.starts_with(char::is_alphabetic) { &format!("1{text}") } else { text };
    let shown = Number::parse(number, Units::Auto)
        .and_then(|number| number.show(Units::None, Rounding::Up, None));
    let unit = shown.and_then(|(digits, _)| digits.parse().ok());
    unit.filter(|unit| *unit > 0).ok_or_else(|| invalid("unit size", text))
}

impl Converter {
    fn print_line(&mut self, mut line: &[u8]) -> Result<()> {
        for index in 0.. {
            let length = match self.delimiter {
                Some(delimiter) => line.iter().take_while(|byte| **byte != delimiter).count(),
                None => line.len() - skip_field(line).len(),
            };
            self.print_field(&line[..length], index)?;
            let Some(rest) = line.get(length + 1..) else { break };
            Stdout.write_all(&[self.delimiter.unwrap_or(b' ')])?;
            line = rest;
        }
        Ok(())
    }

    fn print_field(&mut self, field: &[u8], index: usize) -> Result<()> {
        if !self.fields.contains(index) {
            return Ok(Stdout.write_all(field)?);
        }
        let field = field
            .strip_suffix(self.suffix.as_bytes())
            .filter(|rest| !rest.is_empty())
            .unwrap_or(field);
        let number = skip_blanks(field);
        let keeps_width = self.delimiter.is_none() && (index > 0 || number.len() < field.len());
        let number = String::from_utf8_lossy(number);
        if let Some(converted) = self.convert(&number, if keeps_width { field.len() } else { 0 }) {
            return Ok(Stdout.write_all(converted.as_bytes())?);
        }
        let error = Error::new(format_args!("invalid or too large a number: '{number}'"));
        match self.on_invalid {
            OnInvalid::Abort => return Err(error.with_code(BAD_NUMBER)),
            OnInvalid::Fail | OnInvalid::Warn => warn(error),
            OnInvalid::Ignore => {}
        }
        if self.on_invalid == OnInvalid::Fail {
            self.code = BAD_NUMBER;
        }
        Ok(Stdout.write_all(field)?)
    }

    fn convert(&self, text: &str, old_width: usize) -> Option<String> {
        let Directive { before, flags, width, precision, after, .. } = &self.format;
        let number = Number::parse(text, self.from)?.scaled(self.from_unit, self.to_unit)?;
        let (mut digits, prefix) =
            number.show(self.to, self.rounding, precision.map(|precision| precision as u32))?;
        let (is_left, width) = if flags.contains('-') || *width > 0 && !flags.contains('0') {
            (flags.contains('-'), *width)
        } else {
            digits.insert_str(
                usize::from(digits.starts_with('-')),
                &"0".repeat(width.saturating_sub(digits.len())),
            );
            self.padding
                .map_or((false, old_width), |padding| (padding < 0, padding.unsigned_abs().into()))
        };
        let text = format!("{digits}{prefix}{}", self.suffix);
        Some(if is_left {
            format!("{before}{text:<width$}{after}")
        } else {
            format!("{before}{text:>width$}{after}")
        })
    }
}
