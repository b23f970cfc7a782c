//! A directory of the host that a sandbox lies over.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// What becomes of writes to a mounted directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MountMode {
    /// They are held in the sandbox, and the directory stays as it is.
    Held,
    /// They are applied to the directory as each call commits.
    ReadWrite,
    /// They are refused.
    ReadOnly,
}

/// Writes `held`, `rw` or `ro`.
impl fmt::Display for MountMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Held => "held",
            Self::ReadWrite => "rw",
            Self::ReadOnly => "ro",
        })
    }
}

impl MountMode {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        [Self::Held, Self::ReadWrite, Self::ReadOnly]
            .into_iter()
            .find(|mode| mode.to_string() == text)
    }
}

/// A directory of the host, shown at `/workspace`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    /// Its path with symlinks resolved.
    pub dir: PathBuf,
    /// Its absolute path as it was given.
    pub alias: PathBuf,
    /// What becomes of writes.
    pub mode: MountMode,
}

impl Mount {
    /// Resolves the directory's path. It reads nothing in the directory.
    pub fn new(dir: &Path, mode: MountMode) -> Result<Self> {
        let cannot = |why: &dyn fmt::Display| {
            Error::Invalid(format!("can't mount {}: {why}", dir.display()))
        };
        let real = dir.canonicalize().map_err(|error| cannot(&error))?;
        if !real.is_dir() {
            return Err(cannot(&"it is not a directory"));
        }
        let alias =
            std::path::absolute(dir).map_err(|error| cannot(&error))?.components().collect();
        Ok(Self { dir: real, alias, mode })
    }
}
