//! Describing a process to start, and how it has ended.

use std::{ffi::OsString, io, path::PathBuf};

use crate::{Descriptor, system};

/// A process's id.
pub type Pid = u32;

/// The numbers of signals, which are those of Linux.
#[expect(missing_docs, reason = "signal(7) describes them")]
pub mod signal {
    pub const HUP: u8 = 1;
    pub const INT: u8 = 2;
    pub const KILL: u8 = 9;
    pub const PIPE: u8 = 13;
    pub const TERM: u8 = 15;

    /// The names of the signals 1 to 31, without `SIG`.
    pub const NAMES: [&str; 31] = [
        "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2",
        "PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG",
        "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
    ];
}

/// A program to start, with all that it inherits.
#[derive(Clone)]
pub struct Command {
    /// A path, or a name to look for in the `PATH` of `env`. As with `execvp(3)`, a file may start
    /// with `#!`, and any other executable text file is a script for `sh`.
    pub program: OsString,
    /// The name that it is called by, and then its arguments.
    pub arguments: Vec<OsString>,
    /// Its working directory. An empty path stands for one that has been removed, in which no
    /// relative path leads anywhere.
    pub cwd: PathBuf,
    /// Its whole environment.
    pub env: Vec<(OsString, OsString)>,
    /// Its umask.
    pub umask: u32,
    /// Its whole table of descriptors. A number that is not listed is closed.
    pub descriptors: Vec<(u32, Descriptor)>,
}

impl Command {
    /// The program that the first of `arguments` names, with the surroundings of this process.
    pub fn new(arguments: Vec<OsString>) -> io::Result<Self> {
        Ok(Self {
            program: arguments.first().cloned().unwrap_or_default(),
            arguments,
            cwd: crate::current_dir()?,
            env: crate::environment(),
            umask: crate::umask(),
            descriptors: Descriptor::inherited(),
        })
    }

    /// Gives the program `descriptor` as `number`, in place of what it would have had.
    pub fn set_descriptor(&mut self, number: u32, descriptor: Descriptor) {
        self.descriptors.retain(|(other, _)| *other != number);
        self.descriptors.push((number, descriptor));
    }

    /// Starts the program. The error is `NotFound` where a shell's exit code would be 127.
    pub fn spawn(self) -> io::Result<Pid> {
        system::process::spawn(self)
    }

    /// Starts the program and waits for its end.
    pub fn run(self) -> io::Result<Status> {
        let pid = self.spawn()?;
        loop {
            if let Some((_, status)) = crate::wait(Some(pid), None)? {
                return Ok(status);
            }
        }
    }
}

/// How a process has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// By itself, with this exit code.
    Exited(u8),
    /// By this signal.
    Signaled(u8),
}

impl Status {
    /// The exit code that a shell reports.
    pub fn code(self) -> u8 {
        match self {
            Self::Exited(code) => code,
            Self::Signaled(signal) => 128 + signal,
        }
    }
}

/// What a signal does to this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignalAction {
    /// What it does on Unix, which for most is to end the process.
    Default,
    /// Nothing. Children inherit this.
    Ignore,
    /// It is kept for [`take_signal`](crate::take_signal), and interrupts [`wait`](crate::wait).
    Catch,
}
