//! Characters: UTF-8 sequences, or bytes in the C locale. A byte that is not part of a valid
//! sequence is a character too.

use std::sync::LazyLock;

pub(crate) fn is_utf8() -> bool {
    static IS_UTF8: LazyLock<bool> = LazyLock::new(toolcell_regex::locale_is_utf8);
    *IS_UTF8
}

fn is_single_byte(text: &[u8]) -> bool {
    text.is_ascii() || !is_utf8()
}

/// The length in bytes of the first character, or 1 if there is none.
pub(crate) fn first_length(text: &[u8]) -> usize {
    toolcell_regex::first_character(text, is_utf8()).len().max(1)
}

pub(crate) fn count(text: &[u8]) -> usize {
    if is_single_byte(text) {
        return text.len();
    }
    text.utf8_chunks().map(|chunk| chunk.valid().chars().count() + chunk.invalid().len()).sum()
}

/// The length in bytes of the first `count` characters, or of all if there are fewer.
pub(crate) fn prefix_length(text: &[u8], count: usize) -> usize {
    let count = count.min(text.len());
    if is_single_byte(&text[..count]) {
        return count;
    }
    let mut length = 0;
    for _ in 0..count {
        if length < text.len() {
            length += first_length(&text[length..]);
        }
    }
    length
}

pub(crate) fn lowercase(text: &[u8]) -> Vec<u8> {
    if is_single_byte(text) { text.to_ascii_lowercase() } else { map(text, char::to_lowercase) }
}

pub(crate) fn uppercase(text: &[u8]) -> Vec<u8> {
    if is_single_byte(text) { text.to_ascii_uppercase() } else { map(text, char::to_uppercase) }
}

/// Maps each character, but keeps one that would become several, as C's `towupper` does.
fn map<I: ExactSizeIterator<Item = char>>(text: &[u8], change: fn(char) -> I) -> Vec<u8> {
    let mut mapped = Vec::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            let mut changed = change(character);
            let single = if changed.len() == 1 { changed.next() } else { None };
            mapped.extend(single.unwrap_or(character).encode_utf8(&mut [0; 4]).bytes());
        }
        mapped.extend(chunk.invalid());
    }
    mapped
}
