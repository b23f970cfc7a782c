//! Sandboxes and their revisions.

use std::{collections::BTreeMap, ops::RangeInclusive, path::PathBuf, sync::Arc};

use async_trait::async_trait;

use super::{
    calls::{CallAttempt, CallTurn, Recorded},
    commit::{Label, NewRevision, WriteLock},
    owners::Ownership,
};
use crate::{
    Result,
    journal::Journal,
    mount::Mount,
    tenant::Tenant,
    tree::{Hash, Head, NewObjects},
};

/// What a sandbox is made with. Only its ownership ever changes.
#[derive(Clone, Debug)]
pub struct SandboxRecord {
    /// Unique within its tenant, and valid by [`check_name`](crate::check_name).
    pub name: String,
    /// The project whose stores it uses.
    pub project: Arc<str>,
    /// The environment that its guests see.
    pub env: BTreeMap<String, String>,
    /// Its directory, in the mode that it was made with. A shared storage never gets one.
    pub mount: Option<Mount>,
    /// Who may use it.
    pub ownership: Ownership,
}

/// One numbered version of a sandbox.
#[derive(Clone, Debug, Default)]
pub struct StoredRevision {
    /// Revisions count up from 0.
    pub number: u64,
    /// The sandbox's own files.
    pub head: Head,
}

/// What the log shows of a revision.
#[derive(Clone, Debug)]
pub struct RevisionInfo {
    /// When it was made, in milliseconds since 1970.
    pub made_at: i64,
    /// What made it.
    pub label: Label,
    /// Whether it is a snapshot, which retention keeps.
    pub is_pinned: bool,
}

/// Makes, finds and lists sandboxes.
#[async_trait]
pub trait Catalog {
    /// The sandbox of that name, if there is one. The name may be any text.
    async fn find_sandbox(
        &self,
        tenant: &Tenant,
        name: &str,
    ) -> Result<Option<Arc<dyn StoredSandbox>>>;

    /// Up to `limit` of the sandboxes whose names come after `after`, in name order.
    async fn list_sandboxes(
        &self,
        tenant: &Tenant,
        after: &str,
        limit: u32,
    ) -> Result<Vec<Arc<dyn StoredSandbox>>>;

    /// Makes a sandbox with its revision 0, whole or not at all. It gives a new tenant an account.
    /// Like [`WriteLock::commit`], it runs on a task of its own.
    ///
    /// # Errors
    ///
    /// [`Error::AlreadyExists`](crate::Error::AlreadyExists) if the name is taken, and [`Error::Conflict`](crate::Error::Conflict) if the tenant is
    /// being deleted.
    async fn create_sandbox(
        &self,
        tenant: &Tenant,
        record: SandboxRecord,
        first: NewRevision<'_>,
        objects: NewObjects<'_>,
    ) -> Result<Arc<dyn StoredSandbox>>;
}

/// One sandbox in a storage. The handle holds no lock and no open file.
///
/// Once the sandbox is removed, the handle never reaches a later sandbox of the same name.
/// The methods with a default body matter only to a storage that allows mounts.
#[async_trait]
pub trait StoredSandbox: Send + Sync {
    /// A positive number that no other sandbox of this storage has or will have.
    fn id(&self) -> i64;

    /// The record as it was when this handle was made.
    fn record(&self) -> &SandboxRecord;

    /// The newest revision. Every call begins with this, so it should be quick.
    ///
    /// # Errors
    ///
    /// [`Error::NoSandbox`](crate::Error::NoSandbox) if the sandbox has been removed.
    async fn latest(&self) -> Result<StoredRevision>;

    /// The newest of the kept revisions whose number is at most `number`.
    async fn revision_up_to(&self, number: u64) -> Result<Option<StoredRevision>>;

    /// Describes a revision, if it is kept.
    async fn describe(&self, number: u64) -> Result<Option<RevisionInfo>>;

    /// Makes a revision a snapshot, or leaves it to retention again.
    async fn set_pinned(&self, number: u64, is_pinned: bool) -> Result<()>;

    /// Replaces the ownership if it is still `old`, and returns whether it was.
    async fn swap_ownership(&self, old: &Ownership, new: &Ownership) -> Result<bool>;

    /// Notes that the sandbox is being read, so that it does not expire. It should seldom write.
    async fn note_use(&self) -> Result<()>;

    /// Waits for the right to write, in order of arrival within this process. That counts as a use.
    /// `call` is the named call that is going to write, if any. The caller bounds the wait.
    async fn lock(self: Arc<Self>, call: Option<&dyn CallAttempt>) -> Result<Box<dyn WriteLock>>;

    /// Starts an attempt at the named call `name`. `request` is a hash of the sandbox's id, the
    /// tool and the arguments.
    fn attempt(self: Arc<Self>, name: &str, request: Hash, turn: CallTurn) -> Arc<dyn CallAttempt>;

    /// What the named call `name` has left. No attempt that is under way on another machine may
    /// finish afterwards.
    async fn recall(&self, name: &str) -> Result<Option<Recorded>>;

    /// Stores the retention keys of this process's settings with the sandbox, before a call writes.
    /// A storage whose users all have the same settings need not.
    async fn adopt_retention(&self) -> Result<()> {
        Ok(())
    }

    /// Takes the right to write only if nobody has it or waits for it.
    ///
    /// # Errors
    ///
    /// Fails if the lock can't be examined.
    fn try_lock(self: Arc<Self>) -> Result<Option<Box<dyn WriteLock>>> {
        Ok(None)
    }

    /// The journals of those revisions in the range that have one, oldest first.
    async fn journals(&self, _numbers: RangeInclusive<u64>) -> Result<Vec<Journal>> {
        Ok(Vec::new())
    }

    /// Whether the [manifest file](WriteLock::manifest_file) has anything in it.
    fn has_manifest(&self) -> bool {
        false
    }

    /// A directory for the logs of what named clients have read. The storage removes it with the
    /// sandbox, and may remove logs that have not changed for a month.
    fn read_log_dir(&self) -> Option<PathBuf> {
        None
    }
}
