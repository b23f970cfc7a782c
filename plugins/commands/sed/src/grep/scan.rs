//! One pass over one file: which lines are selected, and which are their context.

use std::{
    io::{self, Read, Write},
    ops::Range,
};

use memchr::{memchr, memchr_iter, memrchr};
use toolcell_command::{Result, Stdout};
use toolcell_os::FileKind;

use super::{
    matcher::Matcher,
    options::{Binary, Options, Report},
    print::{Line, Printer, Role},
    walk::File,
};

/// How much is read at a time. As in GNU grep, a NUL in the first read hides all of a file's lines.
const READ_SIZE: usize = 96 << 10;

#[derive(Default)]
pub(super) struct Outcome {
    /// How many lines have been selected.
    pub(super) count: u64,
    /// Whether lines have not been printed because they are not text.
    pub(super) has_hidden_lines: bool,
    /// How many bytes have been read beyond the last selected line.
    pub(super) unused: u64,
    pub(super) is_at_end: bool,
    pub(super) read_error: Option<io::Error>,
}

/// Offsets count from the start of the input, and indexes from the start of the buffer.
pub(super) struct Scan<'a, 'p> {
    options: &'a Options,
    report: Report,
    matcher: &'a Matcher,
    printer: &'a mut Printer<'p>,
    outcome: Outcome,
    /// The count at which no more lines are needed.
    limit: u64,
    /// True once a NUL has been read.
    is_binary: bool,
    buffer_offset: u64,
    /// The offset after the last selected line.
    selected_until: u64,
    /// The offset after the last printed line.
    printed_until: Option<u64>,
    /// How many lines of context are still to follow the last printed line.
    pending: u64,
    /// The number of the line that starts at `numbered_index`.
    line_number: u64,
    numbered_index: usize,
}

impl<'a, 'p> Scan<'a, 'p> {
    pub(super) fn new(
        options: &'a Options,
        report: Report,
        matcher: &'a Matcher,
        printer: &'a mut Printer<'p>,
    ) -> Self {
        let needed = if matches!(report, Report::Lines | Report::Count) { u64::MAX } else { 1 };
        Self {
            options,
            report,
            matcher,
            printer,
            outcome: Outcome::default(),
            limit: options.max_count.unwrap_or(u64::MAX).min(needed),
            is_binary: false,
            buffer_offset: 0,
            selected_until: 0,
            printed_until: None,
            pending: 0,
            line_number: 1,
            numbered_index: 0,
        }
    }

    pub(super) fn run(mut self, file: &File, buffer: &mut Vec<u8>) -> Result<Outcome> {
        let line_end = self.options.line_end;
        // The buffer holds lines that may become context, and from `start` those not yet searched.
        let mut start = 0;
        let mut filled = 0;
        let mut total = 0;
        while !self.outcome.is_at_end && (self.outcome.count < self.limit || self.pending > 0) {
            if buffer.len() < filled + READ_SIZE {
                buffer.resize(filled + READ_SIZE, 0);
            }
            let read = self.read(file, &mut buffer[filled..][..READ_SIZE])?;
            total += read as u64;
            let fresh = filled;
            filled += read;
            if read == 0 && start < filled {
                buffer[filled] = line_end;
                filled += 1;
            } else if self.split_binary(&mut buffer[fresh..filled])
                && self.options.binary == Binary::WithoutMatch
            {
                self.outcome.count = 0;
                break;
            }
            let Some(last) = memrchr(line_end, &buffer[fresh..filled]) else { continue };
            let lines = &buffer[..=fresh + last];
            self.search(lines, start)?;

            let kept = self.context_start(lines, lines.len());
            self.number(lines, kept);
            self.numbered_index = 0;
            self.buffer_offset += kept as u64;
            start = lines.len() - kept;
            buffer.copy_within(kept..filled, 0);
            filled -= kept;
        }
        self.outcome.unused = total.saturating_sub(self.selected_until);
        Ok(self.outcome)
    }

    fn read(&mut self, file: &File, space: &mut [u8]) -> io::Result<usize> {
        if file.kind != FileKind::File {
            Stdout.flush()?;
        }
        let read = (&file.descriptor).read(space).unwrap_or_else(|error| {
            self.outcome.read_error = Some(error);
            0
        });
        self.outcome.is_at_end = read == 0;
        Ok(read)
    }

