//! All that a shell remembers from one command to the next.
//!
//! There is no `fork`. A subshell is a clone of the [`Shell`], whose large parts are shared until
//! they are written to. A subshell that has to run beside its parent gets the same, serialized.

mod associative;
mod descriptors;
mod directory;
mod dynamic;
mod jobs;
mod options;
mod shell;
pub(crate) mod traps;
mod variable;
mod variables;

pub(crate) use descriptors::Descriptors;
pub(crate) use directory::WorkingDirectory;
pub(crate) use dynamic::{DYNAMIC_VARIABLES, now};
pub(crate) use jobs::{Coprocess, Job};
pub(crate) use options::{Flag, Options, SET_OPTIONS, SHOPT_OPTIONS, Setting};
pub(crate) use shell::{Arguments, DEFAULT_PATH, Frame, Function, Input, Shell};
pub(crate) use variable::{Key, Value, Variable, attribute};
pub(crate) use variables::{GLOBAL, ScopeKind};
