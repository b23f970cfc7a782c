//! What a command is given, and how it ends.

use std::{
    ffi::OsString,
    fmt::Display,
    io::{self, BufRead, ErrorKind, Read, Write},
    mem,
};

use crate::System;

/// What a shell reports of a command that SIGPIPE ended.
const BROKEN_PIPE: u8 = 141;

/// One run of a command.
pub struct Process<'a> {
    /// The arguments after the command's name.
    pub arguments: Vec<OsString>,
    /// Standard input.
    pub stdin: &'a mut dyn BufRead,
    /// Whether stdin is a pipe or a file, even an empty one.
    pub stdin_is_redirected: bool,
    /// Standard output. Commands write in small pieces, so it should be buffered.
    pub stdout: &'a mut dyn Write,
    /// Standard error.
    pub stderr: &'a mut dyn Write,
    /// Files and the environment.
    pub system: &'a dyn System,
}

impl Process<'_> {
    pub(crate) fn options(&mut self) -> lexopt::Parser {
        lexopt::Parser::from_args(mem::take(&mut self.arguments))
    }

    /// A whole file, or all of stdin for `-`.
    pub(crate) fn read(&mut self, path: &str) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if path == "-" {
            self.stdin.read_to_end(&mut bytes)?;
        } else {
            self.system.open(path)?.read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    /// Runs the body of the command `name`, and reports its failure. `io_code` is the exit code
    /// for an I/O error that the body has not described.
    pub(crate) fn run(
        mut self,
        name: &str,
        io_code: u8,
        body: fn(&mut Self) -> Result<u8, Failure>,
    ) -> u8 {
        let outcome = body(&mut self);
        let flushed = self.stdout.flush();
        match outcome.and_then(|code| Ok(flushed.map(|()| code)?)) {
            Ok(code) => code,
            Err(Failure::Message { code, message }) => {
                warn(self.stderr, name, message);
                code
            }
            Err(Failure::Io(error)) if error.kind() == ErrorKind::BrokenPipe => BROKEN_PIPE,
            Err(Failure::Io(error)) => {
                warn(self.stderr, name, error);
                io_code
            }
        }
    }
}

/// What ends a command early.
#[derive(Debug)]
pub(crate) enum Failure {
    Message { code: u8, message: String },
    Io(io::Error),
}

impl Failure {
    pub(crate) fn new(code: u8, message: impl Display) -> Self {
        Self::Message { code, message: message.to_string() }
    }

    pub(crate) fn usage(code: u8, error: lexopt::Error) -> Self {
        match error {
            lexopt::Error::UnexpectedOption(option) => Self::new(
                code,
                format!("the option {option} is not supported here; --help lists those that are"),
            ),
            other => Self::new(code, other),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub(crate) fn warn(stderr: &mut dyn Write, name: &str, message: impl Display) {
    // There is nowhere else to report that stderr is closed.
    let _ = stderr.write_all(format!("{name}: {message}\n").as_bytes());
}
