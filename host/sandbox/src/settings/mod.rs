//! What the operator decides about a state directory.

mod retention;

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

pub(crate) use self::retention::Occasion;
pub use self::retention::Retention;

/// The name under which settings hold for every store that has none of its own.
pub const OTHER_STORES: &str = "*";

/// How a [`State`](crate::State) behaves.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Quotas and sizes.
    pub limits: Limits,
    /// What a committed call survives.
    pub durability: Durability,
    /// How long history and idle sandboxes last.
    pub retention: Retention,
    /// Patterns for what is read-only in a mounted directory, in place of the default ones.
    pub protected: Option<Vec<String>>,
    /// Patterns that are added to `protected`.
    pub also_protected: Vec<String>,
    /// Exceptions to `protected` and `also_protected`.
    pub not_protected: Vec<String>,
    /// Patterns for what is hidden in a mounted directory, in place of the default ones.
    pub hidden: Option<Vec<String>>,
    /// Patterns that are added to `hidden`.
    pub also_hidden: Vec<String>,
    /// Exceptions to `hidden` and `also_hidden`.
    pub not_hidden: Vec<String>,
    /// Host paths that are read-only wherever a mount includes them.
    pub protected_paths: Vec<PathBuf>,
    /// Directories that programs of the host start in, and so may load code from. Each is protected
    /// if it is a mount's directory, or lies beneath it.
    pub program_dirs: Vec<PathBuf>,
    /// Host paths that are hidden wherever a mount includes them, as the state directory is.
    pub hidden_paths: Vec<PathBuf>,
    /// The directories of store backends, which are hidden from all sandboxes but the backends'
    /// own.
    pub store_dirs: Vec<PathBuf>,
    /// The settings of the stores that the config names.
    pub stores: BTreeMap<String, StoreSettings>,
}

/// Where a store is kept, and how much of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct StoreSettings {
    /// Whether [`Backends`](crate::Backends) keep it, and not the storage itself.
    pub has_backend: bool,
    /// How many of a project's newest entries are kept.
    pub max_entries: Option<u64>,
    /// How long an entry is kept after it was written.
    pub ttl_days: Option<u32>,
}

impl StoreSettings {
    /// Whether old entries are deleted automatically.
    pub fn has_retention(&self) -> bool {
        self.max_entries.is_some() || self.ttl_days.is_some()
    }
}

/// What an acknowledged call survives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Durability {
    /// It survives the death of the process.
    #[default]
    Normal,
    /// It survives a power loss too, at the price of an `fsync` for every commit.
    Full,
}

/// The limits that this crate enforces, each named as its key under `[limits]`.
#[derive(Clone, Debug)]
pub struct Limits {
    /// Bytes of a sandbox's own content, including the host's versions of what it changed.
    pub sandbox_size: u64,
    /// Files, directories and symlinks of a sandbox's own.
    pub sandbox_entries: u64,
    /// Bytes of removed or moved files that one write to a mounted directory copies into the history.
    pub history_copy: u64,
    /// Bytes in a path.
    pub path_length: u64,
    /// Levels in a path.
    pub path_depth: u64,
    /// Bytes in a store's key.
    pub store_key: u64,
    /// Bytes in a store's value.
    pub store_value: u64,
    /// Bytes of keys and values that one call may write to stores.
    pub store_batch: u64,
    /// Bytes of a tenant's spills.
    pub spill_size: u64,
    /// How long a spill lasts.
    pub spill_ttl: Duration,
    /// How long a named call's outcome is remembered.
    pub named_call_ttl: Duration,
    /// How long a call waits for its turn.
    pub queue_wait: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            sandbox_size: 4 << 30,
            sandbox_entries: 1_000_000,
            history_copy: 256 << 20,
            path_length: 4096,
            path_depth: 256,
            store_key: 1 << 10,
            store_value: 1 << 20,
            store_batch: 64 << 20,
            spill_size: 2 << 30,
            spill_ttl: Duration::from_hours(24),
            named_call_ttl: Duration::from_hours(7 * 24),
            queue_wait: Duration::from_secs(150),
        }
    }
}
