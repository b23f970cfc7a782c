//! The two ways in which names are quoted: as in a shell, and as in C.

use std::ffi::OsStr;

/// The bytes that have an escape of their own in C, each with its letter.
const ESCAPES: [(u8, u8); 9] = [
    (0x07, b'a'),
    (0x08, b'b'),
    (b'\t', b't'),
    (b'\n', b'n'),
    (0x0b, b'v'),
    (0x0c, b'f'),
    (b'\r', b'r'),
    (b'"', b'"'),
    (b'\\', b'\\'),
];

/// A word as it would be typed in a shell, for messages.
pub(crate) fn shell(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    let is_special = |c: char| c.is_ascii_whitespace() || "!\"$&'()*;<=>?[\\^`|".contains(c);
    if word.is_empty() || word.contains(is_special) || word.starts_with(['#', '~']) {
        format!("'{}'", word.replace('\'', r"'\''"))
    } else {
        word.into_owned()
    }
}

/// A name for the header of a diff. It becomes a C string if it has a space or needs an escape.
pub(crate) fn c_string(name: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::new();
    for &byte in name {
        match ESCAPES.iter().find(|(plain, _)| *plain == byte) {
            Some((_, letter)) => escaped.extend([b'\\', *letter]),
            None if (b' '..0x80).contains(&byte) => escaped.push(byte),
            None => escaped.extend(format!("\\{byte:03o}").bytes()),
        }
    }
    if escaped == name && !name.contains(&b' ') {
        return escaped;
    }
    [b"\"", &escaped[..], b"\""].concat()
}

/// Reads the C string that `text` starts with. Returns its value and the text after it.
pub(crate) fn parse_c_string(text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let mut rest = text.strip_prefix(b"\"")?;
    let mut value = Vec::new();
    loop {
        let (byte, length) = match *rest {
            [] => return None,
            [b'"', ..] => return Some((value, &rest[1..])),
            [b'\\', b'0'..=b'3', _, _, ..] => {
                (u8::from_str_radix(str::from_utf8(&rest[1..4]).ok()?, 8).ok()?, 4)
            }
            [b'\\', letter, ..] => (ESCAPES.iter().find(|(_, other)| *other == letter)?.0, 2),
            [byte, ..] => (byte, 1),
        };
        value.push(byte);
        rest = &rest[length..];
    }
}
