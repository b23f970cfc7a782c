//! Where a plugin's bytes come from.

use std::{
    borrow::Cow,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use blake3::Hash;
use toolcell_sandbox::Exceeded;

use super::{Role, fault, inspect};
use crate::{Error, Result, config::Limits};

pub(crate) enum Source {
    /// With their digest.
    Bytes(Cow<'static, [u8]>, Hash),
    /// Read when it is first run. A command has nothing to describe, so it need not slow the start.
    File(PathBuf),
}

impl Source {
    /// A plugin's file, which is read now, or else its bytes.
    pub(crate) fn of(
        file: Option<&PathBuf>,
        bytes: Option<Vec<u8>>,
        limits: &Limits,
    ) -> Result<Self> {
        let wasm = file.map_or(Ok(bytes.unwrap_or_default()), |file| read(file, limits))?;
        check_size(wasm.len() as u64, limits)?;
        let digest = blake3::hash(&wasm);
        Ok(Self::Bytes(wasm.into(), digest))
    }

    /// Whether it can run here in that role, as far as shows without compiling it.
    pub(crate) fn check(&self, role: Role, limits: &Limits) -> Result<()> {
        inspect::check(&self.read(limits)?.0, role).map_err(fault)
    }

    pub(crate) fn read_later(path: &Path, limits: &Limits) -> Result<Self> {
        size_of(path, limits).map(|_| Self::File(path.into()))
    }

    pub(crate) fn read(&self, limits: &Limits) -> Result<(Cow<'_, [u8]>, Hash)> {
        match self {
            Self::Bytes(wasm, digest) => Ok((Cow::Borrowed(wasm), *digest)),
            Self::File(path) => read(path, limits).map(|wasm| {
                let digest = blake3::hash(&wasm);
                (wasm.into(), digest)
            }),
        }
    }
}

fn read(path: &Path, limits: &Limits) -> Result<Vec<u8>> {
    let size = size_of(path, limits)?;
    let mut wasm = Vec::with_capacity(size as usize);
    File::open(path).and_then(|file| file.take(size).read_to_end(&mut wasm)).map_err(unreadable)?;
    Ok(wasm)
}

fn size_of(path: &Path, limits: &Limits) -> Result<u64> {
    let meta = path.metadata().map_err(unreadable)?;
    if !meta.is_file() {
        return Err(fault("it is not a file"));
    }
    check_size(meta.len(), limits).map(|()| meta.len())
}

fn check_size(size: u64, limits: &Limits) -> Result<()> {
    if size > limits.component.0 {
        return Err(Error::limit(Exceeded::bytes(
            "its size",
            limits.component.0,
            "limits.component",
        )));
    }
    Ok(())
}

fn unreadable(error: std::io::Error) -> Error {
    fault(format!("can't read it: {error}"))
}
