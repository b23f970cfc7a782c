//! Counting what is written.

use std::io::{self, Write};

/// Passes bytes on to `out`, and adds their number to `count`.
pub(crate) struct Counter<'a> {
    pub(crate) out: &'a mut dyn Write,
    pub(crate) count: u64,
}

impl Write for Counter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|count| self.count += *count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
