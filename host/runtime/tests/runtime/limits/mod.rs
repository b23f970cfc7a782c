//! Each limit of a call, at it and just past it.

mod ages;
mod calls;
mod files;
mod network;
mod stores;

use crate::support::*;
