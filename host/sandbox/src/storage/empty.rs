//! The sandbox of a backend that has no files.

use std::sync::Arc;

use async_trait::async_trait;

use super::{
    calls::{CallAttempt, CallTurn, Recorded},
    commit::WriteLock,
    owners::Ownership,
    sandboxes::{RevisionInfo, SandboxRecord, StoredRevision, StoredSandbox},
};
use crate::{Error, Result, tree::Hash};

/// A sandbox that has no files, can't be written to, and is stored nowhere.
///
/// A store's backend always runs in a sandbox, which belongs to [`Tenant::backends`](crate::Tenant::backends). In a shared
/// storage backends have no files, so [`Catalog::create_sandbox`](crate::storage::Catalog::create_sandbox) can give them this.
pub struct EmptySandbox(pub SandboxRecord);

impl EmptySandbox {
    fn read_only(&self) -> Error {
        Error::NotSupported(format!("the sandbox `{}` can't be changed", self.0.name))
    }
}

#[async_trait]
impl StoredSandbox for EmptySandbox {
    /// No stored sandbox has a negative id, and no two live values have the same address.
    fn id(&self) -> i64 {
        -(std::ptr::from_ref(self).addr() as i64)
    }

    fn record(&self) -> &SandboxRecord {
        &self.0
    }

    async fn latest(&self) -> Result<StoredRevision> {
        Ok(StoredRevision::default())
    }

    async fn revision_up_to(&self, _: u64) -> Result<Option<StoredRevision>> {
        Ok(Some(StoredRevision::default()))
    }

    async fn describe(&self, _: u64) -> Result<Option<RevisionInfo>> {
        Ok(None)
    }

    async fn set_pinned(&self, _: u64, _: bool) -> Result<()> {
        Err(self.read_only())
    }

    async fn swap_ownership(&self, _: &Ownership, _: &Ownership) -> Result<bool> {
        Err(self.read_only())
    }

    async fn note_use(&self) -> Result<()> {
        Ok(())
    }

    async fn lock(self: Arc<Self>, _: Option<&dyn CallAttempt>) -> Result<Box<dyn WriteLock>> {
        Err(self.read_only())
    }

    fn attempt(self: Arc<Self>, _: &str, _: Hash, _: CallTurn) -> Arc<dyn CallAttempt> {
        self
    }

    async fn recall(&self, _: &str) -> Result<Option<Recorded>> {
        Ok(None)
    }
}

#[async_trait]
impl CallAttempt for EmptySandbox {
    async fn recorded(&self) -> Result<Option<Recorded>> {
        Ok(None)
    }

    async fn start(&self) -> Result<bool> {
        Err(self.read_only())
    }

    async fn finish(&self, _: Vec<u8>) -> Result<()> {
        Err(self.read_only())
    }
}
