//! The operator's configuration, as typed values.
//!
//! A [`Config`] is parsed from TOML or built in code. Its fields are the tables that a host uses
//! itself. Any other table belongs to a crate above, or to your program, which reads it with
//! [`Config::table`].
//!
//! ```
//! use toolcell::{Access, Host, config::{Size, Time}};
//!
//! let builder = Host::builder().in_memory().configure(|config| {
//!     config.limits.timeout = Time::secs(5);
//!     config.limits.memory = Size::mib(64);
//!     config.sandbox.also_hidden.push("customers/*.csv".into());
//!     config.plugins.entry("files".into()).or_default().files = Some(Access::Read);
//! });
//! ```

mod extra;
mod grant;
mod network;
mod plugin;
mod root;
mod sandbox;
mod store;
mod text;
mod tree;
mod wassette;

pub use toolcell_sandbox::Durability;

pub use self::{
    extra::Tables,
    network::{ConnectionConfig, McpConfig, NetworkConfig},
    plugin::PluginConfig,
    root::{CommandConfig, Config, PythonConfig},
    sandbox::SandboxConfig,
    store::StoreConfig,
    wassette::describe_policy,
};
pub(crate) use self::{
    grant::{parse_grant, parse_plugin_grant},
    plugin::OCI,
    store::{COMMAND, FILES, REDIS, SQLITE},
    text::{decode_file, parse_toml, to_json},
    wassette::{apply_policy, read_policy},
};
pub use crate::policy::{Limits, Secret, SecretValue, Size, Time, decode_text};
