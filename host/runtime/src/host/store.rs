//! Stores, as an embedder holds them.

use std::{fmt, sync::Arc};

use futures_util::future::BoxFuture;
use toolcell_sandbox::{Condition, StoreEntry, StorePage, Stores};

use super::{backend_projects, store_check};
use crate::{
    Result,
    call::{Action, CallInfo, CallOptions, Caller, Target, bytes_in, bytes_out},
    config::SQLITE,
    host::{Check, Host},
    policy::Access,
};

/// One store of one project: JSON text by key. Each write is a transaction of its own, and needs
/// no plugin's grant.
#[derive(Clone)]
pub struct Store {
    pub(crate) host: Host,
    pub(crate) project: Arc<str>,
    pub(crate) name: String,
}

impl Store {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The project that it belongs to.
    pub fn project(&self) -> &str {
        &self.project
    }

    /// What keeps it: `sqlite`, or the `backend` that the config gives it.
    pub fn backend(&self) -> &str {
        self.host.services.backends.of(&self.name).map_or(SQLITE, |(backend, _)| backend)
    }

    /// The value under a key. A stored `null` is a value like any other.
    pub fn get<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Option<StoreEntry>>> {
        Box::pin(async move {
            let caller = self.authorized(Action::ReadStore(&self.name)).await?;
            if caller.store_share == Access::None {
                return Ok(None);
            }
            let entry = self.begin().get(&self.name, key).await?;
            caller.count(
                &self.host.services,
                bytes_out(entry.as_ref().map_or(0, |entry| entry.value.len())),
            );
            Ok(entry)
        })
    }

    /// Stores JSON text verbatim, and returns its version.
    ///
    /// # Errors
    /// [`Conflict`](crate::ErrorKind::Conflict) if `condition` does not hold.
    pub async fn put(
        &self,
        key: &str,
        json: impl Into<String>,
        condition: Condition,
    ) -> Result<String> {
        self.put_text(key, json.into(), condition).await
    }

    /// Deletes a key, and returns whether it was there.
    pub fn delete<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<bool>> {
        Box::pin(async move {
            self.authorized(Action::WriteStore(&self.name)).await?;
            let mut stores = self.begin();
            let found = stores.delete(&self.name, key).await?;
            stores.commit().await?;
            Ok(found)
        })
    }

    /// Up to `limit` of the keys that start with `prefix`, in byte order, from the `cursor` of the
    /// page before. A page holds at most 1,000, and ends early after 4 MiB of values.
    pub fn list<'a>(
        &'a self,
        prefix: &'a str,
        cursor: Option<&'a str>,
        limit: usize,
    ) -> BoxFuture<'a, Result<StorePage>> {
        Box::pin(async move {
            let caller = self.authorized(Action::ReadStore(&self.name)).await?;
            if caller.store_share == Access::None {
                return Ok(StorePage::default());
            }
            let page = self.begin().list(&self.name, prefix, cursor, limit).await?;
            let size = page.entries.iter().map(|entry| entry.value.len()).sum();
            caller.count(&self.host.services, bytes_out(size));
            Ok(page)
        })
    }

    /// Deletes what was written at least `days` ago, then all but the newest `max_entries`.
    /// Returns how many went.
    pub fn prune(&self, max_entries: Option<u64>, days: Option<u32>) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async move {
            self.authorized(Action::WriteStore(&self.name)).await?;
            Ok(self.begin().prune_now(&self.name, max_entries, days).await?)
        })
    }

    /// Runs the conformance suite against this store's backend. Each rule gets a scratch project,
    /// which is emptied afterwards, and the store's retention is set aside.
    ///
    /// It stops, having written nothing more, if a scratch project can't be listed or is not empty.
    pub fn check(&self) -> BoxFuture<'_, Vec<Check>> {
        Box::pin(store_check::run(self))
    }

    fn put_text<'a>(
        &'a self,
        key: &'a str,
        json: String,
        condition: Condition,
    ) -> BoxFuture<'a, Result<String>> {
        Box::pin(async move {
            let caller = self.authorized(Action::WriteStore(&self.name)).await?;
            caller.count(&self.host.services, bytes_in(json.len()));
            let mut stores = self.begin();
            let version = stores.put(&self.name, key, json, condition).await?;
            stores.commit().await?;
            Ok(version)
        })
    }

    /// Deletes every key, a page at a time.
    pub(super) async fn clear(&self) -> Result<()> {
        let mut cursor = None;
        loop {
            let page = self.list("", cursor.as_deref(), 256).await?;
            let mut stores = self.begin();
            for entry in &page.entries {
                stores.delete(&self.name, &entry.key).await?;
            }
            stores.commit().await?;
            cursor = page.cursor;
            if cursor.is_none() {
                return Ok(());
            }
        }
    }

    pub(super) async fn authorized(&self, action: Action<'_>) -> Result<Caller> {
        if self.host.user().is_some() && self.host.services.backends.of(&self.name).is_some() {
            self.host.authorized(Some(action), Target::Tenant).await?;
            backend_projects::record_if_used(&self.host, &self.project, Some(&self.name)).await?;
        }
        let target = match action {
            Action::WriteStore(_) => Target::ProjectToWrite(&self.project),
            _ => Target::Project(&self.project),
        };
        self.host.authorized(Some(action), target).await
    }

    pub(super) fn begin(&self) -> Stores {
        let Host { services, principal, .. } = &self.host;
        let info = CallInfo::new(CallOptions::default());
        services.stores(&principal.tenant, Arc::clone(&self.project), &info)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store")
            .field("name", &self.name)
            .field("project", &self.project)
            .finish_non_exhaustive()
    }
}
