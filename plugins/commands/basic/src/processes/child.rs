//! Running a command on behalf of this one.

use std::{io, time::Duration};

use toolcell_command::{Error, Result, fail, report::quote};
use toolcell_os::{self as os, Command, Pid, SignalAction, Status, signal};

const QUIT: u8 = 3;
const USR1: u8 = 10;
const USR2: u8 = 12;

/// There is no `exec`, so a signal that is meant for the command reaches this process instead.
const FORWARDED: [u8; 6] = [signal::HUP, signal::INT, QUIT, USR1, USR2, signal::TERM];

/// A running command, to which the signals for this process are passed on.
pub(super) struct Child {
    pub(super) pid: Pid,
}

impl Child {
    pub(super) fn spawn(command: Command) -> Result<Self> {
        if command.arguments.is_empty() {
            fail!("missing operand");
        }
        let program = command.program.clone();
        let pid = command.spawn().map_err(|error| {
            let code = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
            Error::io(format_args!("failed to run command {}", quote(&program)), &error)
                .with_code(code)
        })?;
        // Only now, so that the command has inherited which of them are ignored.
        for signal in FORWARDED {
            os::set_signal_action(signal, SignalAction::Catch);
        }
        Ok(Self { pid })
    }

    /// Waits for the end. Returns `None` after `timeout`, or earlier if a signal has come.
    pub(super) fn wait_for(&self, timeout: Option<Duration>) -> Result<Option<Status>> {
        while let Some(signal) = os::take_signal() {
            // It may have ended meanwhile.
            let _ = os::kill(self.pid, signal);
        }
        Ok(os::wait(Some(self.pid), timeout)?.map(|(_, status)| status))
    }

    pub(super) fn wait(&self) -> Result<Status> {
        loop {
            if let Some(status) = self.wait_for(None)? {
                return Ok(status);
            }
        }
    }
}

/// Runs a command to its end, and returns its exit code.
pub(super) fn run(command: Command) -> Result<u8> {
    Ok(Child::spawn(command)?.wait()?.code())
}
