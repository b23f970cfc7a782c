//! The shell: bashkit over the sandbox's files, as the tool `bash` and as a WASI program.

#![cfg(target_arch = "wasm32")]

mod commands;
mod files;
mod program;
mod shell;
mod snapshot;
mod tool;
