//! Black-box tests of the `toolcell` binary and library.

mod support;

mod apply;
mod archive;
mod arguments;
mod backends;
mod cli;
mod clients;
#[cfg(feature = "cluster")]
mod cluster;
mod config;
mod diff;
mod edit;
mod faults;
mod fs_model;
mod fs_ops;
mod grants;
mod history;
mod history_model;
mod isolation;
mod limits;
mod loading;
mod mcp;
mod mounts;
mod named;
mod nested;
mod network;
mod plugins;
mod python;
mod read;
mod release;
mod retention;
mod review_cli;
mod search;
mod serve;
mod sessions;
mod shell;
mod skills;
mod spill;
mod store;
mod telegram;
mod transactions;
mod wasi;
