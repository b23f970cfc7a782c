//! The shell.

mod differential;
mod exec;
