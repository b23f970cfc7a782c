//! The values that a program is run on.

use std::{
    collections::VecDeque,
    ffi::OsString,
    io::{self, BufRead, Read},
};

use toolcell_command::{Error, Input, warn};

use crate::{
    options::Options,
    value::{Parser, SyntaxError, Value},
};

pub(crate) struct Inputs {
    parser: Parser<Files>,
    is_raw: bool,
    is_slurped: bool,
    is_finished: bool,
}

impl Inputs {
    pub(crate) fn new(options: &Options) -> Self {
        let mut waiting = VecDeque::from(options.files.clone());
        if waiting.is_empty() {
            waiting.push_back("-".into());
        }
        let files = Files { waiting, ..Files::default() };
        let Options { is_raw_input: is_raw, is_slurped, .. } = *options;
        Self { parser: Parser::new(files), is_raw, is_slurped, is_finished: false }
    }

    /// Nothing follows an error.
    pub(crate) fn next(&mut self) -> Result<Option<Value>, String> {
        if self.is_finished {
            return Ok(None);
        }
        let next = if self.is_raw {
            self.next_text().map_err(|error| error.to_string())
        } else {
            self.next_json().map_err(|error| error.to_string())
        };
        self.is_finished = self.is_slurped || next.is_err();
        next
    }

    fn next_json(&mut self) -> Result<Option<Value>, SyntaxError> {
        if self.is_slurped { self.parser.slurp().map(Some) } else { self.parser.next_value() }
    }

    fn next_text(&mut self) -> io::Result<Option<Value>> {
        let mut text = Vec::new();
        if self.is_slurped {
            self.parser.source.read_to_end(&mut text)?;
        } else if self.parser.source.read_until(b'\n', &mut text)? == 0 {
            return Ok(None);
        } else if text.pop_if(|last| *last == b'\n').is_some() {
            self.parser.lines += 1;
        }
        Ok(Some(text[..].into()))
    }

    pub(crate) fn file_name(&self) -> Option<&str> {
        self.parser.source.name.as_deref()
    }

    /// How many lines have been read. A line that ends just after the last value counts.
    pub(crate) fn line_number(&self) -> usize {
        let Files { buffer, position, .. } = &self.parser.source;
        self.parser.lines + usize::from(!self.is_raw && buffer[*position..].contains(&b'\n'))
    }

    pub(crate) fn has_missed_a_file(&self) -> bool {
        self.parser.source.has_failed
    }
}

/// The files, as one stream. One that can't be read is reported and skipped.
#[derive(Default)]
struct Files {
    waiting: VecDeque<OsString>,
    current: Option<Input>,
    name: Option<String>,
    buffer: Vec<u8>,
    position: usize,
    has_failed: bool,
}

impl Files {
    fn refill(&mut self) {
        self.buffer.clear();
        self.position = 0;
        while self.buffer.is_empty() && (self.current.is_some() || !self.waiting.is_empty()) {
            if let Err(error) = self.read_or_open() {
                warn(Error::io(self.name.as_deref().unwrap_or_default(), &error));
                self.has_failed = true;
            }
        }
    }

    fn read_or_open(&mut self) -> io::Result<()> {
        if let Some(mut input) = self.current.take() {
            self.buffer.extend_from_slice(input.fill_buf()?);
            input.consume(self.buffer.len());
            self.current = (!self.buffer.is_empty()).then_some(input);
        } else if let Some(path) = self.waiting.pop_front() {
            self.name =
                Some(if path == "-" { "<stdin>".into() } else { path.display().to_string() });
            self.current = Some(Input::open(path)?);
        }
        Ok(())
    }
}

impl Read for Files {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(out)?;
        self.consume(length);
        Ok(length)
    }
}

impl BufRead for Files {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.position == self.buffer.len() {
            self.refill();
        }
        Ok(&self.buffer[self.position..])
    }

    #[inline]
    fn consume(&mut self, amount: usize) {
        self.position += amount;
    }
}
