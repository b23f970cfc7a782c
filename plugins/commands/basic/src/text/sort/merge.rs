//! Merging sorted inputs, and writing sorted lines.

use std::{
    cmp::Ordering,
    collections::{BinaryHeap, binary_heap::PeekMut},
    io::{self, BufRead, Write},
};

use toolcell_command::Input;

use super::{
    options::Options,
    order::{Line, OwnedLine},
};

/// Writes lines, and with `-u` leaves out those that equal the one before.
pub(super) struct LineWriter<'a> {
    options: &'a Options,
    output: &'a mut dyn Write,
    previous: Option<OwnedLine>,
}

impl<'a> LineWriter<'a> {
    pub(super) fn new(options: &'a Options, output: &'a mut dyn Write) -> Self {
        Self { options, output, previous: None }
    }

    pub(super) fn write(&mut self, line: &Line<'_>) -> io::Result<()> {
        if self.options.is_unique {
            let is_equal = |previous: &OwnedLine| {
                self.options.order.compare(&previous.as_line(), line).is_eq()
            };
            if self.previous.as_ref().is_some_and(is_equal) {
                return Ok(());
            }
            self.previous.get_or_insert_default().set(line);
        }
        self.output.write_all(line.text)?;
        self.output.write_all(&[self.options.terminator])
    }
}

/// An input, and the line that was last read from it.
pub(super) struct Cursor<'a> {
    input: Input,
    options: &'a Options,
    line: OwnedLine,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(input: Input, options: &'a Options) -> Self {
        Self { input, options, line: OwnedLine::default() }
    }

    pub(super) fn line(&self) -> Line<'_> {
        self.line.as_line()
    }

    /// Reads the next line. Returns false at the end.
    pub(super) fn advance(&mut self) -> io::Result<bool> {
        let Options { order, terminator, .. } = self.options;
        let buffer = self.input.fill_buf()?;
        if buffer.is_empty() {
            return Ok(false);
        }
        if let Some(end) = memchr::memchr(*terminator, buffer) {
            self.line.set(&order.line(&buffer[..end]));
            self.input.consume(end + 1);
        } else {
            let mut text = Vec::new();
            self.input.read_until(*terminator, &mut text)?;
            self.line.set(&order.line(text.strip_suffix(&[*terminator]).unwrap_or(&text)));
        }
        Ok(true)
    }
}

/// Of equal lines, those of an earlier input come first.
pub(super) fn merge(inputs: Vec<Input>, mut writer: LineWriter<'_>) -> io::Result<()> {
    let mut heap = BinaryHeap::new();
    for (place, input) in inputs.into_iter().enumerate() {
        let mut cursor = Box::new(Cursor::new(input, writer.options));
        if cursor.advance()? {
            heap.push(Waiting { cursor, place });
        }
    }
    while let Some(mut next) = heap.peek_mut() {
        writer.write(&next.cursor.line())?;
        if !next.cursor.advance()? {
            PeekMut::pop(next);
        }
    }
    Ok(())
}

/// The greatest is the one whose line comes first.
struct Waiting<'a> {
    cursor: Box<Cursor<'a>>,
    place: usize,
}

impl Ord for Waiting<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let order = &self.cursor.options.order;
        order.compare(&other.cursor.line(), &self.cursor.line()).then(other.place.cmp(&self.place))
    }
}

impl PartialOrd for Waiting<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Waiting<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Waiting<'_> {}
