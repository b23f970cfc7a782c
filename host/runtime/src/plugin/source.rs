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
    /// A component in memory, with its BLAKE3 hash.
    Bytes(Cow<'static, [u8]>, Hash),
    /// A command's file. It is read when the command first runs, so that it does not slow the start.
    File(PathBuf),
    /// An installed plugin's file, read on first use, with the SHA-256 that it must still have.
    Installed(PathBuf, String),
    /// A native tool has no component.
    None,
}

impl Source {
    /// Reads the file that `config` names, or else takes `bytes`, and checks the size and the digest.
    pub(crate) fn of(
        config: &PluginConfig,
        bytes: Option<Result<Vec<u8>>>,
        limits: &Limits,
    ) -> Result<Self> {
        let wasm = match (config.file(), bytes) {
            (Some(file), _) => read(file, limits)?,
            (None, Some(bytes)) => bytes?,
            (None, None) => Vec::new(),
        };
        check_size(wasm.len() as u64, limits)?;
        if let Some(digest) = &config.digest {
            verify("it", &wasm, &digest.to_lowercase())?;
        }
        let digest = blake3::hash(&wasm);
        Ok(Self::Bytes(wasm.into(), digest))
    }

    /// Checks, without compiling it, that the component exports what a plugin of that `kind` needs.
    pub(crate) fn check(&self, kind: PluginKind, limits: &Limits) -> Result<()> {
        ComponentInterface::read(&self.read(limits)?.0)
            .and_then(|interface| interface.require(kind))
            .map_err(Error::plugin)
    }

    /// Checks that `path` is a file of an allowed size, without reading it.
    pub(crate) fn check_file(path: &Path, limits: &Limits) -> Result<()> {
        size_of(path, limits)?;
        Ok(())
    }

    pub(crate) fn read(&self, limits: &Limits) -> Result<(Cow<'_, [u8]>, Hash)> {
        match self {
            Self::None => Err(Error::plugin("a native tool has no component")),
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
    Error::plugin(format!("can't read it: {error}")).with_source(error)
}
