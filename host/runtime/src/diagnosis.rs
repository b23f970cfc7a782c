//! What a host has found on its machine.

use std::path::PathBuf;

use crate::{Host, Result, python::PYTHON};

/// For `toolcell doctor`.
pub struct Diagnosis {
    /// What errors call the config, if there is one.
    pub config: Option<String>,
    /// The directory of compiled code and its size, or why it is not used.
    pub cache: Result<(PathBuf, u64), String>,
    /// Why instances are not pooled, if they are not.
    pub on_demand: Option<String>,
    /// Whether the shell has Python.
    pub has_python: bool,
}

impl Diagnosis {
    pub(crate) fn of(Host { shared, .. }: &Host) -> Result<Self> {
        Ok(Self {
            config: Some(shared.config_source.1.clone()).filter(|origin| !origin.is_empty()),
            cache: shared.engine.cache().usage(),
            on_demand: shared.engine.why_on_demand()?,
            has_python: shared.commands.contains_key(PYTHON),
        })
    }
}
