//! The lines of a list of files.

use std::{
    io::{self, BufRead},
    path::{Path, PathBuf},
};

use memchr::memchr;
use toolcell_command::{Error, Result, warn};
use toolcell_os::{Descriptor, Open};

use super::{options::Options, stdin::Stdin};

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
    File(toolcell_command::Input),
}

pub(super) struct Input<'a> {
    /// The files that have not been opened yet.
    remaining: &'a [PathBuf],
    options: &'a Options,
    pub(super) stdin: &'a mut Stdin,
    source: Source,
    /// The name of `source`. As in GNU sed, a look for the last line may move it on early.
    pub(super) file_name: &'a Path,
    pub(super) line_number: u64,
    /// Whether a file could not be opened.
    pub(super) has_skipped_files: bool,
}

impl<'a> Input<'a> {
    pub(super) fn new(files: &'a [PathBuf], options: &'a Options, stdin: &'a mut Stdin) -> Self {
        Self {
            remaining: files,
            options,
            stdin,
            source: Source::None,
            file_name: Path::new("-"),
            line_number: 0,
            has_skipped_files: false,
        }
    }

    /// Adds the next line to `space`. There must be one.
    pub(super) fn append_line(&mut self, space: &mut Space) -> Result<()> {
        let line_end = self.options.line_end;
        let read = match &mut self.source {
            Source::None => Ok(false),
            Source::Stdin => {
                self.stdin.reader().and_then(|stdin| read_line(stdin, line_end, &mut space.text))
            }
            Source::File(file) => read_line(file, line_end, &mut space.text),
        };
        space.terminated = read.map_err(|error| self.read_error(&error))?;
        self.line_number += 1;
        Ok(())
    }

    /// Whether no line follows, in this file or a later one.
    pub(super) fn is_at_end(&mut self) -> Result<bool> {
        loop {
            let buffered = match &mut self.source {
                Source::None => Ok(&[][..]),
                Source::Stdin => self.stdin.reader().and_then(BufRead::fill_buf),
                Source::File(file) => file.fill_buf(),
            };
            match buffered {
                Ok([]) => {}
                Ok(_) => return Ok(false),
                Err(error) => return Err(self.read_error(&error)),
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
            if name.as_os_str() == "-" && self.options.backup_suffix.is_none() {
                self.source = Source::Stdin;
                return true;
            }
            match open(name) {
                Ok(file) => {
                    self.source = Source::File(file);
                    return true;
                }
                Err(error) => {
                    warn(Error::io(format_args!("can't read {}", name.display()), &error));
                    self.has_skipped_files = true;
                }
            }
        }
        false
    }

    fn read_error(&self, error: &io::Error) -> Error {
        Error::io(format_args!("read error on {}", self.file_name.display()), error)
    }
}

/// Opens a file, even one that is named `-`.
pub(super) fn open(path: &Path) -> io::Result<toolcell_command::Input> {
    toolcell_command::Input::new(Descriptor::open(path, Open::read())?)
}

/// Adds a line to `text` without its end, and returns whether it has had one.
fn read_line(
    reader: &mut (impl BufRead + ?Sized),
    line_end: u8,
    text: &mut Vec<u8>,
) -> io::Result<bool> {
    loop {
        let buffered = reader.fill_buf()?;
        let end = memchr(line_end, buffered);
        let length = end.unwrap_or(buffered.len());
        text.extend_from_slice(&buffered[..length]);
        reader.consume(length + usize::from(end.is_some()));
        if end.is_some() || length == 0 {
            return Ok(end.is_some());
        }
    }
}
