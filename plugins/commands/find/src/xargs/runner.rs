//! Starts the commands, and turns their ends into an exit code.

use std::{
    ffi::OsString,
    io::{ErrorKind, Write},
};

use toolcell_command::{Error, Result, inherited};
use toolcell_os::{self as os, Descriptor, Open, Status};

use super::options::Options;

const SOME_FAILED: u8 = 123;
const ONE_GAVE_UP: u8 = 124;
const ONE_WAS_KILLED: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

pub(super) struct Runner<'a> {
    options: &'a Options,
    running: usize,
    code: u8,
}

impl<'a> Runner<'a> {
    pub(super) fn new(options: &'a Options) -> Self {
        Self { options, running: 0, code: 0 }
    }

    /// Starts a command as soon as there is room for it.
    pub(super) fn start(&mut self, words: Vec<OsString>) -> Result<()> {
        while self.running >= self.options.max_processes {
            self.wait()?;
        }
        if self.options.verbose {
            let quoted: Vec<Vec<u8>> =
                words.iter().map(|word| quote(word.as_encoded_bytes())).collect();
            inherited(2)?.write_all(&[quoted.join(&b' '), b"\n".into()].concat())?;
        }
        let mut command = os::Command::new(words)?;
        if self.options.file == "-" {
            command.set_descriptor(0, Descriptor::open("/dev/null", Open::read())?);
        }
        while let Err(error) = command.clone().spawn() {
            let code = match error.kind() {
                ErrorKind::NotFound => NOT_FOUND,
                // There may be room for another process once one has ended.
                _ if self.running > 0 => {
                    self.wait()?;
                    continue;
                }
                _ => CANNOT_RUN,
            };
            return Err(Error::io(command.program.display(), &error).with_code(code));
        }
        self.running += 1;
        Ok(())
    }

    /// Waits for all the commands, even after one has ended badly.
    pub(super) fn finish(mut self) -> Result<u8> {
        let mut outcome = Ok(());
        while self.running > 0 {
            outcome = outcome.and(self.wait());
        }
        outcome.map(|()| self.code)
    }

    fn wait(&mut self) -> Result<()> {
        self.running -= 1;
        let name = self.options.command[0].display();
        // With no timeout and no signal caught, only the end of a child ends the wait.
        match os::wait(None, None)?.map(|(_, status)| status) {
            None | Some(Status::Exited(0)) => {}
            Some(Status::Exited(255)) => {
                let message = format!("{name}: exited with status 255; aborting");
                return Err(Error::new(message).with_code(ONE_GAVE_UP));
            }
            Some(Status::Exited(_)) => self.code = SOME_FAILED,
            Some(Status::Signaled(signal)) => {
                let message = format!("{name}: terminated by signal {signal}");
                return Err(Error::new(message).with_code(ONE_WAS_KILLED));
            }
        }
        Ok(())
    }
}

/// A word as it would be typed in a shell.
fn quote(word: &[u8]) -> Vec<u8> {
    let has_any = |bytes: &[u8]| word.iter().any(|byte| bytes.contains(byte));
    if !has_any(b" \t\n\r!\"$&'()*;<=>?[\\^`|") && !matches!(word, [] | [b'#' | b'~', ..]) {
        word.into()
    } else if has_any(b"'") && !has_any(b"!\"$\\`") {
        [b"\"", word, b"\""].concat()
    } else {
        let parts: Vec<&[u8]> = word.split(|&byte| byte == b'\'').collect();
        [b"'", &parts.join(&br"'\''"[..])[..], b"'"].concat()
    }
}
