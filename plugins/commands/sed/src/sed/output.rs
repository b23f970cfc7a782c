//! Where lines go.

use std::io::{self, Write};

use super::options::Options;

/// A stream that adds the end of an unterminated line only if more is written after it.
pub(super) struct Output<W: ?Sized> {
    line_end: u8,
    owes_line_end: bool,
    unbuffered: bool,
    pub(super) writer: W,
}

impl<W: Write> Output<W> {
    pub(super) fn new(writer: W, options: &Options) -> Self {
        let Options { line_end, unbuffered, .. } = *options;
        Self { line_end, owes_line_end: false, unbuffered, writer }
    }
}

impl<W: Write + ?Sized> Output<W> {
    /// Writes `bytes` as they are, at the start of a line.
    pub(super) fn text(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.start_line()?;
        self.writer.write_all(bytes)?;
        self.finish()
    }

    pub(super) fn line(&mut self, text: &[u8], terminated: bool) -> io::Result<()> {
        self.start_line()?;
        self.writer.write_all(text)?;
        if terminated {
            self.writer.write_all(&[self.line_end])?;
        }
        self.owes_line_end = !terminated;
        self.finish()
    }

    /// The command `l`: `text` with escapes, in lines of at most `width` unless that is 0.
    pub(super) fn list(&mut self, text: &[u8], width: usize) -> io::Result<()> {
        let mut listed = Vec::new();
        let mut column = 0;
        for &byte in text {
            let shown = match b"\\\x07\x08\x0C\n\r\t\x0B".iter().position(|&known| known == byte) {
                Some(index) => vec![b'\\', br"\abfnrtv"[index]],
                None if matches!(byte, b' '..=b'~') => vec![byte],
                None => format!("\\{byte:03o}").into_bytes(),
            };
            if width > 0 && column + shown.len() >= width {
                listed.extend([b'\\', self.line_end]);
                column = 0;
            }
            column += shown.len();
            listed.extend(shown);
        }
        listed.push(b'$');
        self.line(&listed, true)
    }

    pub(super) fn start_line(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.owes_line_end) {
            self.writer.write_all(&[self.line_end])?;
        }
        Ok(())
    }

    fn finish(&mut self) -> io::Result<()> {
        if self.unbuffered { self.writer.flush() } else { Ok(()) }
    }
}
