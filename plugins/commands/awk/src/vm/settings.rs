//! The effects of assigning to built-in variables.

use toolcell_command::{Error, Result};

use super::Machine;
use crate::{
    compile::Special,
    fields::Splitter,
    io::Terminator,
    value::{NumberFormat, Value},
};

pub(super) struct Settings {
    pub(super) conversion_format: NumberFormat,
    pub(super) output_format: NumberFormat,
    pub(super) ignore_case: bool,
    pub(super) terminator: Terminator,
    /// Which of `FS`, `FPAT` and `FIELDWIDTHS` has been assigned last.
    splits_by: Special,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            conversion_format: NumberFormat::default(),
            output_format: NumberFormat::default(),
            ignore_case: false,
            terminator: Terminator::Byte(b'\n'),
            splits_by: Special::Fs,
        }
    }
}

impl Machine<'_> {
    pub(super) fn load_special(&mut self, special: Special) -> Value {
        if special == Special::Nf { self.record.count().into() } else { self.get(special).clone() }
    }

    pub(super) fn assign_special(&mut self, special: Special, value: Value) -> Result<()> {
        self.set(special, value.clone());
        let text = self.text(&value);
        match special {
            Special::Nf if value.number() < 0.0 => return Err(Error::new("NF is set below 0")),
            Special::Nf => self.record.set_count(value.number() as usize)?,
            Special::Ofs => self.record.set_separator(text, &self.settings.conversion_format),
            Special::Convfmt => self.settings.conversion_format = NumberFormat::new(text)?,
            Special::Ofmt => self.settings.output_format = NumberFormat::new(text)?,
            Special::Ignorecase => {
                self.settings.ignore_case = value.is_true();
                self.update_separators()?;
            }
            Special::Rs => self.update_separators()?,
            _ => {
                self.settings.splits_by = special;
                self.update_separators()?;
            }
        }
        Ok(())
    }

    fn update_separators(&mut self) -> Result<()> {
        let terminator = self.get(Special::Rs).clone();
        self.settings.terminator = match *self.text(&terminator) {
            [] => Terminator::Paragraph,
            [byte] => Terminator::Byte(byte),
            _ => Terminator::Regex(self.matcher(&terminator)?),
        };

        let setting = self.get(self.settings.splits_by).clone();
        let splitter = match self.settings.splits_by {
            Special::Fpat => Splitter::Content(self.matcher(&setting)?),
            Special::Fieldwidths => Splitter::widths(&self.text(&setting))?,
            _ => {
                self.splitter(&setting, matches!(self.settings.terminator, Terminator::Paragraph))?
            }
        };
        self.record.set_splitter(splitter);
        Ok(())
    }

    /// The splitter for a value of `FS`, or for the third argument of `split`.
    pub(super) fn splitter(&mut self, separator: &Value, in_paragraphs: bool) -> Result<Splitter> {
        let text = self.text(separator);
        match Splitter::plain(&text, in_paragraphs) {
            Some(plain) if text.is_empty() || !matches!(separator, Value::Regex(_)) => Ok(plain),
            _ => self.matcher(separator).map(Splitter::Separator),
        }
    }
}
