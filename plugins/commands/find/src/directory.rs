//! Listing a directory.

use std::{ffi::OsString, fs::FileType, io, path::Path};

use toolcell_command::fs;
use toolcell_os::{self as os, FileKind};

/// The entries of a directory in name order. Symlinks are not followed.
pub(crate) fn list(path: &Path) -> io::Result<Vec<(OsString, FileKind)>> {
    let describe = |(name, kind): (OsString, FileType)| {
        let kind = match kind {
            _ if kind.is_file() => FileKind::File,
            _ if kind.is_dir() => FileKind::Directory,
            _ if kind.is_symlink() => FileKind::Symlink,
            _ => os::symlink_metadata(path.join(&name))?.kind,
        };
        Ok((name, kind))
    };
    fs::entries(path)?.into_iter().map(describe).collect()
}
