//! Where threads are kept.

use std::{ops::Range, sync::Arc};

use async_trait::async_trait;
use toolcell::{Error, Result};
use toolcell_sandbox::{Tenant, storage::Storage};

use crate::util::invalid;

/// Keeps threads: append-only lists of text, by tenant and session id. By default they are in the
/// host's state.
///
/// An entry is one JSON object, which must come back exactly as it was given.
#[async_trait]
pub trait Threads: Send + Sync + 'static {
    /// Adds all of `entries` if the thread has exactly `at` entries so far. Otherwise it adds none,
    /// and returns false. An `at` of 0 makes the thread. All of a session's guarantees depend on
    /// this being atomic and durable.
    async fn append(&self, tenant: &str, id: &str, at: u64, entries: Vec<String>) -> Result<bool>;

    /// Returns how many entries a thread has, or 0 if it does not exist. A run asks a few times a
    /// second.
    async fn length(&self, tenant: &str, id: &str) -> Result<u64>;

    /// Returns the entries in `range`, which may reach past the thread's end.
    async fn read(&self, tenant: &str, id: &str, range: Range<u64>) -> Result<Vec<String>>;

    /// Up to `limit` ids, newest first: the newest of all, or those made `before` one.
    async fn list(&self, tenant: &str, before: Option<&str>, limit: u64) -> Result<Vec<String>>;

    /// Removes a thread, if there is one.
    async fn remove(&self, tenant: &str, id: &str) -> Result<()>;
}

/// Keeps threads in the host's storage.
pub(crate) struct HostThreads(pub(crate) Arc<dyn Storage>);

#[async_trait]
impl Threads for HostThreads {
    async fn append(&self, tenant: &str, id: &str, at: u64, entries: Vec<String>) -> Result<bool> {
        Ok(self.0.append_thread(&Tenant::new(tenant)?, id, at, entries).await?)
    }

    async fn length(&self, tenant: &str, id: &str) -> Result<u64> {
        Ok(self.0.thread_length(&Tenant::new(tenant)?, id).await?)
    }

    async fn read(&self, tenant: &str, id: &str, range: Range<u64>) -> Result<Vec<String>> {
        Ok(self.0.read_thread(&Tenant::new(tenant)?, id, range).await?)
    }

    async fn list(&self, tenant: &str, before: Option<&str>, limit: u64) -> Result<Vec<String>> {
        let ids = self.0.list_threads(&Tenant::new(tenant)?, before, limit).await?;
        ids.ok_or_else(|| nothing_to_list_from(before.unwrap_or_default()))
    }

    async fn remove(&self, tenant: &str, id: &str) -> Result<()> {
        Ok(self.0.remove_thread(&Tenant::new(tenant)?, id).await?)
    }
}

/// Makes the error for a list that is to start `before` a session that does not exist.
pub(crate) fn nothing_to_list_from(before: &str) -> Error {
    invalid(format!(
        "there is no session `{before:.128}` to list from; start again from the newest"
    ))
}
