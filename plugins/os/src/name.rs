//! Names that are not UTF-8.
//!
//! The sandbox's paths are text, and the host spells each other byte of a name as a private-use
//! character. On Unix a name needs no such spelling, and these functions change nothing.

use std::{borrow::Cow, ffi::OsString, path::Path};

/// A byte that is not UTF-8 is spelled as this code point plus the byte.
const ESCAPED_BYTES: u32 = 0xEF00;

/// A path as the host and [`std::fs`] take it.
pub fn escape(path: &Path) -> Cow<'_, Path> {
    let bytes = path.as_os_str().as_encoded_bytes();
    if !cfg!(target_os = "wasi") || bytes.is_ascii() {
        return path.into();
    }
    let spell = |byte: &u8| char::from_u32(ESCAPED_BYTES + u32::from(*byte));
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match escaped_byte(character) {
                // It would be taken for a byte, so its own bytes are escaped.
                Some(_) => text.extend(character.to_string().as_bytes().iter().filter_map(spell)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(spell));
    }
    Cow::Owned(text.into())
}

/// The reverse of [`escape`].
pub fn unescape(name: impl Into<OsString>) -> OsString {
    let name = name.into();
    let text = match name.to_str() {
        Some(text) if cfg!(target_os = "wasi") && !text.is_ascii() => text,
        _ => return name,
    };
    let mut bytes = Vec::new();
    for character in text.chars() {
        match escaped_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    crate::os_string(bytes)
}

fn escaped_byte(character: char) -> Option<u8> {
    let byte = u8::try_from(u32::from(character).checked_sub(ESCAPED_BYTES)?).ok()?;
    (!byte.is_ascii()).then_some(byte)
}
