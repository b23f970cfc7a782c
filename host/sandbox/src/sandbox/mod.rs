//! A handle to one sandbox.

mod begin;
mod forks;
mod mounts;
mod reentry;
mod review;
mod shared;

use std::{any::Any, collections::BTreeMap, io::Write, sync::Arc};

use futures_util::future::BoxFuture;
use tokio::sync::OwnedMutexGuard;

use self::mounts::MAX_CHECKED;
pub(crate) use self::{mounts::catch_up_on_open, shared::Shared};
use crate::{
    Error, Result,
    apply::{Applied, Apply},
    archive::{file_identity, write_archive},
    diff::Diff,
    error::Exceeded,
    fs::{Fs, MountRules, Mounted},
    history::{Revision, find_revision, list_revisions},
    mount::{Mount, MountMode},
    seen::{Accesses, Memory, Purpose},
    storage::{CallTurn, Ownership, Recorded, Storage, StoredSandbox},
    tenant::Tenant,
    transaction::{CallName, Transaction},
    tree::{Hash, encode},
    util::{off_executor, within},
};

/// The most bytes in the name of a named call.
const MAX_CALL_NAME: usize = 1024;

/// A sandbox. The handle is small, holds no file open, and is cheap to clone.
#[derive(Clone)]
pub struct Sandbox {
    inner: Arc<Inner>,
    client: Client,
}

struct Inner {
    shared: Arc<Shared>,
    tenant: Tenant,
    stored: Arc<dyn StoredSandbox>,
    /// The mount in this handle's mode, which may differ from the stored one.
    mounted: Option<Arc<Mounted>>,
}

/// Who reads and writes through a handle. A client's writes are based on what it has read.
#[derive(Clone)]
enum Client {
    /// The handle and its clones, for as long as they live.
    Own(Arc<Memory>),
    /// Whoever gives this name, in any process.
    Named(Arc<str>),
}

/// What a fork of a sandbox is made with.
#[derive(Clone, Debug, Default)]
pub struct Fork {
    /// The new sandbox's name.
    pub name: String,
    /// The revision whose files it starts with. By default it is the newest.
    pub at: Option<u64>,
    /// The user who owns it. Neither the source's owner nor its shares are copied.
    pub owner: Option<String>,
    /// Its project. By default it is the source's.
    pub project: Option<String>,
}

impl Sandbox {
    /// A handle with a new client. `mount` is the stored mount, in the mode that the handle has.
    pub(crate) fn new(
        shared: &Arc<Shared>,
        tenant: &Tenant,
        stored: Arc<dyn StoredSandbox>,
        mount: Option<Mount>,
    ) -> Result<Self> {
        let mounted = shared.mounted(tenant, mount)?;
        let inner = Inner { shared: Arc::clone(shared), tenant: tenant.clone(), stored, mounted };
        Ok(Self { inner: Arc::new(inner), client: Client::Own(Arc::default()) })
    }

    /// Its name, which is unique within its tenant.
    pub fn name(&self) -> &str {
        &self.stored().record().name
    }

    /// The tenant that it belongs to.
    pub fn tenant(&self) -> &Tenant {
        &self.inner.tenant
    }

    /// The project whose stores it uses.
    pub fn project(&self) -> &str {
        &self.stored().record().project
    }

    /// The environment that it was made with.
    pub fn env(&self) -> &BTreeMap<String, String> {
        &self.stored().record().env
    }

    /// Its directory, in the mode that this handle was opened with.
    pub fn mount(&self) -> Option<&Mount> {
        self.inner.mounted.as_ref().map(|mounted| &mounted.mount)
    }

    /// Who may use it, as that was when this handle was opened.
    pub fn ownership(&self) -> &Ownership {
        &self.stored().record().ownership
    }

    /// Replaces the stored ownership if it is still `old`, and returns whether it was. Only handles
    /// that are opened afterwards see the change.
    pub async fn swap_ownership(&self, old: &Ownership, new: &Ownership) -> Result<bool> {
        self.stored().swap_ownership(old, new).await
    }

    /// Whether it outlasts the process.
    pub fn is_persistent(&self) -> bool {
        self.storage().is_persistent()
    }

    /// The same sandbox and client, with the mount in another mode. No other handle is affected.
    pub fn in_mode(&self, mode: MountMode) -> Result<Self> {
        let Some(mount) = self.mount().filter(|mount| mount.mode != mode) else {
            return Ok(self.clone());
        };
        let Inner { shared, tenant, stored, .. } = &*self.inner;
        let other =
            Self::new(shared, tenant, Arc::clone(stored), Some(Mount { mode, ..mount.clone() }))?;
        Ok(Self { client: self.client.clone(), ..other })
    }

    /// The same handle for a client whose reads are remembered under a name.
    pub fn for_client(&self, name: &str) -> Self {
        Self { inner: Arc::clone(&self.inner), client: Client::Named(name.into()) }
    }

