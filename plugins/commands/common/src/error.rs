//! What ends a command early.

use std::{
    fmt::{self, Display},
    io,
};

/// The result of a command, or of a part of one.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A message for stderr, where it follows the command's name.
#[derive(Debug)]
pub struct Error {
    message: String,
    code: Option<u8>,
}

impl Error {
    /// An error with the command's usual exit code.
    pub fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), code: None }
    }

    /// An error that reads `SUBJECT: No such file or directory`.
    pub fn io(subject: impl Display, error: &io::Error) -> Self {
        Self::new(format_args!("{subject}: {}", toolcell_os::describe(error)))
    }

    /// Gives the error an exit code of its own.
    pub fn with_code(self, code: u8) -> Self {
        Self { code: Some(code), ..self }
    }

    pub(crate) fn code(&self) -> Option<u8> {
        self.code
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(toolcell_os::describe(&error))
    }
}

impl From<lexopt::Error> for Error {
    fn from(error: lexopt::Error) -> Self {
        match error {
            lexopt::Error::UnexpectedOption(option) => Self::new(format_args!(
                "the option {option} is not supported here; --help lists those that are"
            )),
            other => Self::new(other),
        }
    }
}
