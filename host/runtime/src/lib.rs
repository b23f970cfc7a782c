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
//! alone or over a directory of the host. [`Host::call`] is the one way in.
//!
//! Everything here needs a tokio runtime with its time and I/O drivers enabled. Guests run on that
//! runtime's threads, and yield to it every few milliseconds.

mod backend;
mod builder;
mod call;
mod capability;
mod case;
mod cluster;
mod config;
mod diagnosis;
mod engine;
mod error;
mod exec;
mod export;
mod grant;
mod history;
mod host;
#[doc(hidden)]
pub mod layers;
mod lent;
mod listing;
mod load;
mod native;
mod nested;
mod net;
mod outcome;
mod output;
mod package;
mod plugin;
mod preview;
mod python;
mod registry;
mod roster;
mod run;
mod sandbox;
mod schema;
mod skill;
mod store;
#[expect(missing_docs, reason = "it is public only through `layers`")]
mod tenant;
mod tool;
mod transfer;

pub use backend::{Check, CheckResult};
pub use builder::HostBuilder;
pub use call::{Call, Progress};
pub use case::{Case, Difference, Recorded, Replayed};
pub use engine::Compilation;
pub use error::{Error, ErrorKind, Result};
pub use exec::{Exec, ExecOutput};
pub use grant::{Access, Member};
pub use history::Diff;
pub use host::Host;
pub use native::{NativeCall, NativeTool};
pub use net::SecretRequest;
pub use output::{Content, Output};
pub use package::{Installation, Package, Transfer};
pub use sandbox::{Capabilities, Sandbox, SandboxBuilder};
pub use skill::{Skill, Skills};
pub use store::Store;
pub use tool::Tool;
pub use toolcell_sandbox::{
    Applied, Apply, Change, ChangeKind, Condition, FileDiff, MountMode, Revision, StoreEntry,
    StorePage, Tidied,
};
