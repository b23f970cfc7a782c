//! Listing a directory, whatever bytes its path and its names have.

use std::{ffi::OsString, fs, path::Path};

use crate::text::Bytes;

/// WASI's paths are UTF-8, so the host shows any other byte as this code point plus the byte.
const ESCAPED_BYTES: u32 = 0xEF00;

const IS_WASI: bool = cfg!(target_os = "wasi");

/// Each name, and whether it is a directory that is no symlink. A path that can't be read has none.
pub(super) fn list(path: &Path) -> impl Iterator<Item = (Bytes, bool)> + use<> {
    let entries = if IS_WASI { fs::read_dir(escape(path)) } else { fs::read_dir(path) };
    entries.into_iter().flatten().flatten().map(|entry| {
        let is_directory = entry.file_type().is_ok_and(|kind| kind.is_dir());
        (unescape(entry.file_name()), is_directory)
    })
}

fn escape(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        let escape = |byte: &u8| char::from_u32(ESCAPED_BYTES + u32::from(*byte));
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    text
}

fn unescape(name: OsString) -> Bytes {
    let Some(text) = name.to_str().filter(|text| IS_WASI && !text.is_ascii()) else {
        return name.into_encoded_bytes();
    };
    let mut bytes = Bytes::new();
    for character in text.chars() {
        match u32::from(character).checked_sub(ESCAPED_BYTES) {
            Some(byte @ 0x80..=0xFF) => bytes.push(byte as u8),
            _ => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}
