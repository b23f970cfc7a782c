//! Backslash escapes.

use toolcell_command::warn;

/// Reads an escape from just after its backslash. Returns the byte that it stands for, and its length.
fn escaped_byte(text: &[u8]) -> Option<(u8, usize)> {
    let byte = match text.first()? {
        b'a' => 0x07,
        b'b' => 0x08,
        b'f' => 0x0c,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0b,
        quoted @ (b'"' | b'\\') => *quoted,
        b'x' => return digits(&text[1..], 16, 2).map(|(byte, length)| (byte, length + 1)),
        _ => return digits(text, 8, 3),
    };
    Some((byte, 1))
}

fn digits(text: &[u8], radix: u32, limit: usize) -> Option<(u8, usize)> {
    let digits = text.iter().take(limit).map_while(|&byte| char::from(byte).to_digit(radix));
    let (value, length) = digits.fold((0, 0), |(sum, n), digit| (sum * radix + digit, n + 1));
    (length > 0).then_some((value as u8, length))
}

/// Resolves the escapes of a string, or of a value on the command line.
pub(crate) fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    while let [first, rest @ ..] = text {
        text = rest;
        if *first != b'\\' || text.is_empty() {
            plain.push(*first);
        } else if let Some((byte, length)) = escaped_byte(text) {
            plain.push(byte);
            text = &text[length..];
        } else if let [b'\n', rest @ ..] = text {
            text = rest;
        } else {
            let next = char::from(text[0]);
            warn(format_args!("warning: escape sequence `\\{next}' treated as plain `{next}'"));
        }
    }
    plain
}
