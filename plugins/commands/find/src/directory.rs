//! Listing a directory.

use std::{ffi::OsString, fs, io, path::Path};

use toolcell_os::{self as os, FileKind};

/// The entries of a directory in name order. Symlinks are not followed.
pub(crate) fn list(path: &Path) -> io::Result<Vec<(OsString, FileKind)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let kind = match entry.file_type()? {
            kind if kind.is_file() => FileKind::File,
            kind if kind.is_dir() => FileKind::Directory,
            kind if kind.is_symlink() => FileKind::Symlink,
            _ => os::symlink_metadata(entry.path())?.kind,
        };
        entries.push((entry.file_name(), kind));
    }
    entries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
    Ok(entries)
}
