//! Writing what a sandbox holds to its mounted directory, or dropping it.
//!
//! A [`Plan`] compares each held path with the host. [`Drafts`] writes the new files beside their
//! places, and then renames them. Both can be repeated after a crash: a path that the host has
//! already is simply done.

mod drafts;
mod held;
mod merge;
mod plan;

pub(crate) use drafts::{Drafts, Time, is_draft, remove_drafts};
pub use held::{Applied, Apply};
pub(crate) use plan::{OnChange, Plan};
