//! What a store holds, and what a write may ask of it.

/// A stored value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoreEntry {
    /// Its key.
    pub key: String,
    /// JSON text, exactly as it was put.
    pub value: String,
    /// Opaque, and different after every put that changes the value.
    pub version: String,
    /// The task that wrote it. Empty if the store's backend does not say.
    pub task_id: String,
    /// Milliseconds since 1970. 0 if the store's backend does not say.
    pub updated_at: u64,
}

/// One page of a store, in key order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StorePage {
    /// The entries.
    pub entries: Vec<StoreEntry>,
    /// Leads to the next page. None on the last.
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
    pub(super) fn holds(&self, entry: Option<&StoreEntry>) -> bool {
        match self {
            Self::Always => true,
            Self::Absent => entry.is_none(),
            Self::Version(version) => entry.is_some_and(|entry| entry.version == *version),
        }
    }
}

/// What must be committed under a key for a write to be. As in wit/backend.wit.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[expect(missing_docs, reason = "the WIT explains the cases")]
pub enum Expected {
    Anything,
    Absent,
    Version(String),
    Value(String),
}

impl Expected {
    pub(super) fn holds(&self, entry: Option<&StoreEntry>) -> bool {
        match (self, entry) {
            (Self::Anything, _) | (Self::Absent, None) => true,
            (Self::Version(version), Some(entry)) => entry.version == *version,
            (Self::Value(value), Some(entry)) => entry.value == *value,
            _ => false,
        }
    }
}
