//! Files for input that does not fit in memory.

use std::{
    io::{self, BufWriter, Write},
    path::Path,
};

use toolcell_command::{Input, Result, TemporaryFile, report::Context};
use toolcell_os::{self as os, Descriptor, SignalAction, signal};

/// A file that is removed when it is dropped.
pub(super) struct ScratchFile(TemporaryFile);

impl ScratchFile {
    /// Makes a file in `directory`, with what `fill` writes.
    pub(super) fn new(
        directory: &Path,
        fill: impl FnOnce(&mut BufWriter<Descriptor>) -> Result<()>,
    ) -> Result<Self> {
        let created = TemporaryFile::beside(&directory.join("scratch"));
        let (file, mut writer) = created.cannot("create a temporary file in", directory)?;
        fill(&mut writer)?;
        writer.flush()?;
        Ok(Self(file))
    }

    pub(super) fn open(&self) -> io::Result<Input> {
        Input::open(self.0.path())
    }
}

/// Puts off the end by SIGPIPE until `work` has returned, and so has removed its scratch files.
pub(super) fn with_cleanup(work: impl FnOnce() -> Result<()>) -> Result<()> {
    os::set_signal_action(signal::PIPE, SignalAction::Catch);
    let outcome = work();
    os::set_signal_action(signal::PIPE, SignalAction::Default);
    if os::take_signal().is_some() {
        os::kill(os::id(), signal::PIPE)?;
    }
    outcome
}
