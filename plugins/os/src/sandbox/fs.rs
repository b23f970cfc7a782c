//! Paths.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use super::{
    bindings::toolcell::plugin::fs::{self, Error, FileType},
    denied,
    path::{absolute, text},
};
use crate::{FileKind, Metadata, name};

/// Describes what a path leads to.
pub fn metadata(path: impl AsRef<Path>) -> io::Result<Metadata> {
    let path = absolute(path.as_ref())?;
    match own_descriptor(&path) {
        Some(described) => described,
        None => Ok(convert(fs::stat(&path)?)),
    }
}

/// Describes a path without following a final symlink.
pub fn symlink_metadata(path: impl AsRef<Path>) -> io::Result<Metadata> {
    Ok(convert(fs::lstat(&absolute(path.as_ref())?)?))
}

/// The absolute form of a path that exists, without `.`, `..` or symlinks.
pub fn canonicalize(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let path = absolute(path.as_ref())?;
    fs::stat(&path)?;
    Ok(name::unescape(fs::resolve(&path)?).into())
}

/// Each name in a directory, and whether it is a directory that is no symlink.
pub fn list(path: impl AsRef<Path>) -> io::Result<Vec<(OsString, bool)>> {
    let describe = |entry: std::fs::DirEntry| {
        let name = name::unescape(entry.file_name());
        (name, entry.file_type().is_ok_and(|kind| kind.is_dir()))
    };
    std::fs::read_dir(absolute(path.as_ref())?)?.map(|entry| entry.map(describe)).collect()
}

/// Makes `path` a symlink to `target`.
pub fn symlink(target: impl AsRef<Path>, path: impl AsRef<Path>) -> io::Result<()> {
    Ok(fs::symlink(&text(target.as_ref()), &absolute(path.as_ref())?)?)
}

/// Removes a directory with all that is in it. In the sandbox, a refusal removes nothing.
pub fn remove_tree(path: impl AsRef<Path>) -> io::Result<()> {
    Ok(fs::rm(&absolute(path.as_ref())?, true, false)?)
}

/// Replaces the content of a regular file that exists and is writable with that of another. In the
/// sandbox, the two then share their bytes.
pub fn copy_content(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    Ok(fs::cp(&absolute(from.as_ref())?, &absolute(to.as_ref())?, false)?)
}

/// Sets the permission bits.
pub fn set_mode(path: impl AsRef<Path>, mode: u32) -> io::Result<()> {
    Ok(fs::chmod(&absolute(path.as_ref())?, mode)?)
}

/// Sets the modification time, in nanoseconds since 1970.
pub fn set_modified(path: impl AsRef<Path>, modified: i64) -> io::Result<()> {
    Ok(fs::set_times(&absolute(path.as_ref())?, modified)?)
}

/// `fs` knows that there are devices, but not what one such as `/dev/stdin` stands for.
fn own_descriptor(path: &str) -> Option<io::Result<Metadata>> {
    let name = path.strip_prefix("/dev/")?;
    let number = match ["stdin", "stdout", "stderr"].iter().position(|other| *other == name) {
        Some(number) => number as u32,
        None => name.strip_prefix("fd/")?.parse().ok()?,
    };
    let found = crate::Descriptor::inherited().into_iter().find(|(other, _)| *other == number);
    Some(match found {
        Some((_, descriptor)) => descriptor.metadata(),
        None => Err(io::Error::from_raw_os_error(libc::ENOENT)),
    })
}

fn convert(fs::Metadata { file_type, size, mode, mtime }: fs::Metadata) -> Metadata {
    let kind = match file_type {
        FileType::File => FileKind::File,
        FileType::Directory => FileKind::Directory,
        FileType::Symlink => FileKind::Symlink,
        FileType::Other => FileKind::Device,
    };
    Metadata { kind, size, mode, modified: mtime }
}

impl From<Error> for io::Error {
    /// In the C library's words, unless the host has a reason to give.
    fn from(error: Error) -> Self {
        Self::from_raw_os_error(match error {
            Error::NotFound(_) => libc::ENOENT,
            Error::AlreadyExists(_) => libc::EEXIST,
            Error::NotADirectory(_) => libc::ENOTDIR,
            Error::IsADirectory(_) => libc::EISDIR,
            Error::NotEmpty(_) => libc::ENOTEMPTY,
            Error::SymlinkLoop(_) => libc::ELOOP,
            Error::ReadOnly(why) | Error::Denied(why) => return denied(&why),
            Error::Invalid(why)
            | Error::Limit(why)
            | Error::MalformedRef(why)
            | Error::ExpiredRef(why)
            | Error::Other(why) => return Self::other(why),
        })
    }
}
