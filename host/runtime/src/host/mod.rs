//! The public handles. Each method authorizes, and then hands over to the parts beneath.
//!
//! Public async methods return a `BoxFuture`, or are a thin shell around a function that does.
//! An `async fn` would be compiled again, with all that it awaits, in every crate that calls it.

mod builder;
mod cluster;
mod diagnosis;
mod diff;
mod endpoint;
mod files;
mod handle;
mod members;
mod package;
mod reader;
mod rule_names;
mod sandbox;
mod sandbox_builder;
mod spills;
mod store;
mod store_check;
mod tenant;
mod tenants;

pub(crate) use self::handle::HostConfig;
pub use self::{
    builder::HostBuilder,
    cluster::{ClusterConfig, OpenBucket},
    diagnosis::{Diagnosis, UnreachablePath},
    diff::Diff,
    endpoint::Endpoint,
    files::Files,
    handle::Host,
    members::Members,
    package::Package,
    reader::Reader,
    rule_names::RuleNames,
    sandbox::{Capabilities, Sandbox},
    sandbox_builder::SandboxBuilder,
    spills::Spills,
    store::Store,
    store_check::{Check, CheckResult},
    tenant::{Tenant, TenantInfo},
    tenants::{Tenants, Token},
};
