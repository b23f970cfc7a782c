//! Describing files, and the ways to open one.

use std::io::{self, Read, Seek, SeekFrom, Write};

use crate::Descriptor;

/// What a path or a descriptor leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// A regular file.
    File,
    /// A directory.
    Directory,
    /// A symbolic link.
    Symlink,
    /// A pipe or a socket.
    Pipe,
    /// A device, such as `/dev/null`.
    Device,
}

/// What is known of a file. A sandbox has no owners, hard links or access times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Metadata {
    /// What kind of file it is.
    pub kind: FileKind,
    /// The size in bytes.
    pub size: u64,
    /// The permission bits, within `0o777`.
    pub mode: u32,
    /// The modification time, in nanoseconds since 1970.
    pub modified: i64,
}

/// How to open a file. The fields mean what the flags of `open(2)` do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Open {
    /// Allows reading.
    pub read: bool,
    /// Allows writing.
    pub write: bool,
    /// Makes every write go to the end.
    pub append: bool,
    /// Empties the file.
    pub truncate: bool,
    /// Creates a file that is missing, with these permission bits. The umask is not applied.
    pub create: Option<u32>,
    /// Fails if the file exists.
    pub exclusive: bool,
}

impl Open {
    /// As the shell's `<`.
    pub fn read() -> Self {
        Self { read: true, ..Self::default() }
    }

    /// As the shell's `>`, with the umask that this process has been started with.
    pub fn write() -> Self {
        Self { truncate: true, append: false, ..Self::append() }
    }

    /// As the shell's `>>`, with the umask that this process has been started with.
    pub fn append() -> Self {
        let create = Some(0o666 & !crate::umask());
        Self { write: true, append: true, create, ..Self::default() }
    }
}

impl Read for Descriptor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self).read(buffer)
    }
}

impl Write for Descriptor {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Descriptor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        (&*self).seek(to)
    }
}
