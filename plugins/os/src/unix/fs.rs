//! Paths.

use std::{
    ffi::{CString, OsString},
    fs::{self, Permissions},
    io,
    os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use super::check;
use crate::{FileKind, Metadata};

const NANOSECONDS: i64 = 1_000_000_000;

/// Describes what a path leads to.
pub fn metadata(path: impl AsRef<Path>) -> io::Result<Metadata> {
    fs::metadata(path).map(convert)
}

/// Describes a path without following a final symlink.
pub fn symlink_metadata(path: impl AsRef<Path>) -> io::Result<Metadata> {
    fs::symlink_metadata(path).map(convert)
}

/// The absolute form of a path that exists, without `.`, `..` or symlinks.
pub fn canonicalize(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    fs::canonicalize(path)
}

/// Each name in a directory, and whether it is a directory that is no symlink.
pub fn list(path: impl AsRef<Path>) -> io::Result<Vec<(OsString, bool)>> {
    let describe = |entry: fs::DirEntry| {
        (entry.file_name(), entry.file_type().is_ok_and(|kind| kind.is_dir()))
    };
    fs::read_dir(path)?.map(|entry| entry.map(describe)).collect()
}

/// Makes `path` a symlink to `target`.
pub fn symlink(target: impl AsRef<Path>, path: impl AsRef<Path>) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// Removes a directory with all that is in it. In the sandbox, a refusal removes nothing.
pub fn remove_tree(path: impl AsRef<Path>) -> io::Result<()> {
    fs::remove_dir_all(path)
}

/// Replaces the content of a regular file that exists and is writable with that of another. In the
/// sandbox, the two then share their bytes.
pub fn copy_content(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    io::copy(&mut fs::File::open(from)?, &mut fs::File::create(to)?)?;
    Ok(())
}

/// Sets the permission bits.
pub fn set_mode(path: impl AsRef<Path>, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// Sets the modification time, in nanoseconds since 1970.
pub fn set_modified(path: impl AsRef<Path>, modified: i64) -> io::Result<()> {
    let path = CString::new(path.as_ref().as_os_str().as_encoded_bytes())?;
    let time = libc::timespec {
        tv_sec: modified.div_euclid(NANOSECONDS),
        tv_nsec: modified.rem_euclid(NANOSECONDS),
    };
    // SAFETY: the path ends in a NUL, and there are two times.
    check(unsafe { libc::utimensat(libc::AT_FDCWD, path.as_ptr(), [time, time].as_ptr(), 0) })?;
    Ok(())
}

pub(super) fn convert(found: fs::Metadata) -> Metadata {
    let kind = match found.file_type() {
        kind if kind.is_file() => FileKind::File,
        kind if kind.is_dir() => FileKind::Directory,
        kind if kind.is_symlink() => FileKind::Symlink,
        kind if kind.is_fifo() || kind.is_socket() => FileKind::Pipe,
        _ => FileKind::Device,
    };
    let modified = found.mtime().saturating_mul(NANOSECONDS).saturating_add(found.mtime_nsec());
    Metadata { kind, size: found.len(), mode: found.mode() & 0o777, modified }
}
