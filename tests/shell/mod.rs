//! The shell.

mod differential;
