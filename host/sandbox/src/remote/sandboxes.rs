//! A sandbox's one document: what it was made with, its revisions, and whose turn it is to write.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::{AT_ONCE, Document, Remote, claim::Holder};
use crate::{
    Error, Label, Result, Sandbox, Tenant,
    revision::{Head, StoredRevision},
    state::check_name,
    storage::Storage,
    time::now_ms,
    tree::{List, Objects},
};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Top {
    /// Random, so that a stale handle can't reach a successor of the same name.
    pub(crate) id: i64,
    pub(crate) project: String,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) used_at: i64,
    pub(super) newest: Kept,
    /// The revisions before that, by number. Those before `first` are gone, unless they are pinned.
    pub(super) older: List<Kept>,
    pub(super) first: u64,
    pub(crate) pins: BTreeSet<u64>,
    pub(super) holder: Option<Holder>,
}

/// A revision, but for its number.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Kept {
    pub(crate) at: i64,
    pub(crate) label: Label,
    pub(crate) head: Head,
}

impl Kept {
    /// Uploads what a head has that is new.
    pub(super) async fn upload(
        objects: &mut Objects,
        mut head: Head,
        label: Label,
    ) -> Result<Self> {
        head.table.settle(objects).await?;
        objects.upload(head.table.links()).await?;
        Ok(Self { at: now_ms(), label, head })
    }
}

impl Top {
    pub(crate) fn latest(&self) -> StoredRevision {
        StoredRevision {
            sandbox: self.id,
            number: self.older.len(),
            head: self.newest.head.clone(),
        }
    }

    /// The newest of the revisions up to `number`.
    pub(crate) async fn at_most(
        &self,
        storage: &Arc<Storage>,
        number: u64,
    ) -> Result<Option<(u64, Kept)>> {
        let number = match self.pins.range(..=number).next_back() {
            _ if number >= self.older.len() => {
                return Ok(Some((self.older.len(), self.newest.clone())));
            }
            _ if number >= self.first => number,
            Some(pinned) => *pinned,
            None => return Ok(None),
        };
        Ok(self.older.read(&mut Objects::new(Arc::clone(storage)), number..number + 1).await?.pop())
    }

    /// Makes a revision the newest.
    pub(super) async fn advance(&mut self, storage: &Arc<Storage>, next: Kept) -> Result<()> {
        let previous = std::mem::replace(&mut self.newest, next);
        self.older.extend(&mut Objects::new(Arc::clone(storage)), [previous]).await
    }
}

/// Which sandbox is meant.
#[derive(Clone)]
pub(crate) struct Address {
    pub(super) tenant: Tenant,
    pub(super) name: String,
    pub(crate) id: i64,
}

impl Address {
    pub(super) fn key(&self) -> String {
        key(&self.tenant, &self.name)
    }
}

impl Sandbox {
    pub(crate) fn address(&self) -> Address {
        Address { tenant: self.tenant().clone(), name: self.name().into(), id: self.0.id }
    }
}

fn key(tenant: &Tenant, name: &str) -> String {
    format!("sandboxes/{tenant}/{name}")
}

impl Remote {
    pub(crate) async fn find_sandbox(&self, tenant: &Tenant, name: &str) -> Result<Option<Top>> {
        if check_name("sandbox", name).is_err() {
            return Ok(None);
        }
        Ok(self.read(&key(tenant, name)).await?.map(|found| found.body))
    }

    pub(crate) async fn top(&self, address: &Address) -> Result<Document<Top>> {
        let found = self.read::<Top>(&address.key()).await?;
        found
            .filter(|found| found.body.id == address.id)
            .ok_or_else(|| Error::NoSandbox(address.name.clone()))
    }

    /// Up to `limit`, in name order.
    pub(crate) async fn sandboxes(
        &self,
        tenant: &Tenant,
        after: &str,
        limit: u32,
    ) -> Result<Vec<(String, Top)>> {
        let names = self.page(&format!("sandboxes/{tenant}"), after, limit as usize).await?;
        let read = |found: super::Listed| async move {
            Ok(self.find_sandbox(tenant, &found.name).await?.map(|top| (found.name, top)))
        };
        let found: Result<Vec<_>> =
            stream::iter(names).map(read).buffered(AT_ONCE).try_collect().await;
        Ok(found?.into_iter().flatten().collect())
    }

    /// Returns its id.
    pub(crate) async fn add_sandbox(
        &self,
        (tenant, name): (&Tenant, &str),
        (project, env): (String, BTreeMap<String, String>),
        mut fs: crate::Fs,
        label: Label,
    ) -> Result<i64> {
        self.arrive(tenant).await?;
        let newest = Kept::upload(&mut fs.objects, fs.head.clone(), label).await?;
        let (id, used_at, (older, first, pins, holder)) =
            (rand::random_range(1..i64::MAX), now_ms(), Default::default());
        let top = Top { id, project, env, used_at, newest, older, first, pins, holder };
        let made = self.swap(&key(tenant, name), None, &top).await?;
        made.ok_or_else(|| Error::AlreadyExists(name.into()))?;
        // An upload can take longer than a tenant's removal.
        if !tenant.is_local()
            && self.account(tenant).await?.is_none_or(|account| account.is_leaving)
        {
            self.delete(&key(tenant, name)).await?;
            return Err(super::tenants::leaving());
        }
        Ok(id)
    }

    /// For a change that need not wait for its turn.
    pub(crate) async fn amend(&self, address: &Address, change: impl Fn(&mut Top)) -> Result<()> {
        let change = |top: Option<Top>| {
            let mut top = top.filter(|top| top.id == address.id)?;
            change(&mut top);
            Some(top)
        };
        self.update(&address.key(), change).await.map(drop)
    }
}
