//! A sandbox's document: what it was made with, its revisions, and who may write to it now.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use toolcell_sandbox::{
    Error, Label, Ownership, Recorded, Result, Tenant, check_name,
    storage::{
        CallAttempt, CallTurn, Catalog, EmptySandbox, Hash, Head, List, NewObjects, NewRevision,
        RevisionInfo, SandboxRecord, StoredRevision, StoredSandbox, WriteLock, now_ms,
    },
};

use super::{
    BucketStorage, Shared, accounts,
    calls::{self, Attempt},
    document::Document,
    lease::{Lease, LeaseHolder},
};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SandboxDoc {
    /// It is random, so that a stale handle can't reach a later sandbox of the same name.
    pub(super) id: i64,
    pub(super) project: String,
    env: BTreeMap<String, String>,
    pub(super) used_at: i64,
    pub(super) newest: RevisionDoc,
    /// The revisions before the newest, by number.
    pub(super) older: List<RevisionDoc>,
    /// The revisions before this number are gone, unless they are pinned.
    pub(super) first: u64,
    pub(super) pins: BTreeSet<u64>,
    pub(super) holder: Option<LeaseHolder>,
    ownership: Ownership,
}

/// A revision without its number.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct RevisionDoc {
    pub(super) at: i64,
    label: Label,
    pub(super) head: Head,
}

impl RevisionDoc {
    pub(super) fn new(revision: &NewRevision<'_>) -> Self {
        Self { at: now_ms(), label: revision.label.clone(), head: revision.head.clone() }
    }
}

impl SandboxDoc {
    pub(super) fn latest(&self) -> StoredRevision {
        StoredRevision { number: self.older.len(), head: self.newest.head.clone() }
    }

    /// The newest of the kept revisions whose number is at most `number`, with its number.
    async fn up_to(&self, shared: &Shared, number: u64) -> Result<Option<(u64, RevisionDoc)>> {
        if number >= self.older.len() {
            return Ok(Some((self.older.len(), self.newest.clone())));
        }
        let kept = if number >= self.first {
            Some(&number)
        } else {
            self.pins.range(..=number).next_back()
        };
        let Some(&number) = kept else { return Ok(None) };
        Ok(self.older.read(&mut shared.objects(), number..number + 1).await?.pop())
    }

    /// Makes a revision the newest.
    pub(super) async fn advance(&mut self, shared: &Shared, next: RevisionDoc) -> Result<()> {
        let previous = mem::replace(&mut self.newest, next);
        let mut objects = shared.objects();
        self.older.extend(&mut objects, vec![previous]).await?;
        shared.object_store.upload_pages(&mut objects, self.older.link()).await
    }
}

/// A handle to a sandbox's document.
pub(super) struct BucketSandbox {
    pub(super) shared: Arc<Shared>,
    pub(super) tenant: Tenant,
    pub(super) id: i64,
    pub(super) record: SandboxRecord,
    /// The document's `used_at`, as this handle last read or wrote it.
    used_at: AtomicI64,
}

impl BucketSandbox {
    fn new(shared: &Arc<Shared>, tenant: &Tenant, name: String, doc: SandboxDoc) -> Arc<Self> {
        let record = SandboxRecord {
            name,
            project: doc.project.into(),
            env: doc.env,
            mount: None,
            ownership: doc.ownership,
        };
        Arc::new(Self {
            shared: Arc::clone(shared),
            tenant: tenant.clone(),
            id: doc.id,
            record,
            used_at: AtomicI64::new(doc.used_at),
        })
    }

    pub(super) async fn find(
        shared: &Arc<Shared>,
        tenant: &Tenant,
        name: &str,
    ) -> Result<Option<Arc<Self>>> {
        if tenant.is_of_backends() || check_name("sandbox", name).is_err() {
            return Ok(None);
        }
        let found = shared.bucket.read(&sandbox_key(tenant, name)).await?;
        Ok(found.map(|found| Self::new(shared, tenant, name.into(), found.body)))
    }

    pub(super) fn key(&self) -> String {
        sandbox_key(&self.tenant, &self.record.name)
    }

    pub(super) async fn read(&self) -> Result<Document<SandboxDoc>> {
        match self.shared.bucket.read::<SandboxDoc>(&self.key()).await? {
            Some(found) if found.body.id == self.id => Ok(found),
            _ => Err(Error::NoSandbox(self.record.name.clone())),
        }
    }

    /// Makes a change that needs no lease, unless `change` returns false. Returns whether it did.
    async fn amend(&self, change: impl Fn(&mut SandboxDoc) -> bool + Sync) -> Result<bool> {
        let change = |doc: Option<SandboxDoc>| {
            let mut doc = doc.filter(|doc| doc.id == self.id)?;
            change(&mut doc).then_some(doc)
        };
        self.shared.bucket.update(&self.key(), change).await
    }
}

fn sandbox_key(tenant: &Tenant, name: &str) -> String {
    format!("sandboxes/{tenant}/{name}")
}

