//! Naming and writing the pieces.

use std::{
    ffi::OsString,
    io::{BufWriter, Write},
    path::PathBuf,
};

use toolcell_command::{Error, Result, Stdout, fs};
use toolcell_os::{self as os, Descriptor, Open};

/// A format with one number, such as `-%03d.txt`.
#[derive(Default)]
pub(super) struct Suffix {
    before: String,
    has_zeros: bool,
    width: usize,
    after: String,
}

impl Suffix {
    pub(super) fn parse(format: &str) -> Result<Self> {
        let parse = || {
            let (before, rest) = format.split_once('%').filter(|(_, rest)| !rest.contains('%'))?;
            let (flags, after) = rest.split_once(['d', 'i', 'u'])?;
            let digits = flags.strip_prefix('.').unwrap_or(flags);
            let width: u8 = if digits.is_empty() { 0 } else { digits.parse().ok()? };
            Some(Self {
                before: before.into(),
                has_zeros: flags.starts_with(['0', '.']),
                width: width.into(),
                after: after.into(),
            })
        };
        parse().ok_or_else(|| {
            Error::new("the format of a suffix must have one directive such as %d or %03d")
        })
    }

    fn show(&self, number: usize) -> String {
        let Self { before, width, after, .. } = self;
        if self.has_zeros {
            format!("{before}{number:0width$}{after}")
        } else {
            format!("{before}{number:width$}{after}")
        }
    }
}

#[derive(Default)]
pub(super) struct Pieces {
    pub(super) prefix: Option<OsString>,
    pub(super) suffix: Suffix,
    pub(super) skips_empty: bool,
    pub(super) is_quiet: bool,
    /// The canonical path of the input, which no piece may overwrite.
    pub(super) input: Option<PathBuf>,
    made: Vec<OsString>,
    /// The last of those, and its size so far.
    open: Option<(BufWriter<Descriptor>, u64)>,
}

impl Pieces {
    pub(super) fn open_next(&mut self) -> Result<()> {
        let mut name = self.prefix.clone().unwrap_or("xx".into());
        name.push(self.suffix.show(self.made.len()));
        if self.input.is_some() && os::canonicalize(&name).ok() == self.input {
            return Err(Error::new(format_args!("{} would overwrite the input", name.display())));
        }
        let file = Descriptor::open(&name, Open::write())
            .map_err(|error| Error::io(name.display(), &error))?;
        self.open = Some((BufWriter::new(file), 0));
        self.made.push(name);
        Ok(())
    }

    /// Adds a line to the piece that is open, or drops it if none is.
    pub(super) fn write(&mut self, line: &[u8]) -> Result<()> {
        if let Some((file, size)) = &mut self.open {
            file.write_all(line)?;
            *size += line.len() as u64;
        }
        Ok(())
    }

    pub(super) fn close(&mut self) -> Result<()> {
        let Some((file, size)) = self.open.take() else { return Ok(()) };
        file.into_inner().map_err(|error| error.into_error())?;
        if let Some(empty) = self.made.pop_if(|_| size == 0 && self.skips_empty) {
            fs::remove_file(empty)?;
        } else if !self.is_quiet {
            writeln!(Stdout, "{size}")?;
        }
        Ok(())
    }

    pub(super) fn remove_all(self) -> Result<()> {
        Ok(self.made.iter().try_for_each(fs::remove_file)?)
    }
}
