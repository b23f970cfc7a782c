//! The state behind toolcell: sandboxes and their files, spills, and stores.
//!
//! This crate knows nothing of WebAssembly. To run tools, depend on `toolcell`. Depend on this crate
//! to keep toolcell's state somewhere else, by implementing the traits in [`storage`].
//!
//! A [`State`] is an open storage. It opens [`Sandbox`]es, a sandbox begins a [`Transaction`], and
//! the transaction has the [`Fs`] and the [`Stores`] of one call until it commits or is dropped.

mod apply;
mod archive;
mod change;
mod diff;
mod error;
mod fs;
mod history;
mod journal;
mod kv;
mod merge;
mod metadata;
mod mount;
mod path;
mod rebase;

mod sandbox;
mod seen;
mod settings;
mod spill;
mod sqlite;
mod state;
pub mod storage;
mod tenant;
#[cfg(test)]
mod testing;
mod transaction;
mod tree;
mod util;
mod writer;

pub use apply::{Applied, Apply, Committed, stop_landings};
pub use archive::Import;
pub use change::{Change, ChangeKind};
pub use diff::{Diff, FileDiff};
pub use error::{Error, Exceeded, Result};
pub use fs::{Fs, MountRules, OpenFileId, PathRules, ReadOnlyMounts, Walker};
pub use history::Revision;
pub use kv::{Entries, Stores};
pub use metadata::{DirEntry, FileType, Metadata, Range};
pub use mount::{Mount, MountMode};
pub use path::name_as_text;
pub use sandbox::{Fork, Sandbox};
pub use seen::Purpose;
pub use settings::{Durability, Limits, OTHER_STORES, Retention, Settings, StoreSettings};
pub use spill::{SpillFormat, SpillRef, SpillWriter, Spills, Window};
pub use state::{IfExists, SandboxSpec, State};
pub use storage::{
    Account, Answer, Backends, Condition, Expected, Label, Ownership, Recorded, Scope, Share,
    StoreEntry, StorePage, Tidied, Token, Usage, Write,
};
pub use tenant::{Tenant, check_name};
pub use transaction::{CallName, Item, Savepoint, Trace, Transaction};