/// Up to `limit` of a tenant's sandboxes whose names come after `after`, in name order.
pub(super) async fn read_sandboxes(
    shared: &Shared,
    tenant: &Tenant,
    after: &str,
    limit: u32,
) -> Result<Vec<(String, SandboxDoc)>> {
    shared.bucket.read_page(&format!("sandboxes/{tenant}"), after, limit as usize).await
}

#[async_trait]
impl Catalog for BucketStorage {
    async fn find_sandbox(
        &self,
        tenant: &Tenant,
        name: &str,
    ) -> Result<Option<Arc<dyn StoredSandbox>>> {
        let found = BucketSandbox::find(&self.shared, tenant, name).await?;
        Ok(found.map(|found| found as _))
    }

    async fn list_sandboxes(
        &self,
        tenant: &Tenant,
        after: &str,
        limit: u32,
    ) -> Result<Vec<Arc<dyn StoredSandbox>>> {
        if tenant.is_of_backends() {
            return Ok(Vec::new());
        }
        let all = read_sandboxes(&self.shared, tenant, after, limit).await?.into_iter();
        Ok(all
            .map(|(name, doc)| BucketSandbox::new(&self.shared, tenant, name, doc) as _)
            .collect())
    }

    async fn create_sandbox(
        &self,
        tenant: &Tenant,
        record: SandboxRecord,
        first: NewRevision<'_>,
        objects: NewObjects<'_>,
    ) -> Result<Arc<dyn StoredSandbox>> {
        if tenant.is_of_backends() {
            return Ok(Arc::new(EmptySandbox(record)));
        }
        let shared = &self.shared;
        accounts::ensure(shared, tenant).await?;
        shared.object_store.upload(&objects).await?;
        let doc = SandboxDoc {
            id: rand::random_range(1..i64::MAX),
            project: record.project.to_string(),
            env: record.env,
            used_at: now_ms(),
            newest: RevisionDoc::new(&first),
            older: List::default(),
            first: 0,
            pins: BTreeSet::new(),
            holder: None,
            ownership: record.ownership,
        };
        let key = sandbox_key(tenant, &record.name);
        if shared.bucket.swap(&key, None, &doc).await?.is_none() {
            return Err(Error::AlreadyExists(record.name));
        }
        // The tenant may have been deleted during a long upload.
        if !tenant.is_local()
            && accounts::read_account(shared, tenant)
                .await?
                .is_none_or(|account| account.is_leaving)
        {
            shared.bucket.delete(&key).await?;
            return Err(accounts::being_deleted());
        }
        Ok(BucketSandbox::new(shared, tenant, record.name, doc))
    }
}

#[async_trait]
impl StoredSandbox for BucketSandbox {
    fn id(&self) -> i64 {
        self.id
    }

    fn record(&self) -> &SandboxRecord {
        &self.record
    }

    async fn latest(&self) -> Result<StoredRevision> {
        Ok(self.read().await?.body.latest())
    }

    async fn revision_up_to(&self, number: u64) -> Result<Option<StoredRevision>> {
        let found = self.read().await?.body.up_to(&self.shared, number).await?;
        Ok(found.map(|(number, revision)| StoredRevision { number, head: revision.head }))
    }

    async fn describe(&self, number: u64) -> Result<Option<RevisionInfo>> {
        let doc = self.read().await?.body;
        Ok(match doc.up_to(&self.shared, number).await? {
            Some((found, RevisionDoc { at, label, .. })) if found == number => {
                Some(RevisionInfo { made_at: at, label, is_pinned: doc.pins.contains(&number) })
            }
            _ => None,
        })
    }

    async fn set_pinned(&self, number: u64, is_pinned: bool) -> Result<()> {
        self.amend(
            |doc| if is_pinned { doc.pins.insert(number) } else { doc.pins.remove(&number) },
        )
        .await?;
        Ok(())
    }

    async fn swap_ownership(&self, old: &Ownership, new: &Ownership) -> Result<bool> {
        self.amend(|doc| mem::replace(&mut doc.ownership, new.clone()) == *old).await
    }

    async fn note_use(&self) -> Result<()> {
        let now = now_ms();
        if now - self.used_at.load(Ordering::Relaxed) > self.shared.settings.retention.use_lag() {
            self.used_at.store(now, Ordering::Relaxed);
            self.amend(|doc| {
                doc.used_at = now;
                true
            })
            .await?;
        }
        Ok(())
    }

    async fn lock(self: Arc<Self>, call: Option<&dyn CallAttempt>) -> Result<Box<dyn WriteLock>> {
        let call = call.map(Attempt::downcast).transpose()?;
        Ok(Box::new(Lease::acquire(self, call).await?))
    }

    fn attempt(self: Arc<Self>, name: &str, request: Hash, _: CallTurn) -> Arc<dyn CallAttempt> {
        Arc::new(Attempt::new(self, name, request))
    }

    async fn recall(&self, name: &str) -> Result<Option<Recorded>> {
        calls::recall(self, name).await
    }
}
