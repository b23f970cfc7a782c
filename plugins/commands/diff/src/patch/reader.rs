//! The text of a patch, a line at a time.

use bstr::ByteSlice;
use toolcell_command::Error;

/// What has been added to each line of a diff on its way here.
#[derive(Clone, Copy, Default)]
pub(super) struct Wrapping {
    /// The width of the indentation.
    pub(super) indent: usize,
    pub(super) has_crs: bool,
}

pub(super) struct Reader<'a> {
    lines: Vec<&'a [u8]>,
    /// The index of the next line.
    pub(super) position: usize,
    pub(super) wrapping: Wrapping,
    /// Whether a last line without a line break is still ahead. It is left out.
    is_cut: bool,
    /// Whether that line has been asked for since [`Self::take_cut`].
    has_met_cut: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        let mut lines: Vec<_> = text.lines_with_terminator().collect();
        let is_cut = lines.pop_if(|last| !last.ends_with(b"\n")).is_some();
        Self { lines, position: 0, wrapping: Wrapping::default(), is_cut, has_met_cut: false }
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.position == self.lines.len() && !self.is_cut
    }

    /// The next line as it is written. Lines that start with `#` are comments.
    pub(super) fn next_raw(&mut self) -> Option<&'a [u8]> {
        while let Some(line) = self.lines.get(self.position) {
            self.position += 1;
            if !unindent(line, self.wrapping.indent).1.starts_with(b"#") {
                return Some(line);
            }
        }
        self.has_met_cut |= std::mem::take(&mut self.is_cut);
        None
    }

    /// The next line without its wrapping.
    pub(super) fn next(&mut self) -> Option<Vec<u8>> {
        let (_, line) = unindent(self.next_raw()?, self.wrapping.indent);
        Some(match line.strip_suffix(b"\r\n") {
            Some(text) if self.wrapping.has_crs => [text, b"\n"].concat(),
            _ => line.to_vec(),
        })
    }

    /// Takes the next line if `accept` makes something of it.
    pub(super) fn next_if<T>(&mut self, accept: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let start = self.position;
        let is_cut = self.is_cut;
        let accepted = self.next().and_then(|line| accept(&line));
        if accepted.is_none() {
            self.position = start;
            self.is_cut = is_cut;
        }
        accepted
    }

    /// Removes the line break of `text` if `\ No newline at end of file` is next, or the same in
    /// another language.
    pub(super) fn apply_no_newline(&mut self, text: &mut Vec<u8>) {
        if self.lines.get(self.position).is_some_and(|line| line.starts_with(b"\\")) {
            self.position += 1;
            text.pop();
        }
    }

    /// The lines from the index `start` up to the next.
    pub(super) fn since(&self, start: usize) -> &[&'a [u8]] {
        &self.lines[start..self.position]
    }

    /// Whether a read has failed for want of a final line break, since the last call.
    pub(super) fn take_cut(&mut self) -> bool {
        std::mem::take(&mut self.has_met_cut)
    }

    /// The error for the line that has just been read.
    pub(super) fn malformed(&self) -> Error {
        let line = self.lines[self.position - 1].as_bstr();
        Error::new(format_args!("**** malformed patch at line {}: {line}", self.position))
    }
}

/// Removes indentation up to the width `most`. Returns the width removed, and the rest.
pub(super) fn unindent(mut line: &[u8], most: usize) -> (usize, &[u8]) {
    let mut width = 0;
    while width < most {
        width = match line.first() {
            Some(b' ' | b'X') => width + 1,
            Some(b'\t') => (width / 8 + 1) * 8,
            _ => break,
        };
        line = &line[1..];
    }
    (width, line)
}
