//! Byte strings: names, numbers, characters, quoting, patterns and regular expressions.

mod bracket;
pub(crate) mod escape;
pub(crate) mod pattern;
pub(crate) mod quote;
pub(crate) mod regex;

use std::rc::Rc;

use bstr::BStr;

pub(crate) type Bytes = Vec<u8>;

/// A string that is cheap to copy, and that grows in place while it has one owner.
pub(crate) type Text = Rc<Bytes>;

/// Concatenates strings and byte strings.
macro_rules! join {
    ($($piece:expr),+ $(,)?) => { [$(&AsRef::<[u8]>::as_ref(&$piece)[..]),+].concat() };
}
pub(crate) use join;

/// Makes bytes printable in a message.
pub(crate) fn show(bytes: &[u8]) -> &BStr {
    BStr::new(bytes)
}

pub(crate) fn decimal(number: impl Into<i64>) -> Bytes {
    // A loop's counter passes through here, and this is several times quicker than `to_string`.
    let number = number.into();
    let mut digits = [b'-'; 20];
    let mut start = digits.len();
    let mut rest = number.unsigned_abs();
    while rest > 0 || start == digits.len() {
        start -= 1;
        digits[start] = b'0' + (rest % 10) as u8;
        rest /= 10;
    }
    digits[start - usize::from(number < 0)..].to_vec()
}

/// Reads a decimal integer, which may have a sign, and blanks around it.
pub(crate) fn integer(text: &[u8]) -> Option<i64> {
    str::from_utf8(text).ok()?.trim_ascii_start().trim_end_matches([' ', '\t']).parse().ok()
}

/// Reads a number that has nothing but digits.
pub(crate) fn digits(text: &[u8]) -> Option<u32> {
    let is_plain = text.iter().all(u8::is_ascii_digit);
    if is_plain { integer(text)?.try_into().ok() } else { None }
}

/// The variable's name with which `text` starts, which is empty if there is none.
pub(crate) fn leading_name(text: &[u8]) -> &str {
    if text.first().is_some_and(u8::is_ascii_digit) {
        return "";
    }
    let length = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_');
    str::from_utf8(&text[..length.count()]).unwrap_or_default()
}

/// Returns `text` if all of it is a variable's name.
pub(crate) fn name(text: &[u8]) -> Option<&str> {
    Some(leading_name(text)).filter(|name| !name.is_empty() && name.len() == text.len())
}

/// How the locale divides a string into characters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8,
    SingleByte,
}

impl Encoding {
    /// The first character of `text`, which must not be empty, and its length. A byte that is no
    /// character gets the code of a surrogate, so that it equals only itself.
    pub(crate) fn decode(self, text: &[u8]) -> (u32, usize) {
        if text[0].is_ascii() {
            return (text[0].into(), 1);
        }
        match bstr::decode_utf8(text) {
            (Some(character), length) if self == Self::Utf8 => (character.into(), length),
            _ => (0xDC00 + u32::from(text[0]), 1),
        }
    }

    pub(crate) fn characters(self, mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
        std::iter::from_fn(move || {
            text.first()?;
            text.split_off(..self.decode(text).1)
        })
    }

    pub(crate) fn length(self, text: &[u8]) -> usize {
        if text.is_ascii() { text.len() } else { self.characters(text).count() }
    }

    /// The length in bytes of the first `count` characters.
    pub(crate) fn offset(self, text: &[u8], count: usize) -> usize {
        let count = count.min(text.len());
        if text[..count].is_ascii() {
            return count;
        }
        self.characters(text).take(count).map(<[u8]>::len).sum()
    }

    pub(crate) fn change_case(self, text: &[u8], case: Case) -> Bytes {
        let mut changed = Bytes::with_capacity(text.len());
        for bytes in self.characters(text) {
            match char::from_u32(case.apply(self.decode(bytes).0)) {
                Some(character) => changed.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
                None => changed.extend(bytes),
            }
        }
        changed
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Case {
    Upper,
    Lower,
    Toggle,
}

impl Case {
    /// A character whose counterpart is several characters stays as it is.
    pub(crate) fn apply(self, code: u32) -> u32 {
        let Some(character) = char::from_u32(code) else { return code };
        let changed = match self {
            Self::Toggle if character.is_lowercase() => only(character.to_uppercase()),
            Self::Upper => only(character.to_uppercase()),
            Self::Lower | Self::Toggle => only(character.to_lowercase()),
        };
        changed.map_or(code, u32::from)
    }
}

fn only(mut characters: impl ExactSizeIterator<Item = char>) -> Option<char> {
    if characters.len() == 1 { characters.next() } else { None }
}
