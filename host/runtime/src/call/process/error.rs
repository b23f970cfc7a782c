//! Why an operation on a descriptor or a process has failed.

use toolcell_sandbox as sandbox;
use wasmtime::component::ResourceTableError;

use super::{Killed, Process, signal::SIGPIPE};
use crate::{Error, call::guest::Fault};

#[expect(unreachable_pub, reason = "the generated traits name it")]
pub enum IoFault {
    /// The same as for any other use of the files.
    File(Fault),
    BadDescriptor,
    BrokenPipe,
    NotSeekable,
    NoSuchProcess,
    /// It has the advice to give.
    NoSuchCommand(String),
}

impl IoFault {
    /// Turns a write to a pipe without readers into the end of `writer`, unless that has chosen
    /// another action for SIGPIPE.
    pub(crate) fn raise_sigpipe(self, writer: Option<&Process>) -> Self {
        if matches!(self, Self::BrokenPipe) && writer.is_some_and(|own| own.signals.send(SIGPIPE)) {
            return Self::File(Fault::Trap(Killed(SIGPIPE).into()));
        }
        self
    }
}

impl From<Fault> for IoFault {
    fn from(fault: Fault) -> Self {
        Self::File(fault)
    }
}

impl From<sandbox::Error> for IoFault {
    fn from(error: sandbox::Error) -> Self {
        Self::File(error.into())
    }
}

impl From<Error> for IoFault {
    fn from(error: Error) -> Self {
        Self::File(error.into())
    }
}

impl From<ResourceTableError> for IoFault {
    fn from(error: ResourceTableError) -> Self {
        Self::File(error.into())
    }
}
