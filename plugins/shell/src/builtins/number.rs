//! Reading and formatting the numbers of `printf`, as C does.

use crate::text::{Bytes, join};

/// The flags, the width and the precision of a conversion.
#[derive(Default)]
pub(crate) struct Layout {
    pub flags: Bytes,
    pub width: usize,
    pub precision: Option<usize>,
}

/// The longest prefix of `text` that is an integer, and whether it is all of `text`.
pub(crate) fn parse_integer(text: &[u8]) -> (i128, bool) {
    let (sign, unsigned) = match text.trim_ascii_start() {
        [b'-', rest @ ..] => (-1, rest),
        [b'+', rest @ ..] | rest => (1, rest),
    };
    let (radix, digits) = match unsigned {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let values = digits.iter().map_while(|byte| char::from(*byte).to_digit(radix));
    let count = values.clone().count();
    let value = values
        .fold(0_i128, |value, digit| (value * i128::from(radix) + i128::from(digit)).min(1 << 65));
    (sign * value, text.is_empty() || (count > 0 && count == digits.len()))
}

/// As [`parse_integer`].
pub(crate) fn parse_float(text: &[u8]) -> (f64, bool) {
    let trimmed = text.trim_ascii_start();
    if text.is_empty() || trimmed.iter().take(3).any(|byte| matches!(byte, b'x' | b'X')) {
        let (value, is_whole) = parse_integer(text);
        return (value as f64, is_whole);
    }
    let parse = |length| {
        Some((str::from_utf8(&trimmed[..length]).ok()?.parse().ok()?, length == trimmed.len()))
    };
    (1..=trimmed.len()).rev().find_map(parse).unwrap_or((0.0, false))
}

impl Layout {
    pub(crate) fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    /// The width counts bytes.
    pub(crate) fn pad(&self, text: &[u8]) -> Bytes {
        let padding = b" ".repeat(self.width.saturating_sub(text.len()));
        if self.has(b'-') { join!(text, padding) } else { join!(padding, text) }
    }

    pub(crate) fn string(&self, text: &[u8]) -> Bytes {
        self.pad(&text[..self.precision.map_or(text.len(), |precision| precision.min(text.len()))])
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match (is_negative, self.has(b'+'), self.has(b' ')) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }

    fn number(&self, prefix: &str, digits: &str, allows_zeros: bool, conversion: u8) -> Bytes {
        let fills = allows_zeros && self.has(b'0') && !self.has(b'-');
        let zeros = if fills { self.width.saturating_sub(prefix.len() + digits.len()) } else { 0 };
        let mut text = self.pad(&join!(prefix, "0".repeat(zeros), digits));
        if conversion.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        text
    }

    /// `value` is in the range of the conversion, which is one of `diouxX`.
    pub(crate) fn integer(&self, value: i128, conversion: u8) -> Bytes {
        let bits = value as u64;
        let (prefix, mut digits) = match conversion {
            b'd' | b'i' => (self.sign(value < 0), (value as i64).unsigned_abs().to_string()),
            b'u' => ("", bits.to_string()),
            b'o' => ("", format!("{bits:o}")),
            _ => (if self.has(b'#') && bits != 0 { "0x" } else { "" }, format!("{bits:x}")),
        };
        if let Some(precision) = self.precision {
            let significant = digits.trim_start_matches('0');
            digits = "0".repeat(precision.saturating_sub(significant.len())) + significant;
        }
        if conversion == b'o' && self.has(b'#') && !digits.starts_with('0') {
            digits.insert(0, '0');
        }
        self.number(prefix, &digits, self.precision.is_none(), conversion)
    }

    /// The conversion is one of `eEfFgG`.
    pub(crate) fn float(&self, value: f64, conversion: u8) -> Bytes {
        let sign = self.sign(value.is_sign_negative());
        let value = value.abs();
        if !value.is_finite() {
            return self.number(
                sign,
                if value.is_nan() { "nan" } else { "inf" },
                false,
                conversion,
            );
        }
        // A double has no more digits than this, and Rust's formatting takes no huge precision.
        let precision = self.precision.unwrap_or(6).min(1100);
        let (mut digits, exponent) = match conversion.to_ascii_lowercase() {
            b'f' => (format!("{value:.precision$}"), None),
            b'e' => scientific(value, precision),
            _ => {
                let decimals = precision.max(1) - 1;
                let (mut digits, mut exponent) = scientific(value, decimals);
                if let Some(power) =
                    exponent.take_if(|power| (-4..=decimals as i32).contains(power))
                {
                    digits = format!("{value:.*}", (decimals as i32 - power) as usize);
                }
                if digits.contains('.') && !self.has(b'#') {
                    digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
                }
                (digits, exponent)
            }
        };
        if self.has(b'#') && !digits.contains('.') {
            digits.push('.');
        }
        if let Some(exponent) = exponent {
            digits += &format!("e{exponent:+03}");
        }
        self.number(sign, &digits, true, conversion)
    }
}

fn scientific(value: f64, decimals: usize) -> (String, Option<i32>) {
    let text = format!("{value:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    (digits.to_owned(), exponent.parse().ok())
}
