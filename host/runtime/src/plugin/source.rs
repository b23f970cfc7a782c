//! Where a plugin's bytes come from.

use std::{
    borrow::Cow,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use blake3::Hash;
use toolcell_sandbox::Exceeded;

use super::verify;
use crate::{
    Error, Result,
    config::PluginConfig,
    policy::Limits,
    wasm::{ComponentInterface, PluginKind},
};

pub(crate) enum Source {
    /// With their digest.
    Bytes(Cow<'static, [u8]>, Hash),
    /// Read when it is first run. A command has nothing to describe, so it need not slow the start.
    File(PathBuf),
    /// The same, with the SHA-256 that it had when it was installed.
    Installed(PathBuf, String),
}

impl Source {
    /// A plugin's file, which is read now, or else its bytes.
    pub(crate) fn of(
        config: &PluginConfig,
        bytes: Option<Result<Vec<u8>>>,
        limits: &Limits,
    ) -> Result<Self> {
        let wasm =
            config.file().map(|file| read(file, limits)).or(bytes).unwrap_or(Ok(Vec::new()))?;
        check_size(wasm.len() as u64, limits)?;
        config.digest.iter().try_for_each(|digest| verify("it", &wasm, &digest.to_lowercase()))?;
        let digest = blake3::hash(&wasm);
        Ok(Self::Bytes(wasm.into(), digest))
    }

    /// Whether it can run here in that role, as far as shows without compiling it.
    pub(crate) fn check(&self, kind: PluginKind, limits: &Limits) -> Result<()> {
        ComponentInterface::read(&self.read(limits)?.0)
            .and_then(|interface| interface.require(kind))
            .map_err(Error::plugin)
    }

    pub(crate) fn read_later(path: &Path, limits: &Limits) -> Result<Self> {
        size_of(path, limits).map(|_| Self::File(path.into()))
    }

    pub(crate) fn read(&self, limits: &Limits) -> Result<(Cow<'_, [u8]>, Hash)> {
        match self {
            Self::Bytes(wasm, digest) => Ok((Cow::Borrowed(wasm), *digest)),
            Self::File(path) | Self::Installed(path, _) => {
                let wasm = read(path, limits)?;
                if let Self::Installed(_, digest) = self {
                    verify("its installed copy", &wasm, digest)?;
                }
                let digest = blake3::hash(&wasm);
                Ok((wasm.into(), digest))
            }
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
        return Err(Error::plugin("it is not a file"));
    }
    check_size(meta.len(), limits).map(|()| meta.len())
}

pub(crate) fn check_size(size: u64, limits: &Limits) -> Result<()> {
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
    Error::plugin(format!("can't read it: {error}"))
}
