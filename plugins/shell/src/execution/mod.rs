//! Running commands.

mod compound;
mod condition;
mod external;
mod function;
mod list;
mod pipeline;
mod redirect;
mod script;
mod select;
mod simple;
mod subshell;
mod trace;
mod trap;

pub(crate) use script::Origin;
pub(crate) use subshell::{RESUME, resume};

/// Whether the shell has anything left to do after a command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Launch {
    Return,
    /// The process ends with the command, so the command may take its place.
    Replace,
}
