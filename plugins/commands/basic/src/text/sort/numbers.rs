//! Reading the number at the start of a key. Text that has none counts as zero, unless it says
//! otherwise below.

use std::cmp::Ordering;

use crate::util::version::take_while;

/// A newline can occur in a line that ends with NUL.
pub(super) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n')
}

/// A decimal number of any length, without the zeros at its ends.
pub(super) struct Decimal<'a> {
    /// -1, 0 or 1.
    sign: i8,
    whole: &'a [u8],
    fraction: &'a [u8],
    /// The byte that follows it.
    suffix: Option<u8>,
}

impl<'a> Decimal<'a> {
    pub(super) fn parse(mut text: &'a [u8]) -> Self {
        take_while(&mut text, is_blank);
        let is_negative = take(&mut text, b"-");
        take_while(&mut text, |byte| byte == b'0');
        let whole = take_digits(&mut text);
        let mut fraction = if take(&mut text, b".") { take_digits(&mut text) } else { &[] };
        while let [rest @ .., b'0'] = fraction {
            fraction = rest;
        }
        let magnitude = i8::from(!whole.is_empty() || !fraction.is_empty());
        let sign = if is_negative { -magnitude } else { magnitude };
        Self { sign, whole, fraction, suffix: text.first().copied() }
    }

    pub(super) fn compare(&self, other: &Self) -> Ordering {
        let magnitudes = self
            .whole
            .len()
            .cmp(&other.whole.len())
            .then_with(|| self.digits().cmp(other.digits()));
        self.sign.cmp(&other.sign).then(if self.sign < 0 {
            magnitudes.reverse()
        } else {
            magnitudes
        })
    }

    /// An integer that never has the opposite order: the sign, the number of digits before the
    /// point, and the first 15 digits.
    pub(super) fn rank(&self) -> u64 {
        const DIGITS: usize = 15;
        const DIGIT_BITS: u32 = 50;
        const MAX_LENGTH: usize = 1 << 12;
        const ZERO: u64 = 1 << 63;

        let mut magnitude = (self.whole.len().min(MAX_LENGTH) as u64) << DIGIT_BITS;
        if self.whole.len() < MAX_LENGTH {
            let digits = self.digits().chain(std::iter::repeat(&b'0')).take(DIGITS);
            magnitude |= digits.fold(0, |value, digit| value * 10 + u64::from(digit - b'0'));
        }
        if self.sign < 0 { ZERO - magnitude } else { ZERO + magnitude }
    }

    fn digits(&self) -> impl Iterator<Item = &u8> {
        self.whole.iter().chain(self.fraction)
    }

    /// The power of its suffix, which is negative for a negative number.
    fn scale(&self) -> i8 {
        let suffix = self.suffix.map(|suffix| if suffix == b'k' { b'K' } else { suffix });
        let place = b"KMGTPEZY".iter().position(|known| Some(*known) == suffix);
        place.map_or(0, |place| place as i8 + 1) * self.sign
    }
}

/// Compares by suffix first, so that `2000K` comes before `1M`.
pub(super) fn compare_sizes(a: &[u8], b: &[u8]) -> Ordering {
    let a = Decimal::parse(a);
    let b = Decimal::parse(b);
    a.scale().cmp(&b.scale()).then_with(|| a.compare(&b))
}

/// An integer in the order of `sort -g`: what is no number, then NaN, then the numbers.
pub(super) fn float_rank(text: &[u8]) -> u64 {
    match parse_float(text) {
        None => 0,
        Some(number) if number.is_nan() => 1,
        Some(number) if number < 0.0 => !number.to_bits(),
        Some(number) => number.to_bits() | 1 << 63,
    }
}

/// Reads as much as `strtod` does, except for the fraction and exponent of a hexadecimal number.
fn parse_float(text: &[u8]) -> Option<f64> {
    let mut text = text.trim_ascii_start();
    let sign = if text.starts_with(b"-") { -1.0 } else { 1.0 };
    take(&mut text, b"+-");
    if let [b'0', b'x' | b'X', digits @ ..] = text {
        let digits = digits.iter().map_while(|digit| char::from(*digit).to_digit(16));
        return Some(sign * digits.fold(0.0, |value, digit| value * 16.0 + f64::from(digit)));
    }

    let mut rest = text;
    if text.first().is_some_and(u8::is_ascii_alphabetic) {
        // It may be `inf` or `nan`.
        rest = text.get(3..)?;
    } else {
        take_digits(&mut rest);
        take(&mut rest, b".");
        take_digits(&mut rest);
        let mut exponent = rest;
        if take(&mut exponent, b"eE") {
            take(&mut exponent, b"+-");
            if !take_digits(&mut exponent).is_empty() {
                rest = exponent;
            }
        }
    }
    let number: f64 = str::from_utf8(&text[..text.len() - rest.len()]).ok()?.parse().ok()?;
    Some(sign * number)
}

/// 1 for January, and 0 for what is no month.
pub(super) fn month(mut text: &[u8]) -> u64 {
    take_while(&mut text, is_blank);
    let mut months = (1..).zip(b"JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC".chunks(3));
    let found = months
        .find(|(_, name)| text.get(..3).is_some_and(|start| start.eq_ignore_ascii_case(name)));
    found.map_or(0, |(number, _)| number)
}

/// Skips the first byte if it is among `choices`.
fn take(text: &mut &[u8], choices: &[u8]) -> bool {
    let is_there = text.first().is_some_and(|first| choices.contains(first));
    *text = &text[usize::from(is_there)..];
    is_there
}

fn take_digits<'a>(text: &mut &'a [u8]) -> &'a [u8] {
    take_while(text, |byte| byte.is_ascii_digit())
}
