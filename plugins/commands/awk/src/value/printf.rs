//! Formats: those of `printf` and `sprintf`, and `CONVFMT` and `OFMT`.

use toolcell_command::{Error, Result};

use super::{Value, directive::Directive};
use crate::{
    locale,
    text::{Text, append_short},
};

/// The greatest width or precision.
const MAX_WIDTH: f64 = 1e8;

/// How numbers that are not integers become strings.
#[derive(Clone)]
pub(crate) struct NumberFormat(Text);

impl Default for NumberFormat {
    fn default() -> Self {
        Self("%.6g".into())
    }
}

impl NumberFormat {
    pub(crate) fn new(format: Text) -> Result<Self> {
        printf(&format, &[Value::Number(0.5)], &Self::default(), &mut Vec::new())?;
        Ok(Self(format))
    }

    #[inline]
    pub(crate) fn write(&self, value: f64, out: &mut Vec<u8>) {
        let integer = value as i64;
        if integer as f64 == value && integer != i64::MAX {
            append_short(out, itoa::Buffer::new().format(integer).as_bytes());
        } else {
            self.write_unusual(value, out);
        }
    }

    fn write_unusual(&self, value: f64, out: &mut Vec<u8>) {
        if !value.is_finite() || value.trunc() == value {
            Directive { conversion: b'd', ..Directive::default() }.write_number(value, out);
        } else {
            // `new` has seen that the format works.
            let _ = printf(&self.0, &[Value::Number(value)], &Self::default(), out);
        }
    }
}

/// Appends to `out`. The `number_format` is for a number that is given to `%s`.
pub(crate) fn printf(
    format: &[u8],
    arguments: &[Value],
    number_format: &NumberFormat,
    out: &mut Vec<u8>,
) -> Result<()> {
    let mut reader = FormatReader { rest: format, arguments, used: 0 };
    while let Some(percent) = reader.rest.iter().position(|&byte| byte == b'%') {
        let (literal, source) = reader.rest.split_at(percent);
        append_short(out, literal);
        reader.rest = &source[1..];
        let position = reader.position();
        let directive = reader.directive()?;
        match directive.conversion {
            b'%' => out.push(b'%'),
            b's' => directive.write_string(&reader.argument(position)?.bytes(number_format), out),
            b'c' => {
                let character = character(reader.argument(position)?, number_format);
                Directive { precision: None, ..directive }.write_string(&character, out);
            }
            conversion if b"diouxXaAeEfFgG".contains(&conversion) => {
                directive.write_number(reader.argument(position)?.number(), out);
            }
            _ => out.extend_from_slice(&source[..source.len() - reader.rest.len()]),
        }
    }
    append_short(out, reader.rest);
    Ok(())
}

/// What `%c` prints: the character with a number's code, or the first of a string.
fn character(value: &Value, number_format: &NumberFormat) -> Vec<u8> {
    let Some(code) = value.comparable_number() else {
        let text = value.bytes(number_format);
        return text.get(..locale::first_length(&text)).unwrap_or(&[0]).to_vec();
    };
    match char::from_u32(code as i64 as u32) {
        Some(character) if locale::is_utf8() => character.to_string().into_bytes(),
        _ => vec![code as i64 as u8],
    }
}

struct FormatReader<'a> {
    rest: &'a [u8],
    arguments: &'a [Value],
    used: usize,
}

impl<'a> FormatReader<'a> {
    fn directive(&mut self) -> Result<Directive> {
        let mut directive = Directive::default();
        while let Some(flag) = self.take(b"-0#+ '") {
            match flag {
                b'-' => directive.is_left_aligned = true,
                b'0' => directive.is_zero_padded = true,
                b'#' => directive.is_alternate = true,
                b'+' => directive.plus = "+",
                b' ' if directive.plus.is_empty() => directive.plus = " ",
                // The locale has no thousands separator for `'` to ask for.
                _ => {}
            }
        }
        let width = self.amount()?;
        directive.is_left_aligned |= width < 0.0;
        directive.width = width.abs() as usize;
        if self.take(b".").is_some() {
            let precision = self.amount()?;
            directive.precision = (precision >= 0.0).then_some(precision as usize);
        }
        // C's sizes of arguments mean nothing in awk.
        while self.take(b"hlLjzt").is_some() {}
        directive.conversion = self.rest.split_off_first().copied().unwrap_or_default();
        Ok(directive)
    }

    /// Reads a width or a precision.
    fn amount(&mut self) -> Result<f64> {
        let amount = if self.take(b"*").is_some() {
            let position = self.position();
            self.argument(position)?.number().trunc()
        } else {
            self.digits() as f64
        };
        if amount.abs() > MAX_WIDTH {
            return Err(Error::new("a width or precision in the format is too large"));
        }
        Ok(amount)
    }

    /// Reads the `2$` of `%2$s`, if it is there.
    fn position(&mut self) -> Option<usize> {
        let start = self.rest;
        let position = self.digits().checked_sub(1);
        if position.is_some() && self.take(b"$").is_some() {
            return position;
        }
        self.rest = start;
        None
    }

    fn digits(&mut self) -> usize {
        let mut value = 0_usize;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            value = value.saturating_mul(10).saturating_add((digit - b'0').into());
            self.rest = rest;
        }
        value
    }

    #[inline]
    fn take(&mut self, choices: &[u8]) -> Option<u8> {
        let (first, rest) = self.rest.split_first()?;
        choices.iter().find(|choice| *choice == first)?;
        self.rest = rest;
        Some(*first)
    }

    fn argument(&mut self, position: Option<usize>) -> Result<&'a Value> {
        let argument = self.arguments.get(position.unwrap_or(self.used));
        self.used += 1;
        argument.ok_or_else(|| Error::new("not enough arguments to satisfy the format string"))
    }
}
