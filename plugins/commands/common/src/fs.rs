//! The functions of [`std::fs`] that commands use, for names that need not be UTF-8.
//!
//! WASI's paths are text. The host spells each other byte of a name as a private-use character, and
//! these functions translate both ways, so a command sees a name as it is on the host.

use std::{
    borrow::Cow,
    ffi::OsString,
    fs::{self, FileType},
    io,
    path::{Path, PathBuf},
};

/// A byte that is not UTF-8 is spelled as this code point plus the byte.
const ESCAPED_BYTES: u32 = 0xEF00;
/// WASI's `ENOTEMPTY`, to which the standard library gives no kind.
const NOT_EMPTY: i32 = 55;

/// Makes a directory.
pub fn create_dir(path: impl AsRef<Path>) -> io::Result<()> {
    fs::create_dir(spell(path.as_ref()))
}

/// Makes a directory and those that lead to it.
pub fn create_dir_all(path: impl AsRef<Path>) -> io::Result<()> {
    fs::create_dir_all(spell(path.as_ref()))
}

/// Removes a directory that is empty.
pub fn remove_dir(path: impl AsRef<Path>) -> io::Result<()> {
    fs::remove_dir(spell(path.as_ref())).map_err(|error| match error.raw_os_error() {
        Some(NOT_EMPTY) if cfg!(target_os = "wasi") => {
            io::Error::new(io::ErrorKind::DirectoryNotEmpty, "Directory not empty")
        }
        _ => error,
    })
}

/// Removes anything but a directory.
pub fn remove_file(path: impl AsRef<Path>) -> io::Result<()> {
    fs::remove_file(spell(path.as_ref()))
}

/// Renames a file, and replaces what is at `to`.
pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    fs::rename(spell(from.as_ref()), spell(to.as_ref()))
}

/// All that a file holds.
pub fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    fs::read(spell(path.as_ref()))
}

/// Cuts a file short, or fills it up with zeros.
pub fn set_len(path: impl AsRef<Path>, size: u64) -> io::Result<()> {
    fs::File::options().write(true).open(spell(path.as_ref()))?.set_len(size)
}

/// The kind of file that a path leads to.
pub fn file_type(path: impl AsRef<Path>) -> io::Result<FileType> {
    Ok(fs::metadata(spell(path.as_ref()))?.file_type())
}

/// The target of a symlink.
pub fn read_link(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    Ok(unspell(fs::read_link(spell(path.as_ref()))?.into()).into())
}

/// The entries of a directory, in the order of their names. Symlinks are not followed.
pub fn entries(path: impl AsRef<Path>) -> io::Result<Vec<(OsString, FileType)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(spell(path.as_ref()))? {
        let entry = entry?;
        entries.push((unspell(entry.file_name()), entry.file_type()?));
    }
    entries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
    Ok(entries)
}

/// The names in a directory, in order.
pub fn names(path: impl AsRef<Path>) -> io::Result<Vec<OsString>> {
    Ok(entries(path)?.into_iter().map(|(name, _)| name).collect())
}

fn escaped_byte(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(ESCAPED_BYTES)?)
        .ok()
        .filter(|byte| !byte.is_ascii())
}

fn spell(path: &Path) -> Cow<'_, Path> {
    let bytes = path.as_os_str().as_encoded_bytes();
    if !cfg!(target_os = "wasi") || bytes.is_ascii() {
        return path.into();
    }
    let escape = |byte: &u8| char::from_u32(ESCAPED_BYTES + u32::from(*byte));
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match escaped_byte(character) {
                // It would be taken for a byte, so its own bytes are escaped.
                Some(_) => text.extend(character.to_string().as_bytes().iter().filter_map(escape)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    PathBuf::from(text).into()
}

fn unspell(name: OsString) -> OsString {
    let Some(text) = name.to_str().filter(|text| cfg!(target_os = "wasi") && !text.is_ascii())
    else {
        return name;
    };
    let mut bytes = Vec::new();
    for character in text.chars() {
        match escaped_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    toolcell_os::os_string(bytes)
}
