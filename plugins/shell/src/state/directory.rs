//! The working directory.
//!
//! The subshells in a process each have their own, so the shell makes every path absolute itself.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toolcell_os::{self as os, Descriptor, Open};

use crate::text::{Bytes, Text, join};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct WorkingDirectory {
    /// The path as `cd` was told it, which may lead through symlinks.
    pub logical: Text,
    /// It follows the directory through renames. A directory that can't be read has none.
    #[serde(skip)]
    pub descriptor: Option<Descriptor>,
}

impl WorkingDirectory {
    pub(crate) fn open(path: &Path, logical: Text) -> Self {
        Self { logical, descriptor: Descriptor::open(path, Open::read()).ok() }
    }

    /// `path` as seen from here. A path that is empty names no file, and neither does a relative
    /// path once the directory has been removed.
    pub(crate) fn absolute(&self, path: &[u8]) -> PathBuf {
        let is_relative = !matches!(path, [] | [b'/', ..]);
        let path = PathBuf::from(os::os_string(path));
        if !is_relative {
            return path;
        }
        self.physical().map(|directory| directory.join(path)).unwrap_or_default()
    }

    /// `path` as seen from [`Self::logical`].
    pub(crate) fn join_logical(&self, path: &[u8]) -> Bytes {
        match path {
            [b'/', ..] => path.to_vec(),
            _ => join!(self.logical.strip_suffix(b"/").unwrap_or(&self.logical), "/", path),
        }
    }

    /// Where the directory is now, unless it has been removed.
    pub(crate) fn physical(&self) -> Option<PathBuf> {
        if let Some(descriptor) = &self.descriptor {
            return descriptor.path();
        }
        let logical = os::os_string(&self.logical[..]);
        Some(os::canonicalize(&logical).unwrap_or(logical.into()))
    }
}
