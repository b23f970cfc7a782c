//! Run an agent's tools as WebAssembly components.
//!
//! **Every call is a transaction in a fresh instance.** It starts in microseconds, reaches only
//! what it was granted, and either commits whole or leaves no trace.
//!
//! ```
#![doc = include_str!("../examples/embed.rs")]
//! ```
//!
//! A [`Host`] holds the plugins and the state. A [`Sandbox`] is the filesystem that tools work in,
//! alone or over a directory of the host. [`Sandbox::call`] runs a tool, [`Sandbox::exec`] runs a
//! command line, and [`Sandbox::files`] reads and changes files directly.
//!
//! Everything here needs a tokio runtime with its time and I/O drivers enabled. Guests run on that
//! runtime's threads, and yield to it every few milliseconds.

// Each part uses only those before it.
mod error;

pub mod names;

mod policy;

pub mod config;

mod tool;

pub mod net;

mod wasm;

mod plugin;

mod call;

mod host;

pub use call::{
    Action, Call, Case, Difference, Exec, Interceptor, OutputStream, Proceed, Progress, Recorded,
    Replayed, TenantConnection, ToolSource,
};
pub use config::Config;
pub use error::{Error, ErrorKind, Remedy, Result};
pub use host::{
    Capabilities, Check, CheckResult, Diagnosis, Diff, Endpoint, Files, Host, HostBuilder,
    KnownNames, Package, PluginWatcher, Reader, Sandbox, SandboxBuilder, Spills, StorageRequest,
    Store, Tenant, TenantInfo, Tenants, Token, UnreachablePath, Upload,
};
pub use plugin::{Installation, NativeCall, NativeTool, PluginSpec, Skill, Skills, Tool, Transfer};
pub use policy::{Access, Grants, HostPattern, InvalidHostPattern, Limits, Member, SecretRequest};
pub use tool::{Content, ExecOutput, External, InputSchema, Output, has_more_json_values};
pub use toolcell_sandbox::{
    Applied, Apply, Change, ChangeKind, Condition, DirEntry, FileDiff, FileType, Metadata,
    MountMode, Ownership, Revision, Share, SpillRef, StoreEntry, StorePage, Tidied, Usage,
    stop_landings,
};
pub use wasm::{Compilation, PluginKind};
