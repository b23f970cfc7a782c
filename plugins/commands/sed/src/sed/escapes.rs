//! The escapes that stand for one byte, such as `\t` and `\x41`.

/// Where an escape stands, which decides what becomes of the other backslashes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Context {
    /// The text of `a`, `i` and `c`. A backslash only quotes the next character.
    Text,
    /// A regular expression, or a list of `y`. Other escapes are kept for its parser.
    Pattern,
    /// The replacement of `s`. Other escapes are kept, and a produced `&` or `\` is quoted.
    Replacement,
}

pub(super) fn expand(mut text: &[u8], context: Context) -> Result<Vec<u8>, &'static str> {
    let mut expanded = Vec::with_capacity(text.len());
    loop {
        let (letter, rest) = match text {
            [] => return Ok(expanded),
            [b'\\', letter, rest @ ..] => (*letter, rest),
            [byte, rest @ ..] => {
                expanded.push(*byte);
                text = rest;
                continue;
            }
        };
        let (byte, rest) = match (letter, rest) {
            (b'a', _) => (0x07, rest),
            (b'f', _) => (0x0C, rest),
            (b'n' | b'\n', _) => (b'\n', rest),
            (b'r', _) => (b'\r', rest),
            (b't', _) => (b'\t', rest),
            (b'v', _) => (0x0B, rest),
            (b'd', _) => number(rest, 10, 3).unwrap_or((letter, rest)),
            (b'o', _) => number(rest, 8, 3).unwrap_or((letter, rest)),
            (b'x', _) => number(rest, 16, 2).unwrap_or((letter, rest)),
            (b'c', [b'\\', b'\\', rest @ ..]) => (0x1C, rest),
            (b'c', [b'\\', ..]) => return Err("recursive escaping after \\c not allowed"),
            (b'c', [key, rest @ ..]) => (key.to_ascii_uppercase() ^ 0x40, rest),
            (b'c', []) => (b'\\', rest),
            _ => {
                if context != Context::Text {
                    expanded.push(b'\\');
                }
                expanded.push(letter);
                text = rest;
                continue;
            }
        };
        if context == Context::Replacement && matches!(byte, b'&' | b'\\') {
            expanded.push(b'\\');
        }
        expanded.push(byte);
        text = rest;
    }
}

/// The byte that the leading digits of `text` give, and what follows them.
fn number(text: &[u8], radix: u32, most: usize) -> Option<(u8, &[u8])> {
    let digits = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    let (count, value) =
        digits.fold((0, 0), |(count, value), digit| (count + 1, value * radix + digit));
    (count > 0).then(|| (value as u8, &text[count..]))
}
