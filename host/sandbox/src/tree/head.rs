//! The root of one version of a sandbox.

use serde::{Deserialize, Serialize};

use super::{hash::Link, table::Table};

/// Everything that a sandbox has of its own at one moment. It is under a kilobyte.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub(crate) table: Table,
    pub(crate) usage: Footprint,
    /// Whether what is held was written under `:rw`, and is on its way to the host's directory.
    pub(crate) unapplied: bool,
}

impl Head {
    /// The objects that it refers to directly.
    pub fn links(&self) -> Vec<Link> {
        self.table.links()
    }

    /// The size of the sandbox's own files, as `limits.sandbox_size` counts it.
    pub fn bytes(&self) -> u64 {
        self.usage.bytes
    }
}

/// What a version of a sandbox counts toward its quotas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Footprint {
    pub(crate) bytes: u64,
    pub(crate) entries: u64,
    /// The number of paths at which the sandbox differs from its mounted directory.
    pub(crate) held: u64,
}
