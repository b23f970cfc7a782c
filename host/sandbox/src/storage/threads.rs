//! Append-only lists of text, in which agent sessions keep their threads.

use std::ops::Range;

use async_trait::async_trait;

use crate::{Result, tenant::Tenant};

/// Keeps threads by tenant and name.
///
/// An entry that is appended after a commit must not outlast that commit in a crash.
#[async_trait]
pub trait Threads {
    /// Appends entries to a thread if it has exactly `at` so far, and returns whether it had.
    /// Appending at 0 makes the thread, and gives a new tenant an account.
    async fn append_thread(
        &self,
        tenant: &Tenant,
        name: &str,
        at: u64,
        entries: Vec<String>,
    ) -> Result<bool>;

    /// How many entries a thread has. One that does not exist has none.
    async fn thread_length(&self, tenant: &Tenant, name: &str) -> Result<u64>;

    /// Those of a thread's entries whose numbers lie in `range`.
    async fn read_thread(
        &self,
        tenant: &Tenant,
        name: &str,
        range: Range<u64>,
    ) -> Result<Vec<String>>;

    /// The names of up to `limit` threads, newest first. With `before`, only those that are older
    /// than that thread, and `None` if there is no such thread.
    async fn list_threads(
        &self,
        tenant: &Tenant,
        before: Option<&str>,
        limit: u64,
    ) -> Result<Option<Vec<String>>>;

    /// Removes a thread, if there is one.
    async fn remove_thread(&self, tenant: &Tenant, name: &str) -> Result<()>;
}
