//! The stores that a storage keeps itself.

use async_trait::async_trait;

use super::{
    backends::Scope,
    entry::{StoreEntry, Write},
};
use crate::{Result, settings::StoreSettings, tenant::Tenant};

/// A page of a store ends once its values have this many bytes.
pub const PAGE_BYTES: usize = 4 << 20;

/// A call's writes to one store.
pub struct TableWrites<'a> {
    /// Whose store it is.
    pub tenant: &'a Tenant,
    /// Which store it is.
    pub scope: Scope<'a>,
    /// The keys and what becomes of them, in the order in which the call wrote them.
    pub writes: Vec<(&'a str, &'a Write)>,
    /// How many entries the store keeps after these writes, and for how long.
    pub settings: StoreSettings,
}

/// What pruning needs to know of an entry. The oldest entry sorts first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EntryAge {
    /// When it was written, in milliseconds since 1970.
    pub updated_at: u64,
    /// Orders the entries that were written in the same millisecond.
    pub sequence: u64,
    /// Its key.
    pub key: String,
    /// Its version.
    pub version: String,
}

/// Stores whose writes commit together with a sandbox's revision, as part of a [`Commit`](crate::storage::Commit).
#[async_trait]
pub trait StoreTables: Send + Sync {
    /// The entry under a key.
    async fn get(&self, tenant: &Tenant, scope: Scope<'_>, key: &str)
    -> Result<Option<StoreEntry>>;

    /// A page of up to `limit` entries whose keys start with `prefix` and come after `after`, in
    /// key order, and whether more follow. See also [`PAGE_BYTES`].
    async fn list(
        &self,
        tenant: &Tenant,
        scope: Scope<'_>,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<(Vec<StoreEntry>, bool)>;

    /// The ages of some of the entries whose keys come after `after`, in key order. The result is
    /// empty only after the last key.
    async fn ages(&self, tenant: &Tenant, scope: Scope<'_>, after: &str) -> Result<Vec<EntryAge>>;

    /// Fails as [`Self::commit`] would now, and writes nothing.
    async fn check(&self, writes: &[TableWrites<'_>]) -> Result<()>;

    /// Makes writes outside any sandbox, all or none. It runs on a task of its own.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`](crate::Error::Conflict) if an entry is not what its write [expects](Write::expected).
    async fn commit(&self, writes: &[TableWrites<'_>]) -> Result<()>;
}
