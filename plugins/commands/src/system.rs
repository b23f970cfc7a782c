//! The files and the environment, as commands see them.

use std::io::{self, BufWriter, Read, Seek, Write};

/// The size of the buffers in front of files.
pub(crate) const BUFFER: usize = 64 << 10;

/// What a path names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// A regular file.
    File,
    /// A directory.
    Directory,
    /// A symbolic link.
    Symlink,
    /// A device, FIFO or socket.
    Other,
}

/// What is known of a file without opening it.
#[derive(Clone, Copy, Debug)]
pub struct Metadata {
    /// What the path names.
    pub kind: FileKind,
    /// The size in bytes.
    pub size: u64,
    /// The permission bits.
    pub mode: u32,
    /// The modification time, in nanoseconds since 1970.
    pub modified: i64,
}

/// A file that is open for reading.
pub trait ReadFile: Read + Seek {}
impl<T: Read + Seek> ReadFile for T {}

/// A file that is open for writing.
pub trait WriteFile: Write + Seek {}
impl<T: Write + Seek> WriteFile for T {}

/// The system calls of a command. Relative paths start at its working directory.
pub trait System {
    /// Opens a file for reading.
    fn open(&self, path: &str) -> io::Result<Box<dyn ReadFile>>;
    /// Creates or empties a file, and opens it for writing.
    fn create(&self, path: &str) -> io::Result<Box<dyn WriteFile>>;
    /// Describes what a path leads to.
    fn metadata(&self, path: &str) -> io::Result<Metadata>;
    /// Describes a path without following a final symlink.
    fn symlink_metadata(&self, path: &str) -> io::Result<Metadata>;
    /// Lists a directory, in name order.
    fn read_dir(&self, path: &str) -> io::Result<Vec<(String, FileKind)>>;
    /// A symlink's target, as it was written.
    fn read_link(&self, path: &str) -> io::Result<String>;
    /// The absolute form of a path that exists, without `.`, `..` or symlinks.
    fn canonicalize(&self, path: &str) -> io::Result<String>;
    /// Makes a directory and its missing parents.
    fn create_dir_all(&self, path: &str) -> io::Result<()>;
    /// Removes a file, a symlink or an empty directory.
    fn remove(&self, path: &str) -> io::Result<()>;
    /// Renames, replacing a file at `to`.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    /// Makes `path` a symlink to `target`.
    fn symlink(&self, target: &str, path: &str) -> io::Result<()>;
    /// Sets the permission bits.
    fn set_mode(&self, path: &str, mode: u32) -> io::Result<()>;
    /// Sets the modification time, in nanoseconds since 1970.
    fn set_modified(&self, path: &str, modified: i64) -> io::Result<()>;
    /// The value of an environment variable.
    fn variable(&self, name: &str) -> Option<String>;
    /// Runs a command line in a shell, and returns its stdout.
    fn shell(&self, command: &[u8], stderr: &mut dyn Write) -> io::Result<Vec<u8>>;
}

/// A file that is written beside its destination, and is removed unless it is renamed to it.
pub(crate) struct TemporaryFile<'a> {
    system: &'a dyn System,
    path: String,
    renamed: bool,
}

impl<'a> TemporaryFile<'a> {
    pub(crate) fn beside(
        system: &'a dyn System,
        destination: &str,
    ) -> io::Result<(Self, BufWriter<Box<dyn WriteFile>>)> {
        let path = unused_path(system, destination);
        let file = BufWriter::with_capacity(BUFFER, system.create(&path)?);
        Ok((Self { system, path, renamed: false }, file))
    }

    pub(crate) fn symlink(
        system: &'a dyn System,
        target: &str,
        destination: &str,
    ) -> io::Result<Self> {
        let path = unused_path(system, destination);
        system.symlink(target, &path)?;
        Ok(Self { system, path, renamed: false })
    }

    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    pub(crate) fn rename(mut self, destination: &str) -> io::Result<()> {
        self.system.rename(&self.path, destination)?;
        self.renamed = true;
        Ok(())
    }
}

impl Drop for TemporaryFile<'_> {
    fn drop(&mut self) {
        if !self.renamed {
            // The failure that led here is the one to report.
            let _ = self.system.remove(&self.path);
        }
    }
}

fn unused_path(system: &dyn System, neighbour: &str) -> String {
    let (dir, _) = split_name(neighbour);
    let mut number = 0;
    loop {
        let path = format!("{dir}.partial{number}");
        if system.symlink_metadata(&path).is_err() {
            return path;
        }
        number += 1;
    }
}

/// A path's directory with its slash, which may be empty, and its last name.
pub(crate) fn split_name(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// `name` in `dir`. An empty `dir` is the working directory.
pub(crate) fn join(dir: &str, name: &str) -> String {
    let slash = if dir.is_empty() || dir.ends_with('/') { "" } else { "/" };
    [dir, slash, name].concat()
}
