//! Sorting as much as fits in memory at a time.

use std::{
    ffi::OsStr,
    io::{self, BufRead, Write},
    mem,
};

use toolcell_command::{Input, Result, report::Context};

use super::{
    merge::{LineWriter, merge},
    options::Options,
    order::Line,
};
use crate::text::scratch::ScratchFile;

/// How many runs are merged at once.
const MAX_RUNS: usize = 64;

pub(super) struct Sorter<'a> {
    options: &'a Options,
    /// The input that is in no run yet.
    text: Vec<u8>,
    /// The number of whole lines in `text`.
    lines: usize,
    /// Sorted parts of the input, in its order.
    runs: Vec<ScratchFile>,
}

impl<'a> Sorter<'a> {
    pub(super) fn new(options: &'a Options) -> Self {
        Self { options, text: Vec::new(), lines: 0, runs: Vec::new() }
    }

    pub(super) fn read(&mut self, mut input: Input, name: &OsStr) -> Result<()> {
        let &Options { terminator, buffer_size, .. } = self.options;
        loop {
            let buffer = input.fill_buf().cannot("read", name)?;
            let room = buffer_size.saturating_sub(self.text.len());
            // Only a line that is longer than the buffer makes it grow beyond its size.
            let length = if room == 0 { buffer.len() } else { buffer.len().min(room) };
            if length == 0 {
                break;
            }
            self.append(&buffer[..length]);
            input.consume(length);
            if self.lines > 0 && self.text.len() + self.lines * size_of::<Line<'_>>() >= buffer_size
            {
                self.spill()?;
            }
        }
        if self.text.last().is_some_and(|last| *last != terminator) {
            self.append(&[terminator]);
        }
        Ok(())
    }

    pub(super) fn finish(mut self, output: &mut dyn Write) -> Result<()> {
        if self.runs.is_empty() {
            return Ok(self.write_sorted(output)?);
        }
        self.spill()?;
        self.merge_runs(output)
    }

    fn append(&mut self, bytes: &[u8]) {
        self.lines += memchr::memchr_iter(self.options.terminator, bytes).count();
        // Plain doubling could come close to twice the buffer's size, which is a power of two.
        let capacity = (self.text.len() + bytes.len()).next_power_of_two();
        self.text.reserve_exact(capacity - self.text.len());
        self.text.extend_from_slice(bytes);
    }

    /// Moves the whole lines of `text` to a new run.
    fn spill(&mut self) -> Result<()> {
        let directory = &self.options.scratch_directory;
        if self.runs.len() == MAX_RUNS {
            let merged = ScratchFile::new(directory, |file| self.merge_runs(file))?;
            self.runs.push(merged);
        }
        let run = ScratchFile::new(directory, |file| Ok(self.write_sorted(file)?))?;
        self.runs.push(run);
        Ok(())
    }

    /// Takes the whole lines out of `text`.
    fn write_sorted(&mut self, output: &mut dyn Write) -> io::Result<()> {
        let Options { order, terminator, .. } = self.options;
        let mut lines = Vec::with_capacity(mem::take(&mut self.lines));
        let mut start = 0;
        for end in memchr::memchr_iter(*terminator, &self.text) {
            lines.push(order.line(&self.text[start..end]));
            start = end + 1;
        }
        order.sort(&mut lines);
        let mut writer = LineWriter::new(self.options, output);
        lines.iter().try_for_each(|line| writer.write(line))?;
        self.text.drain(..start);
        Ok(())
    }

    /// Takes all runs, and removes their files.
    fn merge_runs(&mut self, output: &mut dyn Write) -> Result<()> {
        let runs = mem::take(&mut self.runs);
        let inputs = runs.iter().map(ScratchFile::open).collect::<io::Result<_>>()?;
        Ok(merge(inputs, LineWriter::new(self.options, output))?)
    }
}
