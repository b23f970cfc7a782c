//! Processes: commands that run side by side in one call, joined by pipes.
//!
//! Each is an instance of its own, and a future that its [`ProcessGroup`] polls on the call's task.
//! So they need no threads, and all end when the call's future is dropped.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing)]

mod descriptor;
mod error;
mod file;
mod group;
mod input;
mod open;
mod output;
mod pipe;
mod program;
mod run;
mod signal;
mod table;

use parking_lot::Mutex;

pub use self::output::OutputStream;
#[expect(unreachable_pub, reason = "the generated traits name them")]
pub use self::{descriptor::Descriptor, error::IoFault};
pub(super) use self::{
    descriptor::{Device, MAX_TRANSFER, Stat},
    file::OpenFile,
    group::ProcessGroup,
    input::{Input, InputStream},
    open::{OpenOptions, Opened, is_special, open, set_new_mode},
    output::{OnOutput, Printed},
    program::{Program, command_at, may_run},
    run::{run_to_end, spawn},
    signal::{Killed, SignalAction, Signals},
};

/// A process's id, which no other process of the same call has.
pub(super) type Pid = u32;

/// What a process is started with.
#[derive(Clone)]
pub(crate) struct Invocation {
    pub(super) argv: Vec<Vec<u8>>,
    pub(super) env: Vec<(Vec<u8>, Vec<u8>)>,
    /// Absolute, or relative to the working directory of whoever starts it.
    pub(super) cwd: String,
    pub(super) umask: u32,
}

impl Invocation {
    pub(super) fn from_text(
        argv: Vec<String>,
        env: impl IntoIterator<Item = (String, String)>,
        cwd: String,
        umask: u32,
    ) -> Self {
        let argv = argv.into_iter().map(String::into_bytes).collect();
        let env = env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Self { argv, env, cwd, umask }
    }

    fn variable(&self, name: &str) -> Option<&[u8]> {
        let found = self.env.iter().find(|(other, _)| other == name.as_bytes());
        found.map(|(_, value)| value.as_slice())
    }

    /// About as much memory as the host needs to keep it.
    fn size(&self) -> usize {
        let variables = self.env.iter().flat_map(|(name, value)| [name, value]);
        self.argv.iter().chain(variables).map(|bytes| size_of_val(bytes) + bytes.len()).sum()
    }
}

/// How a process has ended.
#[derive(Clone, Copy)]
pub(super) enum Status {
    Exited(u8),
    Signaled(u8),
}

impl Status {
    /// The exit code that a shell would report.
    fn code(self) -> u8 {
        match self {
            Self::Exited(code) => code,
            Self::Signaled(signal) => 128 + signal,
        }
    }
}

/// A running command.
pub(crate) struct Process {
    pub(super) id: Pid,
    pub(super) parent: Pid,
    /// The command's name in `/usr/bin`.
    pub(super) name: String,
    /// Its `cwd` is absolute.
    pub(super) invocation: Invocation,
    pub(super) signals: Signals,
    descriptors: Mutex<Vec<(u32, Descriptor)>>,
}

impl Process {
    pub(super) fn descriptor(&self, number: u32) -> Option<Descriptor> {
        let descriptors = self.descriptors.lock();
        descriptors.iter().find(|(other, _)| *other == number).map(|(_, found)| found.clone())
    }

    pub(super) fn descriptors(&self) -> Vec<(u32, Descriptor)> {
        self.descriptors.lock().clone()
    }

    pub(super) fn take_descriptors(&self) -> Vec<(u32, Descriptor)> {
        std::mem::take(&mut self.descriptors.lock())
    }
}
