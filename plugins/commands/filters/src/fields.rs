//! Fields that are separated by blanks.

/// A newline can be part of a line when lines end with NUL.
pub(crate) fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n')
}

pub(crate) fn skip_blanks(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| is_blank(byte)).count()..]
}

/// What follows the first field. The blanks before a field belong to it.
pub(crate) fn skip_field(text: &[u8]) -> &[u8] {
    let text = skip_blanks(text);
    &text[text.iter().position(is_blank).unwrap_or(text.len())..]
}
