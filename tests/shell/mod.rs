//! The shell.

mod commands;
mod differential;
mod exec;
mod programs;
