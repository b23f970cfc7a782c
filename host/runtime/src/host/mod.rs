//! The public handles. Each method authorizes, and then hands over to the parts beneath.
//!
//! Public async methods return a `BoxFuture`, or are a thin shell around a function that does.
//! An `async fn` would be compiled again, with all that it awaits, in every crate that calls it.

mod backend_projects;
mod builder;
mod diagnosis;
mod diff;
mod endpoint;
mod files;
mod handle;
mod known_names;
mod package;
mod plugin_watcher;
mod reader;
mod sandbox;
mod sandbox_builder;
mod setup;
mod sharing;
mod spills;
mod storage;
mod store;
mod store_check;
mod tenant;
mod tenants;
mod upload;

pub use self::{
    builder::HostBuilder,
    diagnosis::{Diagnosis, UnreachablePath},
    diff::Diff,
    endpoint::Endpoint,
    files::Files,
    handle::Host,
    known_names::KnownNames,
    package::Package,
    plugin_watcher::PluginWatcher,
    reader::Reader,
    sandbox::{Capabilities, Sandbox},
    sandbox_builder::SandboxBuilder,
    spills::Spills,
    storage::StorageRequest,
    store::Store,
    store_check::{Check, CheckResult},
    tenant::{Tenant, TenantInfo},
    tenants::{Tenants, Token},
    upload::Upload,
};
