//! What unzip prints as it goes, and its exit code.

use std::{
    fmt::{self, Display},
    io::{self, ErrorKind, Write},
};

use toolcell_command::{Stdout, warn};
use toolcell_os::describe;
use zip::result::ZipError;

/// Info-ZIP's exit codes.
pub(crate) const WARNING: u8 = 1;
pub(crate) const ERROR: u8 = 2;
pub(crate) const NO_ARCHIVE: u8 = 9;
pub(crate) const BAD_ARGUMENTS: u8 = 10;
pub(crate) const NO_MATCH: u8 = 11;
pub(crate) const OVERLAPPING: u8 = 12;
pub(crate) const UNSUPPORTED: u8 = 81;

/// Prints what happens, and keeps the exit code of the worst of it.
pub(super) struct Report {
    pub(super) quiet: bool,
    pub(super) code: u8,
}

impl Report {
    pub(super) fn progress(&self, text: fmt::Arguments<'_>) -> io::Result<()> {
        if self.quiet { Ok(()) } else { Stdout.write_fmt(text) }
    }

    pub(super) fn problem(&mut self, code: u8, message: impl Display) {
        warn(message);
        self.code = self.code.max(code);
    }

    pub(super) fn failure(&mut self, name: &str, error: impl Into<ZipError>) {
        let (code, why) = match error.into() {
            ZipError::Io(error) if error.kind() == ErrorKind::Unsupported => {
                (UNSUPPORTED, format!("{error}; only deflate is supported here"))
            }
            ZipError::Io(error) => (ERROR, describe(&error)),
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => {
                (UNSUPPORTED, "it is encrypted, which is not supported here".into())
            }
            other => (ERROR, other.to_string()),
        };
        self.problem(code, format!("{name}: {why}"));
    }
}

pub(super) fn verb(is_stored: bool) -> &'static str {
    if is_stored { " extracting" } else { "  inflating" }
}
