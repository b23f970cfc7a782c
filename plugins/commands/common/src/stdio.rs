//! Buffered standard streams.
//!
//! Stdout is flushed before a warning and before a wait for input. So `2>&1` keeps the order of
//! the two, and a pipeline passes each line on as it comes.

use std::{
    cell::{Cell, RefCell},
    ffi::OsStr,
    fmt::Display,
    io::{self, BufRead, BufReader, Read, Seek, Write},
};

use toolcell_os::{Descriptor, FileKind, Open};

/// The size of the buffers in front of files and pipes.
pub const BUFFER: usize = 64 << 10;

thread_local! {
    static NAME: Cell<&'static str> = const { Cell::new("") };
    static PENDING: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

pub(crate) fn set_name(name: &'static str) {
    NAME.set(name);
}

/// The descriptor that this process has been given as `number`.
pub fn inherited(number: u32) -> io::Result<Descriptor> {
    let found = Descriptor::inherited().into_iter().find(|(other, _)| *other == number);
    found.map(|(_, descriptor)| descriptor).ok_or_else(|| io::Error::other("Bad file descriptor"))
}

/// Prints `NAME: MESSAGE` on stderr.
pub fn warn(message: impl Display) {
    // A failure to write to stdout is met again at the end, and one to stderr can't be reported.
    let _ = Stdout.flush();
    let line = format!("{}: {message}\n", NAME.get());
    let _ = inherited(2).and_then(|mut stderr| stderr.write_all(line.as_bytes()));
}

/// Standard output. All values share one buffer, which is flushed when the command returns.
/// Flush it before starting a process that writes there too.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stdout;

impl Write for Stdout {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() >= BUFFER {
            self.flush()?;
            return inherited(1)?.write_all(bytes);
        }
        let is_full = PENDING.with_borrow_mut(|pending| {
            pending.extend_from_slice(bytes);
            pending.len() >= BUFFER
        });
        if is_full { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        PENDING.with_borrow_mut(|pending| {
            if !pending.is_empty() {
                inherited(1)?.write_all(pending)?;
                pending.clear();
            }
            Ok(())
        })
    }
}

/// A file that is named on the command line, or stdin.
#[derive(Debug)]
pub struct Input {
    reader: BufReader<Descriptor>,
    is_file: bool,
}

impl Input {
    /// Opens `path`, which is stdin if it is `-`.
    pub fn open(path: impl AsRef<OsStr>) -> io::Result<Self> {
        let path = path.as_ref();
        Self::new(if path == "-" { inherited(0)? } else { Descriptor::open(path, Open::read())? })
    }

    /// Reads from a descriptor that is open already.
    pub fn new(descriptor: Descriptor) -> io::Result<Self> {
        let is_file = descriptor.metadata()?.kind == FileKind::File;
        Ok(Self { reader: BufReader::with_capacity(BUFFER, descriptor), is_file })
    }

    /// What is being read.
    pub fn descriptor(&self) -> &Descriptor {
        self.reader.get_ref()
    }

    /// Leaves what has been buffered but not consumed to the next reader, if this is a file.
    pub fn give_back(self) -> io::Result<()> {
        if !self.is_file {
            return Ok(());
        }
        let unread = self.reader.buffer().len() as i64;
        self.reader.into_inner().seek_relative(-unread)
    }

    #[inline]
    fn flush_before_waiting(&self) -> io::Result<()> {
        if self.reader.buffer().is_empty() && !self.is_file { Stdout.flush() } else { Ok(()) }
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.flush_before_waiting()?;
        self.reader.read(buffer)
    }
}

impl BufRead for Input {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.flush_before_waiting()?;
        self.reader.fill_buf()
    }

    #[inline]
    fn consume(&mut self, amount: usize) {
        self.reader.consume(amount);
    }
}
