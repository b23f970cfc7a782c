//! xxd's command line, on which each option is a word of its own.

use std::ffi::OsString;

use lexopt::{Parser, ValueExt};
use toolcell_command::{Error, Result};

use crate::input::parse_number;

pub(super) const HELP: &str = "\
Usage: xxd [OPTION]... [INPUT [OUTPUT]]

Prints a hex dump.
  -p        only the digits          -i        a C array, which -n NAME names
  -b        bits instead of hex      -e        groups as little-endian numbers
  -c N      bytes in a row           -g N      bytes in a group
  -l N      stop after N bytes       -s N      start at N, or at -N from the end
  -u        upper-case digits        -d        decimal offsets
  -o N      add N to the offsets     -a        a star for rows of zeros
  -r        turn a dump, or with -p plain digits, back into bytes
";

/// The most bytes in a row that has a text column.
const MOST_COLUMNS: usize = 256;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Style {
    #[default]
    Hex,
    LittleEndian,
    Bits,
    Plain,
    Include,
}

#[derive(Default)]
pub(super) struct Options {
    pub(super) files: Vec<OsString>,
    pub(super) style: Style,
    pub(super) reverse: bool,
    /// In the plain style, 0 means one row.
    pub(super) columns: usize,
    pub(super) group: usize,
    pub(super) length: Option<u64>,
    pub(super) seek: u64,
    pub(super) seeks_from_end: bool,
    pub(super) added_offset: u64,
    pub(super) upper_case: bool,
    pub(super) decimal: bool,
    pub(super) skip_zeros: bool,
    pub(super) name: Option<String>,
}

impl Options {
    /// Returns `None` for `--help`.
    pub(super) fn parse(mut parser: Parser) -> Result<Option<Self>> {
        let mut options = Self::default();
        let mut columns = None;
        let mut group = None;
        let mut words = parser.raw_args()?;
        while let Some(word) =
            words.next_if(|word| word.len() > 1 && word.as_encoded_bytes()[0] == b'-')
        {
            let word = word.string()?;
            let option = word.trim_start_matches('-');
            // The value may be attached, unless the option is written out or has two dashes.
            let mut value = |long: &str| match &option[1..] {
                rest if long[1..].starts_with(rest) => words
                    .next()
                    .ok_or_else(|| lexopt::Error::MissingValue { option: Some(word.clone()) })?
                    .string(),
                _ if word.starts_with("--") => Err(lexopt::Error::UnexpectedOption(word.clone())),
                rest => Ok(rest.to_owned()),
            };
            match (option, option.as_bytes().first()) {
                (_, None) => break,
                ("h" | "help", _) => return Ok(None),
                ("p" | "ps" | "plain" | "postscript", _) => options.style = Style::Plain,
                ("i" | "include", _) => options.style = Style::Include,
                ("b" | "bits", _) => options.style = Style::Bits,
                ("e", _) => options.style = Style::LittleEndian,
                ("r" | "revert", _) => options.reverse = true,
                ("u", _) => options.upper_case = true,
                ("d", _) => options.decimal = true,
                ("a" | "autoskip", _) => options.skip_zeros = true,
                (_, Some(b'c')) => columns = Some(number(&value("cols")?)?),
                (_, Some(b'g')) => group = Some(number(&value("groupsize")?)?),
                (_, Some(b'l')) => options.length = Some(number(&value("len")?)?),
                (_, Some(b'o')) => options.added_offset = number(&value("offset")?)?,
                (_, Some(b'n')) => options.name = Some(value("name")?),
                (_, Some(b's')) => {
                    let value = value("seek")?;
                    options.seeks_from_end = value.starts_with('-');
                    options.seek = number(value.trim_start_matches(['-', '+']))?;
                }
                _ => return Err(lexopt::Error::UnexpectedOption(word).into()),
            }
        }
        options.files = words.collect();
        options.set_layout(columns, group)?;
        if options.files.len() > 2 {
            return Err(Error::new("too many operands; options come before the files"));
        }
        if options.reverse
            && (!matches!(options.style, Style::Hex | Style::Plain) || options.seek > 0)
        {
            return Err(Error::new("-r is not supported with -b, -e, -i or -s").with_code(255));
        }
        Ok(Some(options))
    }

    fn set_layout(&mut self, columns: Option<usize>, group: Option<usize>) -> Result<()> {
        let (usual_columns, usual_group) = match self.style {
            Style::Hex => (16, 2),
            Style::LittleEndian => (16, 4),
            Style::Bits => (6, 1),
            Style::Plain => (30, 0),
            Style::Include => (12, 0),
        };
        self.columns = match columns {
            Some(0) if self.style == Style::Plain => 0,
            Some(0) | None => usual_columns,
            Some(columns) => columns,
        };
        self.group = match group.unwrap_or(usual_group) {
            0 => self.columns,
            group => group.min(self.columns),
        };
        if self.columns > MOST_COLUMNS && !matches!(self.style, Style::Plain | Style::Include) {
            return Err(Error::new("invalid number of columns (max. 256)."));
        }
        if self.style == Style::LittleEndian
            && !(self.group.is_power_of_two() && self.columns.is_multiple_of(self.group))
        {
            return Err(Error::new("with -e, a group must be a power of 2 that divides the row"));
        }
        Ok(())
    }
}

fn number<T: TryFrom<u64>>(text: &str) -> Result<T> {
    let number = parse_number(text).ok().and_then(|number| number.try_into().ok());
    number.ok_or_else(|| Error::new(format_args!("invalid number '{text}'")))
}
