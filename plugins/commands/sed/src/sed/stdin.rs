//! Standard input, which a script may leave half read for the next command.

use std::io::{self, BufRead, BufReader};

use toolcell_command::{Input, inherited};
use toolcell_os::{Descriptor, FileKind};

pub(super) enum Stdin {
    /// It may be closed, which is no error unless it is read.
    Unused {
        unbuffered: bool,
    },
    Buffered(Input),
    /// With `-u`, a pipe is read a byte at a time, since nothing can be given back to it.
    Unbuffered(BufReader<Descriptor>),
}

impl Stdin {
    pub(super) fn new(unbuffered: bool) -> Self {
        Self::Unused { unbuffered }
    }

    pub(super) fn reader(&mut self) -> io::Result<&mut dyn BufRead> {
        match self {
            Self::Buffered(input) => Ok(input),
            Self::Unbuffered(reader) => Ok(reader),
            Self::Unused { unbuffered } => {
                let descriptor = inherited(0)?;
                *self = if *unbuffered && descriptor.metadata()?.kind != FileKind::File {
                    Self::Unbuffered(BufReader::with_capacity(1, descriptor))
                } else {
                    Self::Buffered(Input::new(descriptor)?)
                };
                self.reader()
            }
        }
    }

    /// Moves the offset of a file back to the first line that has not been used.
    pub(super) fn give_back(self) -> io::Result<()> {
        match self {
            Self::Buffered(input) => input.give_back(),
            Self::Unused { .. } | Self::Unbuffered(_) => Ok(()),
        }
    }
}
