//! Calls: their arguments, grants, limits and transactions.

#[allow(dead_code, unused_imports, reason = "each test binary uses a part of it")]
#[path = "../../../../tests/support/mod.rs"]
mod support;

mod arguments;
mod config;
mod errors;
mod files;
mod grants;
mod handles;
mod isolation;
mod late_lock;
mod limits;
mod loading;
mod named;
mod nested;
mod owners;
mod processes;
mod spans;
mod tenants;
mod transactions;
mod wasi;

/// What every host of these tests starts from.
fn host_builder() -> toolcell::HostBuilder {
    toolcell::Host::builder()
}
