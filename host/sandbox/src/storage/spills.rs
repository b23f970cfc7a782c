//! Spills: large results, which belong to a tenant and expire.

use async_trait::async_trait;

use crate::{Result, tenant::Tenant};

/// Keeps spills by name. A name is 32 random hex digits and an extension.
///
/// A tenant's oldest spills are evicted once all of them together exceed `limits.spill_size`.
#[async_trait]
pub trait SpillStore {
    /// Starts a spill, which nobody can read until it is finished.
    async fn create_spill(&self, tenant: &Tenant, name: &str) -> Result<Box<dyn SpillSink>>;

    /// Opens a spill, unless it has expired, is unfinished or is another tenant's.
    async fn open_spill(&self, tenant: &Tenant, name: &str)
    -> Result<Option<Box<dyn SpillSource>>>;

    /// Keeps those of the spills that have not expired until `until` at the least, which is in
    /// milliseconds since 1970.
    async fn keep_spills(&self, tenant: &Tenant, names: Vec<String>, until: i64) -> Result<()>;

    /// The names of a tenant's spills that can be read.
    async fn spill_names(&self, tenant: &Tenant) -> Result<Vec<String>>;
}

/// A spill that is being written. Dropping it abandons the spill.
#[async_trait]
pub trait SpillSink: Send + Sync {
    /// Appends bytes.
    async fn write(&mut self, bytes: &[u8]) -> Result<()>;

    /// Makes the spill readable for `limits.spill_ttl`.
    async fn finish(self: Box<Self>) -> Result<()>;
}

/// A spill that is open for reading.
#[async_trait]
pub trait SpillSource: Send + Sync {
    /// Its length in bytes.
    fn size(&self) -> u64;

    /// Reads `len` bytes from `offset`. The range lies within the spill.
    async fn read(&self, offset: u64, len: u64) -> Result<Vec<u8>>;
}
