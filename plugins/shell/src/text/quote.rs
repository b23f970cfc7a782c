//! Quoting a string so that the shell reads it back unchanged, in each of bash's styles.

use bstr::ByteSlice;

use super::{Bytes, Encoding, join};

/// Always in single quotes, as `alias` and `trap` print.
pub(crate) fn single(text: &[u8]) -> Bytes {
    if text == b"'" {
        return b"\\'".to_vec();
    }
    join!("'", text.replace("'", "'\\''"), "'")
}

/// As `${name@Q}`.
pub(crate) fn always(text: &[u8]) -> Bytes {
    ansi_c(text).unwrap_or_else(|| single(text))
}

/// As `set` and `set -x` print.
pub(crate) fn if_needed(text: &[u8]) -> Bytes {
    if text.is_empty() || has_special(text) {
        return single(text);
    }
    ansi_c(text).unwrap_or_else(|| text.to_vec())
}

/// As `declare -p` prints a value.
pub(crate) fn double(text: &[u8]) -> Bytes {
    ansi_c(text).unwrap_or_else(|| {
        join!("\"", with_backslashes(text, |at| b"\"$`\\".contains(&text[at])), "\"")
    })
}

/// As `declare -p` prints a key.
pub(crate) fn key(text: &[u8]) -> Bytes {
    if has_special(text) || text == b"@" {
        return double(text);
    }
    ansi_c(text).unwrap_or_else(|| text.to_vec())
}

/// As `printf %q`.
pub(crate) fn backslashes(text: &[u8]) -> Bytes {
    if text.is_empty() {
        return b"''".to_vec();
    }
    ansi_c(text)
        .unwrap_or_else(|| with_backslashes(text, |at| text[at] == b',' || is_special(text, at)))
}

fn with_backslashes(text: &[u8], needs_one: impl Fn(usize) -> bool) -> Bytes {
    let mut quoted = Bytes::with_capacity(text.len());
    for (at, byte) in text.iter().enumerate() {
        if needs_one(at) {
            quoted.push(b'\\');
        }
        quoted.push(*byte);
    }
    quoted
}

pub(crate) fn has_special(text: &[u8]) -> bool {
    (0..text.len()).any(|at| is_special(text, at))
}

fn is_special(text: &[u8], at: usize) -> bool {
    match text[at] {
        b'#' => at == 0,
        b'~' => at == 0 || matches!(text[at - 1], b'=' | b':'),
        byte => b" \t\n'\"\\|&;()<>!{}*[?]^$`".contains(&byte),
    }
}

/// `$'…'`, if `text` has a character that can't be printed.
pub(crate) fn ansi_c(text: &[u8]) -> Option<Bytes> {
    let is_printable = |character: &[u8]| {
        char::from_u32(Encoding::Utf8.decode(character).0).is_some_and(|c| !c.is_control())
    };
    if Encoding::Utf8.characters(text).all(is_printable) {
        return None;
    }
    let mut quoted = b"$'".to_vec();
    for character in Encoding::Utf8.characters(text) {
        if let Some(at) = b"\x07\x08\x1b\x0c\n\r\t\x0b\\'".find_byte(character[0]) {
            quoted.extend([b'\\', b"abEfnrtv\\'"[at]]);
        } else if is_printable(character) {
            quoted.extend(character);
        } else {
            quoted.extend(character.iter().flat_map(|byte| format!("\\{byte:03o}").into_bytes()));
        }
    }
    quoted.push(b'\'');
    Some(quoted)
}
