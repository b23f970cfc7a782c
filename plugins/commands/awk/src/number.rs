//! Reading numbers from text.

/// A decimal number with at most this many digits is exact as an `f64`, if its point is ignored.
const EXACT_DIGITS: usize = 15;

const POWERS_OF_TEN: [f64; EXACT_DIGITS + 1] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// The number that `text` starts with, or 0.
pub(crate) fn leading(text: &[u8]) -> f64 {
    signed(text).0
}

/// The number that `text` is, if there is nothing but white space around it.
pub(crate) fn whole(text: &[u8]) -> Option<f64> {
    let (value, rest) = signed(text);
    rest?.iter().all(is_space).then_some(value)
}

/// Reads a number as it is written in a program, where it may be octal or hexadecimal. Returns its
/// value and length.
pub(crate) fn literal(text: &[u8]) -> (f64, usize) {
    if let [b'0', b'x' | b'X', digits @ ..] = text
        && let (value, length @ 1..) = integer(digits, 16)
    {
        return (value, length + 2);
    }
    let (decimal, length) = decimal(text);
    match integer(text, 8) {
        (octal, digits) if text.starts_with(b"0") && digits == length => (octal, length),
        _ => (decimal, length),
    }
}

fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// Returns the value, and what follows it if there is a number at all.
#[inline]
fn signed(text: &[u8]) -> (f64, Option<&[u8]>) {
    let text = &text[text.iter().take_while(|byte| is_space(byte)).count()..];
    let (is_negative, digits) = match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    };
    // Infinity and NaN need a sign, so that words such as "nancy" are 0.
    let is_word = |word: &[u8]| {
        digits.len() < text.len() && digits.trim_ascii_end().eq_ignore_ascii_case(word)
    };
    let (value, length) = match decimal(digits) {
        (_, 0) if is_word(b"inf") => (f64::INFINITY, 3),
        (_, 0) if is_word(b"nan") => (f64::NAN, 3),
        (_, 0) => return (0.0, None),
        found => found,
    };
    (if is_negative { -value } else { value }, Some(&digits[length..]))
}

#[inline]
fn decimal(text: &[u8]) -> (f64, usize) {
    let mut mantissa = 0_u64;
    let mut point = None;
    let mut length = 0;
    for &byte in text {
        match byte {
            b'0'..=b'9' => mantissa = mantissa.wrapping_mul(10).wrapping_add((byte - b'0').into()),
            b'.' if point.is_none() => point = Some(length),
            _ => break,
        }
        length += 1;
    }
    let digits = length - usize::from(point.is_some());
    if digits == 0 {
        return (0.0, 0);
    }
    let exponent = exponent_length(&text[length..]);
    if exponent == 0 && digits <= EXACT_DIGITS {
        let decimals = point.map_or(0, |point| digits - point);
        return (mantissa as i64 as f64 / POWERS_OF_TEN[decimals], length);
    }
    let number = &text[..length + exponent];
    (String::from_utf8_lossy(number).parse().unwrap_or_default(), number.len())
}

fn exponent_length(text: &[u8]) -> usize {
    let start = match text {
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 2,
        [b'e' | b'E', b'0'..=b'9', ..] => 1,
        _ => return 0,
    };
    start + text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count()
}

fn integer(text: &[u8], radix: u32) -> (f64, usize) {
    let digits = text.iter().map_while(|&byte| char::from(byte).to_digit(radix));
    digits.fold((0.0, 0), |(sum, n), digit| (sum * f64::from(radix) + f64::from(digit), n + 1))
}
