//! Cutting a stream into records.

use std::{
    io::{self, BufRead},
    ops::Range,
};

use memchr::{memchr, memmem};
use toolcell_command::{BUFFER, Input};
use toolcell_os::{self as os, FileKind};

use crate::{pattern::Matcher, text::Text};

/// What ends a record, as `RS` says.
pub(crate) enum Terminator {
    Byte(u8),
    /// One or more empty lines.
    Paragraph,
    Regex(Matcher),
}

pub(crate) struct Reader {
    input: Input,
    /// What has been read and not yet returned. Records are slices of the same buffer.
    pending: Text,
    is_at_end: bool,
}

impl Reader {
    pub(crate) fn open(name: &[u8]) -> io::Result<Self> {
        let input = Input::open(os::os_string(if name == b"/dev/stdin" { b"-" } else { name }))?;
        if input.descriptor().metadata()?.kind == FileKind::Directory {
            return Err(io::Error::new(io::ErrorKind::IsADirectory, "Is a directory"));
        }
        Ok(Self::new(input))
    }

    pub(super) fn new(input: Input) -> Self {
        Self { input, pending: Text::default(), is_at_end: false }
    }

    /// Returns the next record. What has ended it goes to `ending`.
    #[inline]
    pub(crate) fn next(
        &mut self,
        terminator: &Terminator,
        ending: Option<&mut Text>,
    ) -> io::Result<Option<Text>> {
        let found = match terminator {
            Terminator::Byte(byte) => self.find_byte(*byte)?,
            Terminator::Paragraph => self.find_empty_lines()?,
            Terminator::Regex(matcher) => self.find_match(matcher)?,
        };
        if self.pending.is_empty() {
            return Ok(None);
        }
        let found = found.unwrap_or(self.pending.len()..self.pending.len());
        let record = self.pending.slice(0..found.start);
        if let Some(ending) = ending {
            *ending = self.pending.slice(found.clone());
        }
        self.pending.advance(found.end);
        Ok(Some(record))
    }

    #[inline]
    fn find_byte(&mut self, byte: u8) -> io::Result<Option<Range<usize>>> {
        let mut searched = 0;
        loop {
            if let Some(offset) = memchr(byte, &self.pending[searched..]) {
                return Ok(Some(searched + offset..searched + offset + 1));
            }
            searched = self.pending.len();
            if !self.read_more()? {
                return Ok(None);
            }
        }
    }

    fn find_empty_lines(&mut self) -> io::Result<Option<Range<usize>>> {
        let leading = self.end_of_newlines(0)?;
        self.pending.advance(leading);
        let mut searched = 0;
        loop {
            if let Some(offset) = memmem::find(&self.pending[searched..], b"\n\n") {
                return Ok(Some(searched + offset..self.end_of_newlines(searched + offset)?));
            }
            searched = self.pending.len().saturating_sub(1);
            if !self.read_more()? {
                return Ok(self.pending.ends_with(b"\n").then_some(searched..searched + 1));
            }
        }
    }

    fn end_of_newlines(&mut self, mut end: usize) -> io::Result<usize> {
        loop {
            end += self.pending[end..].iter().take_while(|&&byte| byte == b'\n').count();
            if end < self.pending.len() || !self.read_more()? {
                return Ok(end);
            }
        }
    }

    fn find_match(&mut self, matcher: &Matcher) -> io::Result<Option<Range<usize>>> {
        loop {
            let length = self.pending.len();
            let found = matcher.find_all(&self.pending).find(|found| !found.is_empty());
            // A match that reaches the end of the buffer may go on in what comes next.
            if self.is_at_end || found.as_ref().is_some_and(|found| found.end < length) {
                return Ok(found);
            }
            // Each search starts over, so a long record has to grow by more each time.
            while self.read_more()? && length > BUFFER && self.pending.len() < 2 * length {}
        }
    }

    fn read_more(&mut self) -> io::Result<bool> {
        if !self.is_at_end {
            let more = self.input.fill_buf()?;
            let length = more.len();
            self.pending.append(more);
            self.input.consume(length);
            self.is_at_end = length == 0;
        }
        Ok(!self.is_at_end)
    }
}
