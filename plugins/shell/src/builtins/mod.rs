//! The commands that are part of the shell.
//!
//! Each gets its arguments without its name, and returns its status. The caller puts the name in
//! front of the message of an [`Unwind::Error`](crate::unwind::Unwind::Error).

mod alias;
mod arguments;
mod command;
mod compgen;
mod control;
mod declare;
mod directory;
mod float;
mod getopts;
mod jobs;
mod limits;
mod number;
mod options;
mod printf;
mod read;
mod table;
mod test;
mod trap;
mod unset;

pub(crate) use options::change_option;
pub(crate) use read::read;
pub(crate) use table::{Builtin, find};
