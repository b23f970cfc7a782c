//! What a store holds, and what a write may ask of it.

use serde::{Deserialize, Serialize};

use crate::Error;

/// A stored value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoreEntry {
    /// Its key.
    pub key: String,
    /// JSON text, exactly as it was put.
    pub value: String,
    /// An opaque version, which is different after every put that changes the value.
    pub version: String,
    /// The task that wrote it. It is empty if the store's backend does not say.
    pub task_id: String,
    /// When it was written, in milliseconds since 1970. It is 0 if the store's backend does not
    /// say.
    pub updated_at: u64,
}

impl StoreEntry {
    /// An entry as a storage has read it.
    pub fn new(
        key: String,
        value: String,
        version: String,
        task_id: String,
        updated_at: u64,
    ) -> Self {
        Self { key, value, version, task_id, updated_at }
    }
}

/// One page of a store, in key order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StorePage {
    /// The entries.
    pub entries: Vec<StoreEntry>,
    /// Leads to the next page. It is `None` on the last.
    pub cursor: Option<String>,
}

/// When a put may happen.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Condition {
    /// In any case.
    Always,
    /// Only if the key is not there.
    Absent,
    /// Only if the key has this version.
    Version(String),
}

impl Condition {
    pub(crate) fn holds(&self, entry: Option<&StoreEntry>) -> bool {
        match self {
            Self::Always => true,
            Self::Absent => entry.is_none(),
            Self::Version(version) => entry.is_some_and(|entry| entry.version == *version),
        }
    }
}

/// What must be committed under a key for a write to be made, as in wit/backend.wit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Expected {
    /// The write has no condition.
    Anything,
    /// The key must not exist.
    Absent,
    /// The entry must have this version.
    Version(String),
    /// The entry must have this value. It is used for a backend that keeps no versions.
    Value(String),
}

impl Expected {
    /// Whether `entry` is what is expected.
    pub fn holds(&self, entry: Option<&StoreEntry>) -> bool {
        match (self, entry) {
            (Self::Anything, _) | (Self::Absent, None) => true,
            (Self::Version(version), Some(entry)) => entry.version == *version,
            (Self::Value(value), Some(entry)) => entry.value == *value,
            _ => false,
        }
    }
}

/// The last thing that a call has done to a key.
#[derive(Clone, Debug)]
pub struct Write {
    /// The new entry, or `None` to delete the key.
    pub entry: Option<StoreEntry>,
    /// What must be committed under the key for the write to be made.
    pub expected: Expected,
    /// Whether a prune deletes the key. If the key has been written since, [`StoreTables`](crate::storage::StoreTables) skip
    /// such a write instead of refusing it.
    pub pruned: bool,
    /// The write's place among those of its call.
    pub(crate) order: u64,
}

/// The error for a write whose condition does not hold.
pub(crate) fn version_conflict(store: &str, key: &str) -> Error {
    Error::Conflict(format!(
        "`{key}` in the store `{store}` is not at the expected version; get it again and retry"
    ))
}