    /// Makes a transaction note what it reads and writes of the mounted directory. It does so for
    /// the client of that name, or else for this handle's client.
    pub fn watch(&self, transaction: &mut Transaction, client: Option<&str>, purpose: Purpose) {
        let accesses = self.memory(client).map(|memory| Accesses::new(memory, purpose));
        transaction.fs.accesses = accesses.map(Box::new);
    }

    /// Gives the client of `fork` what this handle's client has read, without the changes that were
    /// made after the revision `at` that it was forked from.
    pub fn copy_reads_to<'a>(
        &'a self,
        fork: &'a Self,
        at: Option<u64>,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(forks::copy_reads(self, fork, at))
    }

    /// Begins a transaction that reads the newest revision and waits for nobody. `task` is recorded
    /// with what it puts in a store.
    pub fn begin_read(&self, task: Arc<str>) -> BoxFuture<'_, Result<Transaction>> {
        Box::pin(begin::read(self, task))
    }

    /// Like [`Self::begin_read`], but the transaction notes what it looks at, so that it can go on
    /// to write with [`Self::upgrade`].
    pub fn begin_optimistic(&self, task: Arc<str>) -> BoxFuture<'_, Result<Transaction>> {
        Box::pin(begin::optimistic(self, task))
    }

    /// Lets an optimistic transaction write, by giving it the lock and the revision of `writer`,
    /// which has just been begun.
    ///
    /// # Errors
    ///
    /// [`Error::WriteConflict`] if something that the transaction has looked at has changed since.
    pub fn upgrade<'a>(
        &'a self,
        transaction: &'a mut Transaction,
        writer: Transaction,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(begin::take_over(self, transaction, writer))
    }

    /// The permission bits that new files lack. Over a mounted directory, this is the host's umask.
    pub fn umask(&self) -> u32 {
        if self.mount().is_some() { 0o777 & !Mounted::permitted_bits() } else { 0o022 }
    }

    /// Begins a transaction that may write, once those before it have ended.
    ///
    /// # Errors
    ///
    /// [`Error::Busy`] after `limits.queue_wait`, and [`Error::HeldInOtherMode`] if the sandbox
    /// holds changes that were made in another mode than this handle's.
    pub fn begin_write(&self, task: Arc<str>) -> BoxFuture<'_, Result<Transaction>> {
        self.begin_write_as(None, task)
    }

    /// Like [`Self::begin_write`], for a call that may have a name.
    pub fn begin_write_as<'a>(
        &'a self,
        name: Option<&'a CallName>,
        task: Arc<str>,
    ) -> BoxFuture<'a, Result<Transaction>> {
        Box::pin(begin::write(self, name, task))
    }

    /// Starts an attempt at the call `name`, which stands for this `tool` and these `arguments`.
    pub fn name_call<'a>(
        &'a self,
        name: &'a str,
        tool: &'a str,
        arguments: &'a str,
    ) -> BoxFuture<'a, Result<CallName>> {
        Box::pin(async move {
            let turn = CallTurn::new(self.wait_for_call(name).await?);
            let request = Hash::of(&encode(&(self.stored().id(), tool, arguments)));
            Ok(CallName::new(
                Arc::clone(&self.inner.stored).attempt(name, request, turn.clone()),
                turn,
            ))
        })
    }

    /// What the call `name` has left, once this process's attempts at it have ended. The attempts
    /// of other machines can't finish after this.
    pub fn recall<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<Option<Recorded>>> {
        Box::pin(async move {
            let _turn = self.wait_for_call(name).await?;
            self.stored().recall(name).await
        })
    }

    /// Runs code that is inside one of this sandbox's calls. If that code begins another
    /// transaction here, it gets [`Error::InsideCall`] instead of waiting for the call for ever.
    pub async fn inside<T>(&self, work: impl Future<Output = T>) -> T {
        reentry::inside_call(self, work).await
    }

    /// Runs a hook that one of this sandbox's calls waits for. The hook may read the newest
    /// revision, but a write gets [`Error::InsideHook`] instead of waiting for the call for ever.
    pub async fn refusing_writes<T>(&self, hook: impl Future<Output = T>) -> T {
        reentry::inside_hook(self, hook).await
    }

    /// The number of paths at which it differs from its mounted directory.
    pub fn held(&self) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async move {
            mounts::catch_up(self, MAX_CHECKED).await?;
            Ok(self.stored().latest().await?.head.usage.held)
        })
    }

    /// What a forced apply would do to the mounted directory as it is now.
    pub fn diff(&self) -> BoxFuture<'_, Result<Diff>> {
        Box::pin(async move {
            mounts::catch_up(self, u64::MAX).await?;
            Diff::of_held(begin::read_history(self).await?).await
        })
    }

    /// Writes held changes to the mounted directory.
    ///
    /// # Errors
    ///
    /// After [`Error::ApplyConflict`] nothing was written. After [`Error::PartlyApplied`] or
    /// [`Error::WriteConflict`], the sandbox still holds what was not written.
    pub fn apply(&self, options: Apply) -> BoxFuture<'_, Result<Applied>> {
        Box::pin(review::apply(self, options))
    }

    /// Drops what is held at or beneath some paths, so that the host's files show again. Returns
    /// the id of the revision before the new one.
    pub fn discard<'a>(&'a self, paths: &'a [String]) -> BoxFuture<'a, Result<u64>> {
        Box::pin(review::discard_paths(self, paths))
    }

    /// The id of its newest revision.
    pub async fn newest(&self) -> Result<u64> {
        Ok(self.stored().latest().await?.number)
    }

    /// Up to `limit` revisions, newest first: the newest of all, or those before an id.
    pub fn log(&self, before: Option<u64>, limit: usize) -> BoxFuture<'_, Result<Vec<Revision>>> {
        Box::pin(async move {
            let mut transaction = begin::read_history(self).await?;
            let before = before.unwrap_or(u64::MAX);
            list_revisions(self.stored(), &mut transaction.fs.objects, before, limit).await
        })
    }

    /// What leads from one revision to another, which by default is the newest.
    pub fn diff_between(&self, from: u64, to: Option<u64>) -> BoxFuture<'_, Result<Diff>> {
        Box::pin(async move {
            let transaction = begin::read_history(self).await?;
            let to = to.unwrap_or(transaction.start.number);
            Diff::between(self.stored(), transaction, from, to).await
        })
    }

    /// Pins the newest revision, so that retention keeps it, and returns its id.
    pub fn snapshot(&self) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async move {
            let locked = begin::locked(self).await?;
            self.stored().set_pinned(locked.start.number, true).await?;
            Ok(locked.start.number)
        })
    }

    /// Leaves a snapshot to retention again.
    pub fn unpin(&self, id: u64) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            find_revision(self.stored(), id).await?;
            self.stored().set_pinned(id, false).await
        })
    }

    /// Makes a new revision with the files of an earlier one. Returns the id of the revision before
    /// the new one, so a rewind to that id undoes this rewind.
    ///
    /// # Errors
    ///
    /// [`Error::RewindConflict`] unless `force` is set.
    pub fn rewind(&self, id: u64, force: bool) -> BoxFuture<'_, Result<u64>> {
        Box::pin(review::rewind(self, id, force))
    }

    /// Makes a sandbox with the files of one of this sandbox's revisions.
    pub fn fork(&self, fork: Fork) -> BoxFuture<'_, Result<Self>> {
        Box::pin(forks::create_fork(self, fork))
    }

    /// Writes a tar with the environment and all the files in sight, the mounted directory's too.
    pub async fn export<W: Write + Send + 'static>(&self, out: W) -> Result<W> {
        let own_file = (&out as &dyn Any).downcast_ref().and_then(file_identity);
        let mut transaction = self.begin_read(Arc::default()).await?;
        let env = self.env().clone();
        off_executor(async move {
            let mut out = out;
            export_boxed(&mut transaction.fs, env, &mut out, own_file).await?;
            Ok(out)
        })
        .await
    }

    /// Removes the sandbox with all that it holds. Its directory and its project's stores stay.
    pub fn remove(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(review::remove(self))
    }

    pub(crate) fn stored(&self) -> &dyn StoredSandbox {
        &*self.inner.stored
    }

    fn storage(&self) -> &dyn Storage {
        &*self.inner.shared.storage
    }

    /// A client's memory of what it has read. It is `None` where no write can reach a user's files.
    fn memory(&self, client: Option<&str>) -> Option<Arc<Memory>> {
        if self.mount()?.mode == MountMode::ReadOnly {
            return None;
        }
        let name = match (client, &self.client) {
            (Some(name), _) => name,
            (None, Client::Named(name)) => name,
            (None, Client::Own(memory)) => return Some(Arc::clone(memory)),
        };
        let stored = self.stored();
        Some(self.inner.shared.memories.get(stored.id(), name, || stored.read_log_dir()))
    }

    /// Waits until no other attempt at the call `name` is under way in this process.
    async fn wait_for_call(&self, name: &str) -> Result<OwnedMutexGuard<()>> {
        if name.len() > MAX_CALL_NAME {
            return Err(Error::TooLarge(Exceeded::bytes(
                "the call's name",
                MAX_CALL_NAME as u64,
                "fixed",
            )));
        }
        let queue = self.inner.shared.named_calls.get((self.tenant().clone(), name.to_owned()));
        let timeout = self.storage().settings().limits.queue_wait;
        let wait = async { Ok(queue.lock_owned().await) };
        within(timeout, "the wait for a call of the same name", wait).await
    }
}

impl AsRef<MountRules> for Sandbox {
    fn as_ref(&self) -> &MountRules {
        &self.inner.shared.rules
    }
}

/// Keeps the body of [`Sandbox::export`] from being compiled again for each kind of writer.
fn export_boxed<'a>(
    fs: &'a mut Fs,
    env: BTreeMap<String, String>,
    out: &'a mut (dyn Write + Send),
    own_file: Option<(u64, u64)>,
) -> BoxFuture<'a, Result<()>> {
    Box::pin(write_archive(fs, env, out, own_file))
}
