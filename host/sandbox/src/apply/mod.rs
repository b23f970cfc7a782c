//! Writing what a sandbox holds to its mounted directory, or dropping it.
//!
//! Writing is called a landing, and has four steps, all under the directory's lock:
//!
//! 1. A [`Plan`] compares each held path with the host, and merges where the user has edited too.
//! 2. [`Drafts`] writes the new files beside their places, and lists them in a [`Manifest`].
//! 3. The revision commits, with a journal of what the host had and gets.
//! 4. Each draft is exchanged with the file in its place. If what comes out is not what was
//!    planned for, the user has just saved it, and it is put back.
//!
//! Records are dropped last, so a crash loses nothing, and the manifest tells how far it came.

mod catch_up;
mod dir_lock;
mod drafts;
mod exchange;
mod held;
mod install;
mod judge;
mod land;
mod manifest;
mod merge;
mod moves;
mod plan;
mod recover;
mod shutdown;

pub(crate) use catch_up::{MAX_CHECKED, NextChecks};
pub(crate) use drafts::{Time, is_draft};
pub use held::{Applied, Apply};
pub(crate) use manifest::Manifest;
pub(crate) use merge::{merge, merge_bytes};
pub(crate) use plan::Plan;
pub use shutdown::stop_landings;
