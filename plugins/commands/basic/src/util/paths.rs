//! Paths as commands see them. Unlike in [`Path`]'s methods, a final `.` or `..` is a name.

use std::{
    ffi::OsString,
    io,
    path::{Component, Path, PathBuf},
};

use toolcell_command::fs;
use toolcell_os::{self as os, FileKind};

/// How deep a command descends. It keeps recursion within the stack.
const MAX_DEPTH: usize = 400;
/// How many symlinks one path may lead through, as on Linux.
const MAX_SYMLINKS: usize = 40;

pub(crate) fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

/// What follows the last slash that is not at the end.
pub(crate) fn last_name(path: &Path) -> OsString {
    let name = bytes(path).rsplit(|byte| *byte == b'/').find(|name| !name.is_empty());
    os::os_string(name.unwrap_or_default())
}

/// The directory that has the entry `path`.
pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// True for a directory, and for a symlink to one.
pub(crate) fn is_directory(path: &Path) -> bool {
    os::metadata(path).is_ok_and(|found| found.kind == FileKind::Directory)
}

/// Describes a file, or a symlink itself unless `follow` is set.
pub(crate) fn metadata(path: &Path, follow: bool) -> io::Result<os::Metadata> {
    if follow { os::metadata(path) } else { os::symlink_metadata(path) }
}

/// The names in a directory, sorted.
pub(crate) fn names_in(directory: &Path) -> io::Result<Vec<OsString>> {
    if directory.components().count() > MAX_DEPTH {
        return Err(io::Error::other("Directories are nested too deeply"));
    }
    fs::names(directory)
}

/// The canonical form of a path, which need not exist. A sandbox has no hard links, so this
/// identifies a file.
pub(crate) fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = os::canonicalize(".")?;
    let mut symlinks = 0;
    push_resolved(&mut resolved, path, &mut symlinks)?;
    Ok(resolved)
}

fn push_resolved(resolved: &mut PathBuf, path: &Path, symlinks: &mut usize) -> io::Result<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                resolved.pop();
            }
            _ => resolved.push(component),
        }
        if let (Component::Normal(_), Ok(target)) = (component, fs::read_link(&resolved)) {
            *symlinks += 1;
            if *symlinks > MAX_SYMLINKS {
                return Err(io::Error::other("Too many levels of symbolic links"));
            }
            resolved.pop();
            push_resolved(resolved, &target, symlinks)?;
        }
    }
    Ok(())
}

/// As [`resolve`], but a final symlink stands for itself.
pub(crate) fn resolve_entry(path: &Path) -> io::Result<PathBuf> {
    match path.file_name() {
        Some(name) if name == last_name(path) => Ok(resolve(parent(path))?.join(name)),
        _ => resolve(path),
    }
}

/// True if following symlinks has come back to a directory that `path` has led through already.
pub(crate) fn leads_to_ancestor(path: &Path) -> bool {
    let Ok(target) = os::canonicalize(path) else { return false };
    let is_target = |above: &Path| os::canonicalize(above).is_ok_and(|above| above == target);
    fs::read_link(path).is_ok() && path.ancestors().skip(1).any(is_target)
}

/// The way from the directory `base` to `path`. Both are canonical.
pub(crate) fn relative(base: &Path, path: &Path) -> PathBuf {
    let shared = base.iter().zip(path).take_while(|(one, other)| one == other).count();
    let up = base.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(path.components().skip(shared)).collect();
    if way.as_os_str().is_empty() { ".".into() } else { way }
}

/// Where scratch files go.
pub(crate) fn temporary_directory() -> PathBuf {
    std::env::var_os("TMPDIR").filter(|path| !path.is_empty()).unwrap_or("/tmp".into()).into()
}
