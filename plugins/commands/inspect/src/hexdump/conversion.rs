//! One `%` directive of a format.

use std::io::Write;

use crate::input::printable;

/// No field is wider.
const WIDEST: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// `%d`, `%u`, `%o`, `%x` and `%X`, with the letter.
    Number(u8),
    /// `%_a` and a letter.
    Offset(u8),
    /// `%_A` and a letter: the offset after all input.
    FinalOffset(u8),
    /// `%c`.
    Byte,
    /// `%_c`.
    Escaped,
    /// `%_p`.
    Printable,
}

pub(super) struct Conversion {
    pub(super) kind: Kind,
    /// How many bytes it takes.
    pub(super) size: usize,
    is_left: bool,
    has_zeros: bool,
    width: usize,
    precision: Option<usize>,
}

impl Conversion {
    /// Reads the text after a `%`, and returns what follows the directive too.
    pub(super) fn parse(text: &[u8], size: Option<usize>) -> Option<(Self, &[u8])> {
        let (flags, rest) = text.split_at(text.iter().take_while(|it| b"-0".contains(it)).count());
        let (width, rest) = number(rest);
        let (precision, rest) = rest.strip_prefix(b".").map_or((None, rest), number);
        let (kind, rest) = match rest {
            [letter @ (b'd' | b'i' | b'u' | b'o' | b'x' | b'X'), rest @ ..] => {
                (Kind::Number(*letter), rest)
            }
            [b'_', b'a', letter @ (b'd' | b'o' | b'x'), rest @ ..] => (Kind::Offset(*letter), rest),
            [b'_', b'A', letter @ (b'd' | b'o' | b'x'), rest @ ..] => {
                (Kind::FinalOffset(*letter), rest)
            }
            [b'c', rest @ ..] => (Kind::Byte, rest),
            [b'_', b'c', rest @ ..] => (Kind::Escaped, rest),
            [b'_', b'p', rest @ ..] => (Kind::Printable, rest),
            _ => return None,
        };
        let size = match (kind, size) {
            (Kind::Offset(_) | Kind::FinalOffset(_), _) => 0,
            (Kind::Number(_), None) => 4,
            (Kind::Number(_), Some(size @ (1 | 2 | 4 | 8))) => size,
            (_, None | Some(1)) => 1,
            _ => return None,
        };
        let width = width.unwrap_or(0);
        let is_left = flags.contains(&b'-');
        let has_zeros = flags.contains(&b'0') && !is_left && precision.is_none();
        let conversion = Self { kind, size, is_left, has_zeros, width, precision };
        (width.max(precision.unwrap_or(0)) <= WIDEST).then_some((conversion, rest))
    }

    /// `bytes` is what is left of the input's block at `offset`. It is `None` beyond the end of the
    /// input, where a field is blank.
    pub(super) fn print(&self, bytes: Option<&[u8]>, offset: u64, out: &mut Vec<u8>) {
        let start = out.len();
        match (self.kind, bytes) {
            (Kind::FinalOffset(letter), _) | (Kind::Offset(letter), Some(_)) => {
                self.print_number(false, offset, letter, out);
            }
            (_, None) => {}
            (Kind::Number(letter), Some(bytes)) => {
                let little_endian = bytes.iter().take(self.size).rev();
                let value = little_endian.fold(0, |value, byte| value << 8 | u64::from(*byte));
                let unused = 64 - 8 * self.size as u32;
                let signed = (value << unused).cast_signed() >> unused;
                let is_negative = signed < 0 && matches!(letter, b'd' | b'i');
                let magnitude = if is_negative { signed.unsigned_abs() } else { value };
                self.print_number(is_negative, magnitude, letter, out);
            }
            (Kind::Byte, Some(bytes)) => out.push(bytes[0]),
            (Kind::Printable, Some(bytes)) => out.push(printable(bytes[0])),
            (Kind::Escaped, Some(bytes)) => match bytes[0] {
                0 => out.extend(b"\\0"),
                byte @ 7..=13 => out.extend([b'\\', b"abtnvfr"[usize::from(byte - 7)]]),
                byte @ b' '..=b'~' => out.push(byte),
                byte => out.extend(format!("{byte:03o}").bytes()),
            },
        }
        let padding = self.width.saturating_sub(out.len() - start);
        out.resize(out.len() + padding, b' ');
        if !self.is_left {
            out[start..].rotate_right(padding);
        }
    }

    fn print_number(&self, is_negative: bool, value: u64, letter: u8, out: &mut Vec<u8>) {
        if is_negative {
            out.push(b'-');
        }
        let filled = if self.has_zeros { self.width.saturating_sub(is_negative.into()) } else { 0 };
        let digits = self.precision.unwrap_or(filled);
        let written = match letter {
            b'o' => write!(out, "{value:0digits$o}"),
            b'x' => write!(out, "{value:0digits$x}"),
            b'X' => write!(out, "{value:0digits$X}"),
            _ => write!(out, "{value:0digits$}"),
        };
        written.expect("a vector takes all that is written to it");
    }
}

/// Reads the decimal number that `text` may start with.
pub(super) fn number(text: &[u8]) -> (Option<usize>, &[u8]) {
    let (digits, rest) = text.split_at(text.iter().take_while(|it| it.is_ascii_digit()).count());
    let add =
        |value: usize, digit: &u8| value.saturating_mul(10).saturating_add((digit - b'0').into());
    ((!digits.is_empty()).then(|| digits.iter().fold(0, add)), rest)
}
