//! The state behind toolcell: sandboxes and their files, spills, and stores.
//!
//! This crate knows nothing of WebAssembly. It is the inside of the `toolcell` crate, which is
//! the one to depend on: the API here follows that crate's needs and promises no stability.
//!
//! A [`State`] is one state directory, or a [`Bucket`]. It opens [`Sandbox`]es, a sandbox begins a
//! [`Transaction`], and that lends its [`Fs`] and [`Stores`] until it commits or is dropped.

mod account;
mod apply;
mod archive;
mod backup;
mod begin;
mod catalog;
mod diff;
mod error;
mod fs;
mod history;
mod lock;
mod meter;
mod named;
mod pace;
mod path;
mod remote;
mod retention;
mod revision;
mod sandbox;
mod savepoint;
mod seen;
mod settings;
mod spec;
mod spill;
mod state;
mod storage;
mod store;
#[cfg(test)]
mod testing;
mod thread;
mod tidy;
mod time;
mod trace;
mod transaction;
mod tree;

pub use account::{Account, Token};
pub use apply::{Applied, Apply, stop_landings};
pub use archive::Import;
pub use catalog::IfExists;
pub use diff::{Change, ChangeKind, Diff, FileDiff};
pub use error::{Error, Exceeded, Result};
pub use fs::{DirEntry, FileType, Fs, Metadata, Opening, PathRules, Range, Shelves, Walker};
pub use history::Revision;
pub use meter::Used;
pub use named::{CallName, Recorded};
pub use remote::{Bucket, Document, Listed, Remote, RemoteSettings, Reply, Stamp, When};
pub use retention::Retention;
pub use sandbox::{Mount, MountMode, Sandbox};
pub use savepoint::Savepoint;
pub use seen::Purpose;
pub use settings::{Durability, Limits, OTHER_STORES, Settings, StoreSettings};
pub use spec::SandboxSpec;
pub use spill::{SpillFormat, SpillRef, SpillWriter, Spills, Window};
pub use state::{State, Tenant, check_name};
pub use store::{
    Answer, Backends, Condition, Expected, Scope, StoreEntry, StorePage, Stores, Write,
};
pub use tidy::Tidied;
pub use trace::{Entries, Item, Trace};
pub use transaction::{Committed, Label, Transaction};
