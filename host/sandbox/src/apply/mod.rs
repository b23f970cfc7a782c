//! Writing what a sandbox holds to its mounted directory, or dropping it.
//!
//! Such a write is called a *landing*. It has four steps, all under the directory's lock:
//!
//! 1. A [`Plan`] compares each held path with the host, and merges where the user has edited too.
//! 2. [`temp_files`] writes the new files beside their places, and lists them in a [`Manifest`].
//! 3. The revision commits, with a journal of what the host had and gets.
//! 4. Each temporary file is exchanged with the file in its place. If the file that comes out is
//!    not the one that the plan expected, the user has just saved it, and it is put back.
//!
//! The sandbox's records are dropped last, so a crash loses nothing. The manifest then tells how
//! far the landing came.

mod catch_up;
mod compare;
mod dir_lock;
mod exchange;
mod held;
mod install;
mod land;
mod manifest;
mod moves;
mod plan;
mod recover;
mod shutdown;
mod temp_files;

pub(crate) use self::{
    catch_up::{drop_matched, find_matched},
    dir_lock::lock_directory,
    held::{apply_held, discard},
    land::{conclude, finish, land, prepare, write_through},
    manifest::Manifest,
    plan::Plan,
    recover::recover,
    temp_files::Mtime,
};
pub use self::{
    held::{Applied, Apply},
    land::Committed,
    shutdown::stop_landings,
};
