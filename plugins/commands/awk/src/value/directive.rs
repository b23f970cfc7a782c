//! One `%…` of a format.

use super::float;
use crate::{locale, text::append_short};

const TWO_TO_THE_63: f64 = (1_u64 << 63) as f64;

#[derive(Clone, Copy, Default)]
pub(super) struct Directive {
    pub(super) is_left_aligned: bool,
    pub(super) is_zero_padded: bool,
    pub(super) is_alternate: bool,
    /// What a number that is not negative starts with.
    pub(super) plus: &'static str,
    pub(super) width: usize,
    pub(super) precision: Option<usize>,
    pub(super) conversion: u8,
}

impl Directive {
    pub(super) fn write_string(self, text: &[u8], out: &mut Vec<u8>) {
        let length = self.precision.map_or(text.len(), |count| locale::prefix_length(text, count));
        self.write_padded("", 0, &text[..length], out);
    }

    pub(super) fn write_number(self, value: f64, out: &mut Vec<u8>) {
        let is_upper = self.conversion.is_ascii_uppercase();
        let start = out.len();
        match self.conversion.to_ascii_lowercase() {
            _ if !value.is_finite() => self.write_padded("", 0, special(value).as_bytes(), out),
            b'd' | b'i' => self.write_signed(value.trunc(), out),
            b'o' | b'u' | b'x' => self.write_unsigned(value, out),
            conversion => self.write_float(value, conversion, out),
        }
        if is_upper {
            out[start..].make_ascii_uppercase();
        }
    }

    fn write_signed(self, value: f64, out: &mut Vec<u8>) {
        let sign = if value < 0.0 { "-" } else { self.plus };
        if value.abs() < TWO_TO_THE_63 {
            self.write_integer(sign, itoa::Buffer::new().format(value.abs() as i64), out);
        } else {
            self.write_integer(sign, &format!("{:.0}", value.abs()), out);
        }
    }

    fn write_unsigned(self, value: f64, out: &mut Vec<u8>) {
        if !(-TWO_TO_THE_63..2.0 * TWO_TO_THE_63).contains(&value) {
            return self.write_float(value, b'g', out);
        }
        let bits = if value < 0.0 { (value as i64).cast_unsigned() } else { value as u64 };
        let (prefix, digits) = match self.conversion {
            b'o' => ("0", format!("{bits:o}")),
            b'u' => ("", bits.to_string()),
            _ => ("0x", format!("{bits:x}")),
        };
        self.write_integer(
            if self.is_alternate && value != 0.0 { prefix } else { "" },
            &digits,
            out,
        );
    }

    fn write_integer(self, prefix: &str, digits: &str, out: &mut Vec<u8>) {
        let digits = if self.precision == Some(0) && digits == "0" { "" } else { digits };
        let zeros = match self.precision {
            Some(precision) => precision.saturating_sub(digits.len()),
            None => self.zeros(prefix.len() + digits.len()),
        };
        self.write_padded(prefix, zeros, digits.as_bytes(), out);
    }

    fn write_float(self, value: f64, conversion: u8, out: &mut Vec<u8>) {
        let sign = if value.is_sign_negative() { "-" } else { self.plus };
        let prefix = if conversion == b'a' { &format!("{sign}0x") } else { sign };
        let digits = float::digits(value, conversion, self.precision, self.is_alternate);
        self.write_padded(prefix, self.zeros(prefix.len() + digits.len()), digits.as_bytes(), out);
    }

    fn zeros(self, length: usize) -> usize {
        if self.is_zero_padded && !self.is_left_aligned {
            self.width.saturating_sub(length)
        } else {
            0
        }
    }

    fn write_padded(self, prefix: &str, zeros: usize, body: &[u8], out: &mut Vec<u8>) {
        let spaces = match self.width {
            0 => 0,
            width => width.saturating_sub(prefix.len() + zeros + locale::count(body)),
        };
        let (before, after) = if self.is_left_aligned { (0, spaces) } else { (spaces, 0) };
        fill(out, b' ', before);
        append_short(out, prefix.as_bytes());
        fill(out, b'0', zeros);
        append_short(out, body);
        fill(out, b' ', after);
    }
}

fn fill(out: &mut Vec<u8>, byte: u8, count: usize) {
    if count > 0 {
        out.resize(out.len() + count, byte);
    }
}

/// Infinity and NaN always have a sign, so that they can be read again.
fn special(value: f64) -> &'static str {
    match (value.is_nan(), value.is_sign_negative()) {
        (true, true) => "-nan",
        (true, false) => "+nan",
        (false, true) => "-inf",
        (false, false) => "+inf",
    }
}
