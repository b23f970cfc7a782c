//! What is asked of object storage.

use std::pin::Pin;

use bytes::Bytes;

/// What a bucket will answer, or why it did not. A write that fails may still have been made.
pub type Reply<T> = Pin<Box<dyn Future<Output = Result<T, String>> + Send>>;

/// The condition of a write.
#[derive(Clone, Debug)]
pub enum When {
    /// There is none.
    Always,
    /// Nothing is under the key.
    Absent,
    /// What is under the key has this version.
    Version(String),
}

/// One key of a listing.
#[derive(Clone, Debug)]
pub struct Listed {
    /// What follows the listed directory and its slash.
    pub name: String,
    /// In bytes.
    pub size: u64,
    /// Milliseconds since 1970.
    pub written_at: i64,
}

/// Bytes by key, where each read sees every write that has been confirmed.
pub trait Bucket: Send + Sync + 'static {
    /// The bytes, with their version.
    fn get(&self, key: &str) -> Reply<Option<(Bytes, String)>>;

    /// Returns the new version, or none if the condition does not hold. A write with a condition
    /// is sent once only, or its own success could look like a refusal.
    fn put(&self, key: &str, bytes: Bytes, when: When) -> Reply<Option<String>>;

    /// A key that is not there is no failure.
    fn delete(&self, key: &str) -> Reply<()>;

    /// The first `limit` keys beneath `dir` whose names come after `after`, in order.
    fn list(&self, dir: &str, after: &str, limit: usize) -> Reply<Vec<Listed>>;
}
