//! The manifest: a list of a landing's steps and their outcomes, for recovery after a crash.
//!
//! It is kept in the sandbox's lock file, which is empty between landings. It is a postcard
//! [`Header`], followed by a mark for each step that has ended.

use std::{
    fs::File,
    io::{self, Read, Seek},
    os::unix::fs::FileExt,
};

use serde::{Deserialize, Serialize};

use crate::{Error, Result, path::GuestPath, storage::WriteLock, tree::encode};

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    /// The newest revision when the landing began. If that is still the newest, the landing never
    /// committed.
    pub(super) after: u64,
    pub(super) steps: Vec<ManifestStep>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ManifestStep {
    pub(super) path: GuestPath,
    pub(super) method: Method,
}

/// How a step changes the host. The path in a variant is that of a temporary file.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Method {
    /// The temporary file is renamed to the path, where there is no file.
    Create(GuestPath),
    /// The temporary file and the file at the path are exchanged.
    Replace(GuestPath),
    /// The path is renamed aside, to be checked before it is unlinked.
    Remove(GuestPath),
    /// The file is appended to in place.
    Append,
    /// A directory is made, removed or given a mode.
    Directory,
}

impl Method {
    pub(super) fn temporary(&self) -> Option<&GuestPath> {
        match self {
            Self::Create(name) | Self::Replace(name) | Self::Remove(name) => Some(name),
            Self::Append | Self::Directory => None,
        }
    }
}

/// How a step has ended.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Outcome {
    Landed,
    /// The host had something unexpected, and keeps it.
    Left,
}

pub(crate) struct Manifest {
    /// It is `None` without a state directory, where nothing outlasts a crash.
    file: Option<File>,
    /// What this process has written.
    written: Vec<u8>,
}

impl Manifest {
    pub(super) fn of(lock: &dyn WriteLock) -> Result<Self> {
        let file = lock.manifest_file().map(File::try_clone).transpose();
        Ok(Self { file: file.map_err(failed)?, written: Vec::new() })
    }

    /// Whether the last holder of this lock was cut short in a landing.
    pub(crate) fn is_left_in(lock: &dyn WriteLock) -> bool {
        lock.manifest_file().is_some_and(|file| file.metadata().is_ok_and(|meta| meta.len() > 0))
    }

    pub(super) fn begin(&mut self, header: &Header) -> Result<()> {
        self.append(&encode(header))
    }

    pub(super) fn mark(&mut self, step: usize, outcome: Outcome) -> Result<()> {
        self.append(&encode(&(step, outcome)))
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        if let Some(file) = &self.file {
            file.write_all_at(bytes, self.written.len() as u64).map_err(failed)?;
        }
        self.written.extend_from_slice(bytes);
        Ok(())
    }

    /// The header, and each step's outcome. It is `None` if the header is incomplete, in which case
    /// no temporary file has been written yet.
    pub(super) fn read(&self) -> Result<Option<(Header, Vec<Option<Outcome>>)>> {
        let mut bytes = self.written.clone();
        if bytes.is_empty()
            && let Some(mut file) = self.file.as_ref()
        {
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map_err(failed)?;
        }
        let Ok((header, mut marks)) = postcard::take_from_bytes::<Header>(&bytes) else {
            return Ok(None);
        };
        let mut outcomes = vec![None; header.steps.len()];
        while let Ok(((step, outcome), rest)) = postcard::take_from_bytes::<(usize, _)>(marks) {
            if let Some(slot) = outcomes.get_mut(step) {
                *slot = Some(outcome);
            }
            marks = rest;
        }
        Ok(Some((header, outcomes)))
    }

    pub(super) fn clear(&mut self) -> Result<()> {
        self.written.clear();
        self.file.as_ref().map_or(Ok(()), |file| file.set_len(0)).map_err(failed)
    }
}

fn failed(cause: io::Error) -> Error {
    Error::io("using the sandbox's lock file")(cause)
}
