//! The lines of a list of files.

use std::{
    io::{self, BufRead, BufReader},
    mem,
};

use super::{IO_ERROR, options::Options};
use crate::{ReadFile, System, process::Failure, system::BUFFER};

/// The pattern space or the hold space.
#[derive(Clone)]
pub(super) struct Space {
    pub(super) text: Vec<u8>,
    /// False for a file's last line if it lacks a line end. It is then printed without one too.
    pub(super) terminated: bool,
}

impl Default for Space {
    fn default() -> Self {
        Self { text: Vec::new(), terminated: true }
    }
}

enum Source {
    None,
    Stdin,
    File(BufReader<Box<dyn ReadFile>>),
}

pub(super) struct Input<'a> {
    /// The files that have not been opened yet.
    remaining: &'a [String],
    options: &'a Options,
    system: &'a dyn System,
    pub(super) stdin: &'a mut dyn BufRead,
    source: Source,
    /// The name of `source`. As in GNU sed, a look for the last line may move it on early.
    pub(super) file_name: &'a str,
    pub(super) line_number: u64,
    errors: Vec<String>,
}

impl<'a> Input<'a> {
    pub(super) fn new(
        files: &'a [String],
        options: &'a Options,
        system: &'a dyn System,
        stdin: &'a mut dyn BufRead,
    ) -> Self {
        Self {
            remaining: files,
            options,
            system,
            stdin,
            source: Source::None,
            file_name: "-",
            line_number: 0,
            errors: Vec::new(),
        }
    }

    /// Adds the next line to `space`. There must be one.
    pub(super) fn append_line(&mut self, space: &mut Space) -> Result<(), Failure> {
        let line_end = self.options.line_end;
        if let Some(reader) = self.reader() {
            let read = reader.read_until(line_end, &mut space.text);
            read.map_err(|error| self.read_error(error))?;
        }
        space.terminated = space.text.pop_if(|byte| *byte == line_end).is_some();
        self.line_number += 1;
        Ok(())
    }

    /// Whether no line follows, in this file or a later one.
    pub(super) fn is_at_end(&mut self) -> Result<bool, Failure> {
        loop {
            if let Some(reader) = self.reader() {
                match reader.fill_buf() {
                    Ok([]) => {}
                    Ok(_) => return Ok(false),
                    Err(error) => return Err(self.read_error(error)),
                }
            }
            if !self.open_next() {
                return Ok(true);
            }
        }
    }

    /// Moves to the next file that can be opened. False if there is none.
    pub(super) fn open_next(&mut self) -> bool {
        self.source = Source::None;
        while let [name, rest @ ..] = self.remaining {
            self.remaining = rest;
            self.file_name = name;
            if matches!(name.as_str(), "-" | "/dev/stdin") && self.options.backup_suffix.is_none() {
                self.source = Source::Stdin;
                return true;
            }
            match self.system.open(name) {
                Ok(file) => {
                    self.source = Source::File(BufReader::with_capacity(BUFFER, file));
                    return true;
                }
                Err(error) => self.errors.push(format!("can't read {name}: {error}")),
            }
        }
        false
    }

    /// A message for each file that could not be opened.
    pub(super) fn take_errors(&mut self) -> Vec<String> {
        mem::take(&mut self.errors)
    }

    fn reader(&mut self) -> Option<&mut dyn BufRead> {
        match &mut self.source {
            Source::None => None,
            Source::Stdin => Some(self.stdin),
            Source::File(file) => Some(file),
        }
    }

    fn read_error(&self, error: io::Error) -> Failure {
        Failure::new(IO_ERROR, format!("read error on {}: {error}", self.file_name))
    }
}
