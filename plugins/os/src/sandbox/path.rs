//! The host's paths are text, and ours are bytes.

use std::{env, ffi::OsString, io, path::Path};

/// The host shows a byte of a file's name that is not UTF-8 as this code point plus the byte.
const ESCAPED_BYTES: u32 = 0xEF00;

/// A path as the host takes it.
pub(super) fn text(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        let escape = |byte: &u8| char::from_u32(ESCAPED_BYTES + u32::from(*byte));
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    text
}

/// The reverse of [`text`].
pub(super) fn from_text(text: String) -> OsString {
    if text.is_ascii() {
        return text.into();
    }
    let mut bytes = Vec::new();
    for character in text.chars() {
        match u32::from(character).checked_sub(ESCAPED_BYTES) {
            Some(byte @ 0x80..=0xFF) => bytes.push(byte as u8),
            _ => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    crate::os_string(bytes)
}

/// The host's relative paths start at `/workspace`, and ours at the working directory.
pub(super) fn absolute(path: &Path) -> io::Result<String> {
    if path.as_os_str().is_empty() {
        return Err(io::Error::from_raw_os_error(libc::ENOENT));
    }
    Ok(if path.has_root() { text(path) } else { text(&env::current_dir()?.join(path)) })
}
