//! The files of `od`, which are read as one.

use std::{
    ffi::OsString,
    io::{Read, Seek},
    vec,
};

use toolcell_command::{
    Input, Result, fail,
    report::{Context, Failures},
};
use toolcell_os::FileKind;

pub(super) struct Source {
    names: vec::IntoIter<OsString>,
    current: Option<(OsString, Input)>,
    pub(super) failures: Failures,
}

impl Source {
    /// Returns `None` if no file can be opened.
    pub(super) fn open(names: Vec<OsString>) -> Option<Self> {
        let mut source =
            Self { names: names.into_iter(), current: None, failures: Failures::default() };
        source.open_next();
        source.current.is_some().then_some(source)
    }

    fn open_next(&mut self) {
        self.current = self.names.find_map(|name| {
            let input = self.failures.check(Input::open(&name).about(&name))?;
            Some((name, input))
        });
    }

    /// Must precede all reading.
    pub(super) fn skip(&mut self, mut count: u64) -> Result<()> {
        if let Some((_, input)) = &self.current {
            let mut file = input.descriptor();
            let found = file.metadata()?;
            if found.kind == FileKind::File
                && count <= found.size.saturating_sub(file.stream_position()?)
            {
                return Ok(file.seek_relative(count.cast_signed())?);
            }
        }
        while count > 0 {
            match self.read(count.min(1 << 16)).len() {
                0 => fail!("cannot skip past end of combined input"),
                length => count -= length as u64,
            }
        }
        Ok(())
    }

    /// Returns fewer bytes only at the end.
    pub(super) fn read(&mut self, count: u64) -> Vec<u8> {
        let mut bytes = Vec::new();
        while let Some((name, input)) = &mut self.current {
            let outcome = input.take(count - bytes.len() as u64).read_to_end(&mut bytes);
            self.failures.check(outcome.about(name));
            if bytes.len() as u64 == count {
                break;
            }
            self.open_next();
        }
        bytes
    }
}
