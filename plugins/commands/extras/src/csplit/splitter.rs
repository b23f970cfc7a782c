//! Finding where each piece ends.

use std::{collections::VecDeque, io::BufRead};

use toolcell_command::{Error, Input, Result};
use toolcell_regex::Regex;

use super::{
    pattern::{End, Pattern},
    pieces::Pieces,
};

pub(super) struct Splitter<'a> {
    input: Input,
    pieces: &'a mut Pieces,
    drops_matches: bool,
    /// Lines that have been read, but are in no piece yet.
    pending: VecDeque<Vec<u8>>,
    /// The number of the first of them.
    first: u64,
    /// The last line that no search needs to look at again.
    searched: u64,
}

impl<'a> Splitter<'a> {
    pub(super) fn new(input: Input, pieces: &'a mut Pieces, drops_matches: bool) -> Self {
        Self { input, pieces, drops_matches, pending: VecDeque::new(), first: 1, searched: 0 }
    }

    /// Leaves the last piece open.
    pub(super) fn split(mut self, patterns: &[Pattern]) -> Result<()> {
        for pattern in patterns {
            let failure = |why| Error::new(format_args!("'{}': {why}", pattern.text));
            for time in 1..=pattern.times.unwrap_or(u64::MAX) {
                if !matches!(pattern.end, End::Match { is_kept: false, .. }) {
                    self.pieces.open_next()?;
                }
                let is_in_range = match &pattern.end {
                    End::Line(line) => {
                        self.write_before(line.saturating_mul(time))?
                            && self.line(self.first)?.is_some()
                    }
                    End::Match { regex, offset, .. } => {
                        let Some(found) = self.search(regex, *offset)? else {
                            self.write_before(u64::MAX)?;
                            return if pattern.times.is_none() {
                                Ok(())
                            } else {
                                Err(failure("match not found"))
                            };
                        };
                        let end = found.saturating_add_signed(*offset);
                        self.searched = found.max(end);
                        end >= self.first && self.write_before(end)?
                    }
                };
                if !is_in_range {
                    return Err(failure("line number out of range"));
                }
                self.pieces.close()?;
                if self.drops_matches {
                    self.write_before(self.first + 1)?;
                }
            }
        }
        self.pieces.open_next()?;
        self.write_before(u64::MAX).map(|_| ())
    }

    /// Returns the number of the next line that matches. Lines that are sure to come before the
    /// end of the piece are written on the way.
    fn search(&mut self, regex: &Regex, offset: i64) -> Result<Option<u64>> {
        let mut number = self.first.max(self.searched + 1);
        while let Some(line) = self.line(number)? {
            if regex.is_match(line.strip_suffix(b"\n").unwrap_or(line)) {
                return Ok(Some(number));
            }
            number += 1;
            self.write_before(number.saturating_add_signed(offset.min(0)))?;
        }
        Ok(None)
    }

    /// Returns false if the input ends earlier.
    fn write_before(&mut self, end: u64) -> Result<bool> {
        while self.first < end {
            self.line(self.first)?;
            let Some(line) = self.pending.pop_front() else { return Ok(false) };
            self.pieces.write(&line)?;
            self.first += 1;
        }
        Ok(true)
    }

    /// A line that is in no piece yet.
    fn line(&mut self, number: u64) -> Result<Option<&[u8]>> {
        let place = (number - self.first) as usize;
        while self.pending.len() <= place {
            let mut line = Vec::new();
            if self.input.read_until(b'\n', &mut line)? == 0 {
                return Ok(None);
            }
            self.pending.push_back(line);
        }
        Ok(Some(&self.pending[place]))
    }
}
