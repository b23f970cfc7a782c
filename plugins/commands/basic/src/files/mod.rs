//! Commands that list, make, copy and remove files.

pub(crate) mod basename;
pub(crate) mod chmod;
mod copy;
pub(crate) mod cp;
pub(crate) mod dd;
pub(crate) mod dirname;
pub(crate) mod du;
pub(crate) mod install;
pub(crate) mod links;
pub(crate) mod ln;
pub(crate) mod ls;
pub(crate) mod mkdir;
pub(crate) mod mktemp;
pub(crate) mod mv;
mod overwrite;
pub(crate) mod pathchk;
pub(crate) mod rm;
pub(crate) mod rmdir;
pub(crate) mod shred;
pub(crate) mod stat;
mod targets;
pub(crate) mod truncate;
