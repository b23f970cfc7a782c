//! Messages, and errors that don't end a command.

use std::{
    ffi::OsStr,
    fmt::Display,
    io::{self, Write},
};

use os_display::Quoted;

use crate::{Error, Result, Stdout, inherited, warn};

/// Shows a name as a shell would read it, always in quotes.
pub fn quote(name: &(impl AsRef<OsStr> + ?Sized)) -> Quoted<'_> {
    Quoted::unix_raw(name.as_ref().as_encoded_bytes())
}

/// Says what was being done when an I/O error occurred.
pub trait Context<T> {
    /// The message reads `cannot remove 'NAME': REASON`, for the action `remove`.
    fn cannot(self, action: &str, name: impl AsRef<OsStr>) -> Result<T>;

    /// The message reads `NAME: REASON`.
    fn about(self, name: impl AsRef<OsStr>) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn cannot(self, action: &str, name: impl AsRef<OsStr>) -> Result<T> {
        self.map_err(|error| Error::io(format_args!("cannot {action} {}", quote(&name)), &error))
    }

    fn about(self, name: impl AsRef<OsStr>) -> Result<T> {
        self.map_err(|error| Error::io(quote(&name).force(false), &error))
    }
}

/// Returns from a function with an error, which is given as for `format!`.
#[macro_export]
macro_rules! fail {
    ($($message:tt)*) => {
        return Err($crate::Error::new(format_args!($($message)*)))
    };
}

/// Prints errors as they occur, so that a command can go on with its next operand.
#[derive(Default)]
pub struct Failures {
    has_any: bool,
}

impl Failures {
    /// Prints the error, if there is one.
    pub fn check<T>(&mut self, result: Result<T>) -> Option<T> {
        if let Err(error) = &result {
            warn(error);
            self.has_any = true;
        }
        result.ok()
    }

    /// It is 1 if there has been an error.
    pub fn exit_code(&self) -> u8 {
        u8::from(self.has_any)
    }
}

/// Does `work` for every operand, even after an error, and returns the exit code.
pub fn for_each<T>(
    operands: impl IntoIterator<Item = T>,
    mut work: impl FnMut(T) -> Result<()>,
) -> Result<u8> {
    let mut failures = Failures::default();
    for operand in operands {
        failures.check(work(operand));
    }
    Ok(failures.exit_code())
}

/// Prints a last line, such as a command's help, and returns the exit code for success.
pub fn print(text: impl Display) -> Result<u8> {
    writeln!(Stdout, "{text}")?;
    Ok(0)
}

/// Asks a question on stderr, and takes one line of stdin as the answer.
pub fn confirm(question: impl Display) -> Result<bool> {
    Stdout.flush()?;
    inherited(2)?.write_all(format!("{question}? ").as_bytes())?;
    let stdin = inherited(0)?;
    let mut answer = Vec::new();
    while stdin.read_until(b'\n', 256, &mut answer)? > 0 && !answer.ends_with(b"\n") {}
    Ok(matches!(answer.first(), Some(b'y' | b'Y')))
}
