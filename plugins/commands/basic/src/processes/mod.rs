//! Commands that run other commands, or wait.

mod child;
pub(crate) mod env;
pub(crate) mod sleep;
pub(crate) mod timeout;
pub(crate) mod wrappers;
