//! How a failed command is reported, and which exit code it gets.

use std::{fmt, io, process::ExitCode};

use toolcell::ErrorKind;

use crate::{hints, terminal};

/// A mistake in the command line. It exits with code 2.
#[derive(Debug)]
pub(crate) struct UsageError(String);

impl fmt::Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

/// Makes a [`UsageError`].
pub(crate) fn usage(message: impl Into<String>) -> anyhow::Error {
    UsageError(message.into()).into()
}

/// Prints `error`, and returns the exit code for it.
pub(crate) fn report(error: &anyhow::Error) -> ExitCode {
    // The reader of stdout has all that it wants, as in `toolcell tools | head`.
    let io_kind = error.downcast_ref().map(io::Error::kind);
    if io_kind == Some(io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    terminal::say(format_args!("error: {}", hints::explain_chain(error)));
    let kind = error.downcast_ref().map(toolcell::Error::kind);
    if error.is::<UsageError>() || matches!(kind, Some(ErrorKind::Config | ErrorKind::UnknownTool))
    {
        ExitCode::from(2)
    } else {
        ExitCode::FAILURE
    }
}
