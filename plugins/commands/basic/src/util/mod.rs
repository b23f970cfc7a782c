//! What several commands of this group share.

pub(crate) mod mode;
pub(crate) mod paths;
pub(crate) mod pattern;
pub(crate) mod size;
pub(crate) mod time;
pub(crate) mod version;

/// The name of the sandbox's one user, and of its group.
pub(crate) const USER: &str = "sandbox";
/// The id of that user and of that group.
pub(crate) const USER_ID: u32 = 1000;
