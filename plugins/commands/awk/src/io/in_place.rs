//! `-i inplace`: what is printed while a file is read replaces the file.

use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use toolcell_command::TemporaryFile;
use toolcell_os::{self as os, Descriptor};

pub(crate) struct InPlace {
    path: PathBuf,
    temporary: TemporaryFile,
    pub(crate) writer: BufWriter<Descriptor>,
}

impl InPlace {
    pub(crate) fn start(name: &[u8]) -> io::Result<Self> {
        let path = PathBuf::from(os::os_string(name));
        let (temporary, writer) = TemporaryFile::beside(&path)?;
        os::set_mode(temporary.path(), os::metadata(&path)?.mode)?;
        Ok(Self { path, temporary, writer })
    }

    /// Replaces the file. One that is dropped instead leaves the file as it was.
    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.writer.flush()?;
        self.temporary.rename(&self.path)
    }
}
