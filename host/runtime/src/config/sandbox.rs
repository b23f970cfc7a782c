//! `[sandbox]`.

use std::num::NonZeroU64;

use serde::Deserialize;
use toolcell_sandbox::Retention;

use crate::policy::Time;

/// `[sandbox]`: the files of a mounted directory that tools can't see or change, and how long
/// history is kept. Each list has patterns, such as `*.pem` or `./secrets`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SandboxConfig {
    /// Replaces the default list of files that tools can't change.
    pub protected: Option<Vec<String>>,
    /// Replaces the default list of files that tools can't see.
    pub hidden: Option<Vec<String>>,
    /// Adds to the protected files.
    pub also_protected: Vec<String>,
    /// Adds to the hidden files.
    pub also_hidden: Vec<String>,
    /// Exceptions to the protected files.
    pub not_protected: Vec<String>,
    /// Exceptions to the hidden files.
    pub not_hidden: Vec<String>,
    /// How many of a sandbox's newest revisions are kept. Default: 1,000.
    pub keep_revisions: Option<NonZeroU64>,
    /// How long a revision is kept once the next is made. Default: 30 days.
    pub keep_for: Option<Time>,
    /// Removes a sandbox that is unused for this long. Default: never.
    pub expire_after: Option<Time>,
}

impl SandboxConfig {
    pub(super) fn retention(&self) -> Retention {
        Retention {
            keep_revisions: self.keep_revisions.map(Into::into),
            keep_for: self.keep_for.map(Into::into),
            expire_after: self.expire_after.map(Into::into),
        }
    }
}