    /// Turns each NUL into a line end, so that lines stay short. Returns whether there was any.
    fn split_binary(&mut self, bytes: &mut [u8]) -> bool {
        let Options { binary, line_end, .. } = *self.options;
        if binary == Binary::AsText || line_end == 0 || memchr(0, bytes).is_none() {
            return false;
        }
        for byte in bytes {
            *byte = if *byte == 0 { line_end } else { *byte };
        }
        self.is_binary = true;
        self.pending = 0;
        true
    }

    fn search(&mut self, lines: &[u8], mut start: usize) -> Result<()> {
        while start < lines.len() && self.outcome.count < self.limit {
            let found = self.matcher.find_line(lines, start)?;
            let matching = found.map_or(lines.len()..lines.len(), |line| line.start..line.end + 1);
            if self.options.invert {
                while start < matching.start && self.outcome.count < self.limit {
                    let line = self.line_at(lines, start);
                    start = line.end;
                    self.select(lines, line)?;
                }
            } else if !matching.is_empty() {
                self.select(lines, matching.clone())?;
            }
            start = matching.end;
        }
        self.print_pending(lines, lines.len())
    }

    #[inline]
    fn select(&mut self, lines: &[u8], line: Range<usize>) -> Result<()> {
        self.outcome.count += 1;
        self.selected_until = self.offset(line.end);
        if self.report != Report::Lines {
            return Ok(());
        }
        if self.is_binary {
            self.outcome.has_hidden_lines = true;
            self.limit = self.outcome.count;
            self.printer.has_groups = true;
            return Ok(());
        }
        if self.options.before.is_some() || self.options.after.is_some() {
            self.print_pending(lines, line.start)?;
            let mut start = self.context_start(lines, line.start);
            if self.printed_until != Some(self.offset(start)) {
                self.printer.start_group()?;
            }
            while start < line.start {
                let context = self.line_at(lines, start);
                start = context.end;
                self.print(lines, context, Role::Context)?;
            }
            self.pending = self.options.after.unwrap_or(0);
        }
        self.print(lines, line, Role::Selected)
    }

    /// Prints the context after the last printed line, as far as it lies before `end`.
    fn print_pending(&mut self, lines: &[u8], end: usize) -> Result<()> {
        while self.pending > 0 && self.unprinted_index() < end {
            self.pending -= 1;
            self.print(lines, self.line_at(lines, self.unprinted_index()), Role::Context)?;
        }
        Ok(())
    }

    fn print(&mut self, lines: &[u8], line: Range<usize>, role: Role) -> Result<()> {
        let number = self.number(lines, line.start);
        let offset = self.offset(line.start);
        if self.printer.line(Line { bytes: &lines[line.clone()], number, offset, role })? {
            self.printed_until = Some(self.offset(line.end));
        } else {
            self.outcome.has_hidden_lines = true;
            self.pending = 0;
        }
        Ok(())
    }

    /// Where the context begins that goes before the line at `start`.
    fn context_start(&self, lines: &[u8], mut start: usize) -> usize {
        let floor = self.unprinted_index();
        for _ in 0..self.options.before.unwrap_or(0) {
            if start <= floor {
                break;
            }
            start = memrchr(self.options.line_end, &lines[..start - 1]).map_or(0, |end| end + 1);
        }
        start
    }

    /// The number of the line at `index`, if lines are numbered.
    fn number(&mut self, lines: &[u8], index: usize) -> u64 {
        if self.options.line_number {
            let count = |range| memchr_iter(self.options.line_end, &lines[range]).count() as u64;
            if index >= self.numbered_index {
                self.line_number += count(self.numbered_index..index);
            } else {
                self.line_number -= count(index..self.numbered_index);
            }
            self.numbered_index = index;
        }
        self.line_number
    }

    /// The line that starts at `start`, with its end.
    fn line_at(&self, lines: &[u8], start: usize) -> Range<usize> {
        let length = memchr(self.options.line_end, &lines[start..]);
        start..length.map_or(lines.len(), |length| start + length + 1)
    }

    fn unprinted_index(&self) -> usize {
        self.printed_until.unwrap_or(0).saturating_sub(self.buffer_offset) as usize
    }

    fn offset(&self, index: usize) -> u64 {
        self.buffer_offset + index as u64
    }
}
