//! Open files and pipes.

use std::{
    cell::RefCell,
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

use super::{
    exec::{self, DescriptorType, OpenFlags, Whence},
    milliseconds,
    path::absolute,
};
use crate::{FileKind, Metadata, Open, name};

thread_local! {
    /// They are asked for on first use.
    static INHERITED: RefCell<Option<Vec<(u32, Descriptor)>>> = const { RefCell::new(None) };
}

/// An open file, a device or one end of a pipe. Its clones, and the processes that it is passed
/// to, share its offset. It is closed when the last of them has gone.
#[derive(Clone, Debug)]
pub struct Descriptor(Rc<exec::Descriptor>);

impl Descriptor {
    /// The descriptors that this process has been started with.
    pub fn inherited() -> Vec<(u32, Self)> {
        INHERITED.with_borrow_mut(|known| known.get_or_insert_with(|| Self::table(false)).clone())
    }

    /// As [`Self::inherited`], but each is then closed when it is dropped. It is for a shell:
    /// `std::io::stdout` and the like lead nowhere afterwards.
    pub fn take_inherited() -> Vec<(u32, Self)> {
        INHERITED.set(Some(Vec::new()));
        Self::table(true)
    }

    /// Opens a file or a device.
    pub fn open(path: impl AsRef<Path>, how: Open) -> io::Result<Self> {
        let mut flags = OpenFlags::empty();
        for (is_set, flag) in [
            (how.read, OpenFlags::READ),
            (how.write, OpenFlags::WRITE),
            (how.append, OpenFlags::APPEND),
            (how.truncate, OpenFlags::TRUNCATE),
            (how.create.is_some(), OpenFlags::CREATE),
            (how.exclusive, OpenFlags::EXCLUSIVE),
        ] {
            if is_set {
                flags = flags | flag;
            }
        }
        let path = absolute(path.as_ref())?;
        Ok(Self::new(exec::Descriptor::open(&path, flags, how.create.unwrap_or(0))?))
    }

    /// Makes a pipe that holds 64 KiB. Returns the end to read from, and the end to write to.
    pub fn pipe() -> io::Result<(Self, Self)> {
        Ok(Self::new_pipe(true))
    }

    /// A descriptor from which `bytes` can be read, as from a here-document.
    pub fn from_bytes(bytes: &[u8]) -> io::Result<Self> {
        let (reader, writer) = Self::new_pipe(false);
        writer.0.write(bytes)?;
        Ok(reader)
    }

    /// Adds up to `limit` bytes to `line`, and takes none from beyond the first `delimiter`. Like
    /// `read`, it may stop early. Returns how many it has added, which is 0 at the end.
    pub fn read_until(&self, delimiter: u8, limit: usize, line: &mut Vec<u8>) -> io::Result<usize> {
        let bytes = self.0.read(limit as u32, Some(delimiter))?;
        line.extend_from_slice(&bytes);
        Ok(bytes.len())
    }

    /// Waits until a read would not block. Returns false if `timeout` has passed first.
    pub fn wait_readable(&self, timeout: Duration) -> io::Result<bool> {
        Ok(self.0.wait_readable(milliseconds(timeout)))
    }

    /// Describes what is open.
    pub fn metadata(&self) -> io::Result<Metadata> {
        let stat = self.0.stat()?;
        let kind = match stat.descriptor_type {
            DescriptorType::File => FileKind::File,
            DescriptorType::Directory => FileKind::Directory,
            DescriptorType::Pipe => FileKind::Pipe,
            DescriptorType::Device => FileKind::Device,
        };
        Ok(Metadata { kind, size: stat.size, mode: stat.mode, modified: stat.mtime })
    }

    /// The canonical path that an open file has now. `None` for a pipe, or a directory that is gone.
    pub fn path(&self) -> Option<PathBuf> {
        self.0.stat().ok()?.path.map(|path| name::unescape(path).into())
    }

    pub(super) fn handle(&self) -> &exec::Descriptor {
        &self.0
    }

    fn new(handle: exec::Descriptor) -> Self {
        Self(Rc::new(handle))
    }

    fn new_pipe(is_bounded: bool) -> (Self, Self) {
        let (reader, writer) = exec::Descriptor::pipe(is_bounded);
        (Self::new(reader), Self::new(writer))
    }

    fn table(take: bool) -> Vec<(u32, Self)> {
        let handles = exec::descriptors(take).into_iter();
        handles.map(|(number, handle)| (number, Self::new(handle))).collect()
    }
}

impl Read for &Descriptor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.0.read(buffer.len() as u32, None)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        Ok(bytes.len())
    }
}

impl Write for &Descriptor {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for &Descriptor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let (offset, whence) = match to {
            SeekFrom::Start(offset) => (offset as i64, Whence::Start),
            SeekFrom::Current(offset) => (offset, Whence::Current),
            SeekFrom::End(offset) => (offset, Whence::End),
        };
        Ok(self.0.seek(offset, whence)?)
    }
}

/// A pipe whose writers never wait, so that one process can write to it first and read it later.
pub struct Capture(Descriptor);

impl Capture {
    /// Returns the capture, and the descriptor that writes to it.
    pub fn new() -> io::Result<(Self, Descriptor)> {
        let (reader, writer) = Descriptor::new_pipe(false);
        Ok((Self(reader), writer))
    }

    /// Waits until every writer has closed its descriptor, and returns all that they have written.
    pub fn finish(self) -> io::Result<Vec<u8>> {
        let mut all = Vec::new();
        loop {
            let bytes = self.0.0.read(u32::MAX, None)?;
            if bytes.is_empty() {
                return Ok(all);
            }
            all.extend_from_slice(&bytes);
        }
    }
}
