//! The files that `ARGV` names, and `getline`.

use std::io;

use toolcell_command::{Error, Result, warn};
use toolcell_os as os;

use super::{Machine, machine::Stop};
use crate::{
    compile::{Place, Special},
    io::{InPlace, Reader},
    options::split_assignment,
    syntax::ast::Source,
    text::Text,
    value::Value,
};

#[derive(Default)]
pub(super) struct MainInput {
    reader: Option<Reader>,
    /// The index in `ARGV` of the last operand that has been looked at.
    index: usize,
    has_had_file: bool,
    is_in_place: bool,
    /// What will replace the current file, with `-i inplace`.
    pub(super) replacement: Option<InPlace>,
}

impl MainInput {
    pub(super) fn new(is_in_place: bool) -> Self {
        Self { is_in_place, ..Self::default() }
    }

    pub(super) fn finish_replacing(&mut self) -> Result<()> {
        Ok(self.replacement.take().map_or(Ok(()), InPlace::finish)?)
    }
}

impl Machine<'_> {
    /// Reads and counts the next record of the main input.
    #[inline]
    pub(super) fn next_record(&mut self) -> Result<Option<Text>, Stop> {
        loop {
            let Some(reader) = &mut self.input.reader else {
                let Some(name) = self.next_file_name()? else { return Ok(None) };
                self.begin_file(&name)?;
                continue;
            };
            let mut ending = self.code.uses_terminator.then(Text::default);
            let Some(record) = reader.next(&self.settings.terminator, ending.as_mut())? else {
                self.end_file()?;
                continue;
            };
            if let Some(ending) = ending {
                self.set(Special::Rt, Value::String(ending));
            }
            for counter in [Special::Nr, Special::Fnr] {
                match &mut self.stack[counter as usize] {
                    Value::Number(count) => *count += 1.0,
                    other => *other = Value::Number(other.number() + 1.0),
                }
            }
            return Ok(Some(record));
        }
    }

    /// Goes on through `ARGV`, and carries out the assignments on the way.
    fn next_file_name(&mut self) -> Result<Option<Text>> {
        while ((self.input.index + 1) as f64) < self.get(Special::Argc).number() {
            self.input.index += 1;
            let operand = self.get_element(Special::Argv, self.input.index).unwrap_or_default();
            if let Some((name, value)) = split_assignment(&operand) {
                self.assign_from_command_line(name, value)?;
            } else if !operand.is_empty() {
                self.set(Special::Argind, self.input.index.into());
                return Ok(Some(operand));
            }
        }
        Ok((!self.input.has_had_file).then(|| "-".into()))
    }

    fn begin_file(&mut self, name: &Text) -> Result<(), Stop> {
        self.input.has_had_file = true;
        let opened = Reader::open(name);
        self.set(Special::Filename, Value::Input(name.clone()));
        self.set(Special::Fnr, Value::Number(0.0));
        match &opened {
            Ok(_) => self.set(Special::Errno, "".into()),
            Err(error) => self.set_errno(error),
        }
        if self.input.is_in_place && opened.is_ok() && **name != *b"-" {
            let replacement = InPlace::start(name).map_err(|error| Error::io(name, &error))?;
            self.input.replacement = Some(replacement);
        }

        if let Some(start) = self.code.sections.begin_file {
            self.record.replace(Text::default());
            let depth = self.depth();
            match self.execute_nested(start) {
                Err(Stop::NextFile) => {
                    self.unwind_to(depth);
                    self.input.replacement = None;
                    return if opened.is_ok() { self.end_file() } else { Ok(()) };
                }
                other => other?,
            }
        }

        match opened {
            Ok(reader) => self.input.reader = Some(reader),
            Err(error) if error.kind() == io::ErrorKind::IsADirectory => {
                warn(format_args!("warning: `{name}' is a directory: skipped"));
            }
            Err(error) => {
                let subject = format_args!("cannot open file `{name}' for reading");
                return Err(Error::io(subject, &error).into());
            }
        }
        Ok(())
    }

    pub(super) fn end_file(&mut self) -> Result<(), Stop> {
        self.input.reader = None;
        self.run_section(self.code.sections.end_file)?;
        Ok(self.input.finish_replacing()?)
    }

    pub(super) fn getline(
        &mut self,
        source: Option<Source>,
        target: Option<Place>,
    ) -> Result<(), Stop> {
        let read = match source {
            None => Ok(self.next_record()?),
            Some(source) => {
                let name = match target {
                    Some(place) => self.pop_beneath(place),
                    None => self.pop(),
                };
                self.read_redirected(source, &self.text(&name))
            }
        };
        let result = match &read {
            Ok(record) => record.is_some().into(),
            Err(error) => {
                self.set_errno(error);
                Value::Number(-1.0)
            }
        };
        match (read, target) {
            (Ok(Some(record)), Some(place)) => self.assign(place, Value::Input(record))?,
            (Ok(Some(record)), None) => self.record.replace(record),
            (_, Some(place)) => self.touch(place)?,
            (_, None) => {}
        }
        self.stack.push(result);
        Ok(())
    }

    fn read_redirected(&mut self, source: Source, name: &Text) -> io::Result<Option<Text>> {
        let mut ending = Text::default();
        let reader = self.streams.reader(source, name)?;
        let record = reader.next(&self.settings.terminator, Some(&mut ending))?;
        if record.is_some() {
            self.set(Special::Rt, Value::String(ending));
        }
        Ok(record)
    }

    pub(super) fn set_errno(&mut self, error: &io::Error) {
        self.set(Special::Errno, os::describe(error).as_str().into());
    }
}
