//! Characters in text that need not be valid UTF-8.

use std::iter;

/// False if the environment asks for the C locale, in which each byte is a character.
pub fn locale_is_utf8() -> bool {
    !toolcell_os::is_c_locale("LC_CTYPE")
}

/// The first character of `bytes`, or the first byte if no character starts there.
#[inline]
pub fn first_character(bytes: &[u8], utf8: bool) -> &[u8] {
    let length = match bytes.first() {
        None => 0,
        Some(0xC2..=0xDF) if utf8 => 2,
        Some(0xE0..=0xEF) if utf8 => 3,
        Some(0xF0..=0xF4) if utf8 => 4,
        Some(_) => 1,
    };
    match bytes.get(..length) {
        Some(character) if length < 2 || str::from_utf8(character).is_ok() => character,
        _ => &bytes[..1],
    }
}

/// Splits `bytes` into characters and stray bytes.
pub fn characters(mut bytes: &[u8], utf8: bool) -> impl Iterator<Item = &[u8]> {
    iter::from_fn(move || {
        let character = first_character(bytes, utf8);
        bytes = &bytes[character.len()..];
        (!character.is_empty()).then_some(character)
    })
}

/// What stands for itself in a pattern.
#[derive(Clone, Copy)]
pub(crate) enum Literal {
    /// A code point, or in the C locale a byte.
    Character(u32),
    /// A byte that is no character in UTF-8.
    Stray(u8),
}

impl Literal {
    fn from_byte(byte: u8, utf8: bool) -> Self {
        if utf8 && !byte.is_ascii() { Self::Stray(byte) } else { Self::Character(byte.into()) }
    }

    /// Takes the first character off `text`, unless that is empty.
    pub(crate) fn take(text: &mut &[u8], utf8: bool) -> Option<Self> {
        let character = first_character(text, utf8);
        *text = &text[character.len()..];
        match character {
            [byte] => Some(Self::from_byte(*byte, utf8)),
            _ => Some(Self::Character(str::from_utf8(character).ok()?.chars().next()?.into())),
        }
    }

    /// Takes what follows a backslash in awk off `text`.
    pub(crate) fn take_awk_escape(text: &mut &[u8], utf8: bool) -> Option<Self> {
        let (byte, rest) = match *text {
            [b'a', rest @ ..] => (0x07, rest),
            [b'b', rest @ ..] => (0x08, rest),
            [b'f', rest @ ..] => (0x0C, rest),
            [b'n', rest @ ..] => (b'\n', rest),
            [b'r', rest @ ..] => (b'\r', rest),
            [b't', rest @ ..] => (b'\t', rest),
            [b'v', rest @ ..] => (0x0B, rest),
            [b'0'..=b'7', ..] => leading_number(text, 8, 3),
            [b'x', digit, ..] if digit.is_ascii_hexdigit() => leading_number(&text[1..], 16, 2),
            _ => return Self::take(text, utf8),
        };
        *text = rest;
        Some(Self::from_byte(byte, utf8))
    }
}

/// The low byte of the number of up to `most` digits that starts `text`, and the text after it.
fn leading_number(text: &[u8], radix: u32, most: usize) -> (u8, &[u8]) {
    let digits = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    let value = digits.clone().fold(0, |value, digit| value * radix + digit);
    (value as u8, &text[digits.count()..])
}

/// A character in the syntax of `regex-syntax`.
pub(crate) fn escape(code: u32) -> String {
    if code <= 0xFF { format!(r"\x{code:02X}") } else { format!(r"\x{{{code:X}}}") }
}
