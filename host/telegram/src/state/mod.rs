//! What the channel stores. All of it is JSON in the stores of one reserved project.

pub(crate) mod conversation;
pub(crate) mod inbox;
pub(crate) mod questions;
pub(crate) mod records;
pub(crate) mod registry;
pub(crate) mod versions;
