//! Files, history, spills and stores, as a plugin and an embedder see them.

#[allow(dead_code, unused_imports, reason = "each test binary uses a part of it")]
#[path = "../../../../tests/support/mod.rs"]
mod support;

mod apply;
mod diff;
mod fs_model;
mod fs_ops;
mod history;
mod history_model;
mod mounts;
mod spill;
mod store;

/// What every host of these tests starts from.
fn host_builder() -> toolcell::HostBuilder {
    toolcell::Host::builder()
}
