//! Tests of the whole product: the `toolcell` binary, the bundled plugins, and sessions on one
//! machine and in a cluster. A crate's own tests are in its directory.

mod support;

mod archive;
mod backends;
mod cli;
mod clients;
mod cluster;
mod config;
mod edit;
mod encodings;
mod faults;
mod fuzz;
mod guards;
mod inputs;
mod limits;
mod manual;
mod mcp;
mod network;
mod plugins;
mod processes;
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
mod telegram;
mod upkeep;
mod user_edits;

/// What every host of these tests starts from.
fn host_builder() -> toolcell::HostBuilder {
    toolcell_cluster::Clustered::clustered(toolcell::Host::builder())
}
