//! The functions of [`std::fs`] that commands use, for names that need not be UTF-8.

use std::{
    ffi::OsString,
    fs::{self, FileType},
    io,
    path::{Path, PathBuf},
};

use toolcell_os::name::{escape, unescape};

/// WASI's `ENOTEMPTY`, to which the standard library gives no kind.
const NOT_EMPTY: i32 = 55;

/// Makes a directory.
pub fn create_dir(path: impl AsRef<Path>) -> io::Result<()> {
    fs::create_dir(escape(path.as_ref()))
}

/// Makes a directory and those that lead to it.
pub fn create_dir_all(path: impl AsRef<Path>) -> io::Result<()> {
    fs::create_dir_all(escape(path.as_ref()))
}

/// Removes a directory that is empty.
pub fn remove_dir(path: impl AsRef<Path>) -> io::Result<()> {
    fs::remove_dir(escape(path.as_ref())).map_err(|error| match error.raw_os_error() {
        Some(NOT_EMPTY) if cfg!(target_os = "wasi") => {
            io::Error::new(io::ErrorKind::DirectoryNotEmpty, "Directory not empty")
        }
        _ => error,
    })
}

/// Removes anything but a directory.
pub fn remove_file(path: impl AsRef<Path>) -> io::Result<()> {
    fs::remove_file(escape(path.as_ref()))
}

/// Renames a file, and replaces what is at `to`.
pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    fs::rename(escape(from.as_ref()), escape(to.as_ref()))
}

/// All that a file holds.
pub fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    fs::read(escape(path.as_ref()))
}

/// Cuts a file short, or fills it up with zeros.
pub fn set_len(path: impl AsRef<Path>, size: u64) -> io::Result<()> {
    fs::File::options().write(true).open(escape(path.as_ref()))?.set_len(size)
}

/// The kind of file that a path leads to.
pub fn file_type(path: impl AsRef<Path>) -> io::Result<FileType> {
    Ok(fs::metadata(escape(path.as_ref()))?.file_type())
}

/// The target of a symlink.
pub fn read_link(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    Ok(unescape(fs::read_link(escape(path.as_ref()))?).into())
}

/// The entries of a directory, in the order of their names. Symlinks are not followed.
pub fn entries(path: impl AsRef<Path>) -> io::Result<Vec<(OsString, FileType)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(escape(path.as_ref()))? {
        let entry = entry?;
        entries.push((unescape(entry.file_name()), entry.file_type()?));
    }
    entries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
    Ok(entries)
}

/// The names in a directory, in order.
pub fn names(path: impl AsRef<Path>) -> io::Result<Vec<OsString>> {
    Ok(entries(path)?.into_iter().map(|(name, _)| name).collect())
}
