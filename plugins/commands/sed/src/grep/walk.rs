//! The files to search: the operands, and with `-r` what is beneath them, in name order.

use std::{
    ffi::OsString,
    fs::FileType,
    io,
    path::{Path, PathBuf},
    slice, vec,
};

use toolcell_command::{Error, fs, inherited, warn};
use toolcell_os::{self as os, Descriptor, FileKind, Open};

use super::options::{Directories, Options};

/// A file that is open for searching.
pub(super) struct File {
    pub(super) name: OsString,
    pub(super) descriptor: Descriptor,
    pub(super) kind: FileKind,
    pub(super) is_stdin: bool,
    /// Whether it has been found in a directory.
    pub(super) is_entry: bool,
}

/// A directory that is being walked.
struct Directory {
    /// Empty for the working directory if there are no operands.
    path: PathBuf,
    /// Its canonical path, if symlinks are followed.
    real: Option<PathBuf>,
    entries: vec::IntoIter<(OsString, FileType)>,
}

pub(super) struct Walk<'a> {
    options: &'a Options,
    operands: slice::Iter<'a, PathBuf>,
    /// True until stdin or the working directory has stood in for the missing operands.
    needs_default: bool,
    stack: Vec<Directory>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(options: &'a Options) -> Self {
        let needs_default = options.operands.is_empty();
        Self { options, operands: options.operands.iter(), needs_default, stack: Vec::new() }
    }

    fn stdin(&self) -> io::Result<Option<File>> {
        let descriptor = inherited(0)?;
        let name = self.options.label.clone().unwrap_or("(standard input)".into());
        let kind = descriptor.metadata()?.kind;
        Ok(Some(File { name, descriptor, kind, is_stdin: true, is_entry: false }))
    }

    fn operand(&mut self, path: &Path) -> io::Result<Option<File>> {
        if path.as_os_str() == "-" {
            return self.stdin();
        }
        let Options { files, dirs, directories, read_devices, .. } = self.options;
        let kind = os::metadata(path)?.kind;
        let filter = if kind == FileKind::Directory { dirs } else { files };
        match (kind, directories) {
            _ if !filter.admits_operand(path) => Ok(None),
            (FileKind::Directory, Directories::Recurse) => self.enter(without_extra_slashes(path)),
            (FileKind::Directory, Directories::Skip) => Ok(None),
            (FileKind::Pipe | FileKind::Device, _) if *read_devices == Some(false) => Ok(None),
            _ => open(path, kind, false),
        }
    }

    fn entry(&mut self, path: &Path, found: FileType) -> io::Result<Option<File>> {
        let Options { files, dirs, follow_symlinks, read_devices, .. } = self.options;
        let name = path.file_name().unwrap_or_default();
        let kind = if found.is_file() {
            Ok(FileKind::File)
        } else if found.is_dir() {
            Ok(FileKind::Directory)
        } else if found.is_symlink() && !follow_symlinks {
            return Ok(None);
        } else {
            os::metadata(path).map(|metadata| metadata.kind)
        };
        let filter = if matches!(kind, Ok(FileKind::Directory)) { dirs } else { files };
        if !filter.admits_name(name) {
            return Ok(None);
        }
        match kind? {
            FileKind::Directory => self.enter(path.into()),
            FileKind::Pipe | FileKind::Device if !read_devices.unwrap_or(*follow_symlinks) => {
                Ok(None)
            }
            kind => open(path, kind, true),
        }
    }

    fn enter(&mut self, path: PathBuf) -> io::Result<Option<File>> {
        let location = if path.as_os_str().is_empty() { Path::new(".") } else { &path };
        let real = self.options.follow_symlinks.then(|| os::canonicalize(location)).transpose()?;
        if real.is_some() && self.stack.iter().any(|above| above.real == real) {
            if !self.options.no_messages {
                warn(format_args!("{}: warning: recursive directory loop", path.display()));
            }
            return Ok(None);
        }
        let entries = fs::entries(location)?;
        self.stack.push(Directory { path, real, entries: entries.into_iter() });
        Ok(None)
    }
}

impl Iterator for Walk<'_> {
    type Item = Result<File, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (found, path) = if let Some(dir) = self.stack.last_mut() {
                let Some((name, kind)) = dir.entries.next() else {
                    self.stack.pop();
                    continue;
                };
                let path = dir.path.join(name);
                (self.entry(&path, kind), path)
            } else if !std::mem::take(&mut self.needs_default) {
                let path = self.operands.next()?;
                (self.operand(path), path.clone())
            } else if self.options.directories == Directories::Recurse {
                (self.enter(PathBuf::new()), ".".into())
            } else {
                (self.stdin(), "(standard input)".into())
            };
            if let Some(found) = found.transpose() {
                return Some(found.map_err(|error| Error::io(path.display(), &error)));
            }
        }
    }
}

fn open(path: &Path, kind: FileKind, is_entry: bool) -> io::Result<Option<File>> {
    let descriptor = Descriptor::open(path, Open::read())?;
    Ok(Some(File { name: path.into(), descriptor, kind, is_stdin: false, is_entry }))
}

fn without_extra_slashes(path: &Path) -> PathBuf {
    let mut bytes = path.as_os_str().as_encoded_bytes();
    while bytes.ends_with(b"//") {
        bytes = &bytes[..bytes.len() - 1];
    }
    os::os_string(bytes).into()
}
