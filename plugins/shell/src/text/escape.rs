//! Backslash escapes, of which bash has four dialects.

use super::Bytes;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// `$'…'`
    AnsiC,
    /// The format of `printf`.
    Format,
    /// `echo -e`
    Echo,
    /// An argument of `printf %b`.
    Argument,
}

/// Appends `text` with its escapes decoded. Returns false if `\c` has ended all output.
pub(crate) fn decode(mut text: &[u8], dialect: Dialect, output: &mut Bytes) -> bool {
    while let [first, rest @ ..] = text {
        text = rest;
        if *first != b'\\' {
            output.push(*first);
        } else if rest.starts_with(b"c") && matches!(dialect, Dialect::Echo | Dialect::Argument) {
            return false;
        } else {
            text = &rest[decode_one(rest, dialect, output)..];
        }
    }
    true
}

/// The value of `$'text'`, which a NUL ends.
pub(crate) fn ansi_c(text: &[u8]) -> Bytes {
    let mut decoded = Bytes::new();
    decode(text, Dialect::AnsiC, &mut decoded);
    decoded.truncate(decoded.iter().take_while(|byte| **byte != 0).count());
    decoded
}

/// Decodes what follows a backslash, and returns how much of `text` that is.
pub(crate) fn decode_one(text: &[u8], dialect: Dialect, output: &mut Bytes) -> usize {
    let is_echo = matches!(dialect, Dialect::Echo | Dialect::Argument);
    let (byte, length) = match *text {
        [b'a', ..] => (7, 1),
        [b'b', ..] => (8, 1),
        [b'e' | b'E', ..] => (27, 1),
        [b'f', ..] => (12, 1),
        [b'n', ..] => (b'\n', 1),
        [b'r', ..] => (b'\r', 1),
        [b't', ..] => (b'\t', 1),
        [b'v', ..] => (11, 1),
        [b'\\', ..] => (b'\\', 1),
        [quote @ (b'\'' | b'"' | b'?'), ..] if !is_echo => (quote, 1),
        [b'0', ..] if is_echo => low_byte(number(text, 8, 4)),
        [b'0'..=b'7', ..] if dialect != Dialect::Echo => low_byte(number(text, 8, 3)),
        [b'x', digit, ..] if digit.is_ascii_hexdigit() => {
            let (byte, length) = low_byte(number(&text[1..], 16, 2));
            (byte, 1 + length)
        }
        [kind @ (b'u' | b'U'), digit, ..] if digit.is_ascii_hexdigit() => {
            let (code, length) = number(&text[1..], 16, if kind == b'u' { 4 } else { 8 });
            push_utf8(code, output);
            return 1 + length;
        }
        [b'c', b'?', ..] if dialect == Dialect::AnsiC => (127, 2),
        [b'c', b'\\', b'\\', ..] if dialect == Dialect::AnsiC => (28, 3),
        [b'c', letter, ..] if dialect == Dialect::AnsiC => (letter & 31, 2),
        _ => (b'\\', 0),
    };
    output.push(byte);
    length
}

fn low_byte((value, length): (u32, usize)) -> (u8, usize) {
    (value as u8, length)
}

fn number(text: &[u8], radix: u32, max_length: usize) -> (u32, usize) {
    let digits = text.iter().take(max_length).map_while(|byte| char::from(*byte).to_digit(radix));
    digits.fold((0, 0), |(value, length), digit| (value * radix + digit, length + 1))
}

/// Unlike `char`, this encodes surrogates and codes of up to 31 bits, as bash does.
fn push_utf8(code: u32, output: &mut Bytes) {
    if code < 0x80 {
        return output.push(code as u8);
    }
    let Some(trailing) = (1..=5).find(|trailing| code < 1 << (5 * trailing + 6)) else { return };
    output.push((0xFF80_u32 >> trailing) as u8 | (code >> (6 * trailing)) as u8);
    output.extend((0..trailing).rev().map(|index| 0x80 | (code >> (6 * index)) as u8 & 0x3F));
}
