//! Reading and formatting the integers of `printf`, as C does.

use crate::text::{Bytes, join};

/// The flags, the width and the precision of a conversion.
#[derive(Default)]
pub(crate) struct Layout {
    pub flags: Bytes,
    pub width: usize,
    pub precision: Option<usize>,
    /// It has the modifier `L`.
    pub is_long: bool,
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

    pub(crate) fn sign(&self, is_negative: bool) -> &'static str {
        match (is_negative, self.has(b'+'), self.has(b' ')) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }

    pub(crate) fn number(
        &self,
        prefix: &str,
        digits: &str,
        allows_zeros: bool,
        conversion: u8,
    ) -> Bytes {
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
}
