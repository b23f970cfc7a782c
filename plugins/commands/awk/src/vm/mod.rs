//! The machine that runs compiled programs.
//!
//! Calls are kept on the heap, so a program's recursion does not use the machine's own stack.

mod arrays;
mod builtins;
mod execute;
mod input;
mod machine;
mod place;
mod regex;
mod settings;
mod time;

pub(crate) use machine::Machine;
