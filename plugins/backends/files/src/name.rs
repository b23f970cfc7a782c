//! Any text as a file's name, which no filesystem confuses with another's.

use std::fmt::Write;

/// A longer name is cut to this, and gets `~` and a hash.
const LONGEST: usize = 180;

/// Lower-case letters, digits, `-`, `_` and inner dots stay. Every other byte is `%xx`.
pub(crate) fn encode(text: &str) -> String {
    let mut name = String::new();
    for byte in text.bytes() {
        let _infallible = match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' => name.write_char(byte.into()),
            b'.' if !name.is_empty() => name.write_char('.'),
            _ => write!(name, "%{byte:02x}"),
        };
    }
    match name.len() {
        0 => "%".into(),
        1..=LONGEST => name,
        _ => format!("{name:.LONGEST$}~{:.32}", blake3::hash(text.as_bytes()).to_hex().as_str()),
    }
}

pub(crate) fn is_shortened(name: &str) -> bool {
    name.as_bytes().get(LONGEST) == Some(&b'~')
}

/// None for a name that [`encode`] does not give.
pub(crate) fn decode(name: &str) -> Option<String> {
    let mut parts = name.split('%');
    let mut bytes = Vec::from(parts.next()?);
    for part in parts {
        let (hex, plain) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(hex, 16).ok()?);
        bytes.extend(plain.bytes());
    }
    String::from_utf8(bytes).ok().filter(|text| encode(text) == name)
}
