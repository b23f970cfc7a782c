//! Black-box tests of the `toolcell` binary and library.

mod support;

mod arguments;
mod cli;
mod clients;
mod config;
mod edit;
mod fs_model;
mod fs_ops;
mod grants;
mod isolation;
mod limits;
mod loading;
mod mcp;
mod mounts;
mod named;
mod read;
mod search;
mod spill;
mod store;
mod transactions;
