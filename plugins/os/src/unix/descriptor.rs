//! Open files and pipes.

use std::{
    cell::RefCell,
    ffi::CString,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd},
    path::{Path, PathBuf},
    rc::Rc,
    thread::{self, JoinHandle},
    time::Duration,
};

use super::check;
use crate::{Metadata, Open};

/// Above the numbers that a child is given, so that arranging its table overwrites nothing.
const FIRST_PRIVATE: RawFd = 300;

thread_local! {
    static INHERITED: RefCell<Vec<(u32, Descriptor)>> = const { RefCell::new(Vec::new()) };
}

/// An open file, a device or one end of a pipe. Its clones, and the processes that it is passed
/// to, share its offset. It is closed when the last of them has gone.
#[derive(Clone, Debug)]
pub struct Descriptor(Rc<File>);

impl Descriptor {
    /// The descriptors that this process has been started with.
    pub fn inherited() -> Vec<(u32, Self)> {
        INHERITED.with_borrow(Clone::clone)
    }

    /// As [`Self::inherited`], but each is then closed when it is dropped. It is for a shell:
    /// `std::io::stdout` and the like lead nowhere afterwards.
    pub fn take_inherited() -> Vec<(u32, Self)> {
        let taken = INHERITED.take();
        for (number, _) in &taken {
            // SAFETY: nothing in this process owns an inherited descriptor.
            unsafe { libc::close(*number as RawFd) };
        }
        taken
    }

    /// Opens a file or a device.
    pub fn open(path: impl AsRef<Path>, how: Open) -> io::Result<Self> {
        let mut flags = match (how.read, how.write) {
            (true, true) => libc::O_RDWR,
            (false, true) => libc::O_WRONLY,
            _ => libc::O_RDONLY,
        };
        for (is_set, flag) in [
            (how.append, libc::O_APPEND),
            (how.truncate, libc::O_TRUNC),
            (how.create.is_some(), libc::O_CREAT),
            (how.exclusive, libc::O_EXCL),
        ] {
            flags |= if is_set { flag } else { 0 };
        }
        let path = CString::new(path.as_ref().as_os_str().as_encoded_bytes())?;
        // SAFETY: the path ends in a NUL, and nothing else owns the new descriptor.
        let opened = unsafe {
            let umask = libc::umask(0);
            let opened = check(libc::open(path.as_ptr(), flags, how.create.unwrap_or(0)));
            libc::umask(umask);
            OwnedFd::from_raw_fd(opened?)
        };
        Self::copy_of(opened.as_raw_fd())
    }

    /// Makes a pipe that holds 64 KiB. Returns the end to read from, and the end to write to.
    pub fn pipe() -> io::Result<(Self, Self)> {
        let (reader, writer) = io::pipe()?;
        Ok((Self::copy_of(reader.as_raw_fd())?, Self::copy_of(writer.as_raw_fd())?))
    }

    /// A descriptor from which `bytes` can be read, as from a here-document.
    pub fn from_bytes(bytes: &[u8]) -> io::Result<Self> {
        let mut file = tempfile::tempfile()?;
        file.write_all(bytes)?;
        file.rewind()?;
        Self::copy_of(file.as_raw_fd())
    }

    /// Adds up to `limit` bytes to `line`, and takes none from beyond the first `delimiter`. Like
    /// `read`, it may stop early. Returns how many it has added, which is 0 at the end.
    pub fn read_until(&self, delimiter: u8, limit: usize, line: &mut Vec<u8>) -> io::Result<usize> {
        let mut file = &*self.0;
        let mut buffer = [0; 256];
        let size = if file.stream_position().is_ok() { buffer.len() } else { 1 };
        let read = file.read(&mut buffer[..size.min(limit)])?;
        let used =
            buffer[..read].iter().position(|byte| *byte == delimiter).map_or(read, |at| at + 1);
        if used < read {
            file.seek_relative(used as i64 - read as i64)?;
        }
        line.extend(&buffer[..used]);
        Ok(used)
    }

    /// Waits until a read would not block. Returns false if `timeout` has passed first.
    pub fn wait_readable(&self, timeout: Duration) -> io::Result<bool> {
        let mut wanted = libc::pollfd { fd: self.raw(), events: libc::POLLIN, revents: 0 };
        let milliseconds = timeout.as_millis().try_into().unwrap_or(-1);
        // SAFETY: there is one `pollfd`.
        Ok(check(unsafe { libc::poll(&mut wanted, 1, milliseconds) })? > 0)
    }

    /// Describes what is open.
    pub fn metadata(&self) -> io::Result<Metadata> {
        self.0.metadata().map(super::fs::convert)
    }

    /// The canonical path that an open file has now. `None` for a pipe, or a directory that is gone.
    pub fn path(&self) -> Option<PathBuf> {
        fs::canonicalize(format!("/proc/self/fd/{}", self.raw())).ok()
    }

    pub(super) fn raw(&self) -> RawFd {
        self.0.as_raw_fd()
    }

    fn copy_of(number: RawFd) -> io::Result<Self> {
        // SAFETY: nothing else owns the new descriptor.
        let copy = unsafe {
            File::from_raw_fd(check(libc::fcntl(number, libc::F_DUPFD_CLOEXEC, FIRST_PRIVATE))?)
        };
        Ok(Self(Rc::new(copy)))
    }
}

/// Notes which descriptors are open, before the program opens any.
pub(super) fn note_inherited() {
    let open = (0..FIRST_PRIVATE)
        .filter_map(|number| Some((number as u32, Descriptor::copy_of(number).ok()?)));
    INHERITED.set(open.collect());
}

impl Read for &Descriptor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self.0).read(buffer)
    }
}

impl Write for &Descriptor {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for &Descriptor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        (&*self.0).seek(to)
    }
}

/// A pipe whose writers never wait, so that one process can write to it first and read it later.
pub struct Capture(JoinHandle<io::Result<Vec<u8>>>);

impl Capture {
    /// Returns the capture, and the descriptor that writes to it.
    pub fn new() -> io::Result<(Self, Descriptor)> {
        let (reader, writer) = Descriptor::pipe()?;
        let mut reader = Rc::into_inner(reader.0).expect("a new descriptor has no clones");
        let thread = thread::spawn(move || {
            let mut bytes = Vec::new();
            reader.read_to_end(&mut bytes).map(|_| bytes)
        });
        Ok((Self(thread), writer))
    }

    /// Waits until every writer has closed its descriptor, and returns all that they have written.
    pub fn finish(self) -> io::Result<Vec<u8>> {
        self.0.join().expect("reading does not panic")
    }
}
