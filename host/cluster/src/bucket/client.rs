//! The four requests that are made of object storage.

use bytes::Bytes;
use futures::future::BoxFuture;
use toolcell_sandbox::Result;

/// A bucket's answer, or why there is none. A write that fails may still have been made.
pub(crate) type Reply<T> = BoxFuture<'static, Result<T, String>>;

/// The condition of a write.
#[derive(Clone, Debug)]
pub(crate) enum Precondition {
    /// The write is made in any case.
    Always,
    /// The key must not exist.
    Absent,
    /// The key must have this version.
    Version(String),
}

/// One key of a listing.
#[derive(Clone, Debug)]
pub(crate) struct Listed {
    /// What follows the listed directory and its slash.
    pub(crate) name: String,
    /// Its size in bytes.
    pub(crate) size: u64,
    /// When it was last written, in milliseconds since 1970.
    pub(crate) written_at: i64,
}

/// Bytes by key, where each read sees every write that has been confirmed.
pub(crate) trait BucketClient: Send + Sync + 'static {
    /// The bytes under a key, and their version.
    fn get(&self, key: &str) -> Reply<Option<(Bytes, String)>>;

    /// Returns the new version, or none if the condition does not hold. A write with a condition
    /// must not be retried, because the retry would take the first success for a refusal.
    fn put(&self, key: &str, bytes: Bytes, condition: Precondition) -> Reply<Option<String>>;

    /// Deletes a key. It is no error if the key does not exist.
    fn delete(&self, key: &str) -> Reply<()>;

    /// The first `limit` keys beneath `dir` whose names come after `after`, in order.
    fn list(&self, dir: &str, after: &str, limit: usize) -> Reply<Vec<Listed>>;
}
