//! Writing what a sandbox holds to its mounted directory.
//!
//! A [`Plan`] compares each held path with the host. [`Drafts`] writes the new files beside their
//! places, and then renames them. Both can be repeated after a crash: a path that the host has
//! already is simply done.

mod drafts;
mod plan;

pub(crate) use drafts::{Drafts, is_draft, remove_drafts};
pub(crate) use plan::Plan;
