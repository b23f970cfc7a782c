//! JSON values by tenant, project, store name and key.

mod backend;
mod batch;
mod buffer;
mod entry;
mod prune;
mod table;
mod trace;

use std::{collections::VecDeque, ops::Bound, sync::Arc};

pub use backend::{Answer, Backends, Scope};
pub(crate) use batch::Batch;
pub use buffer::Write;
pub use entry::{Condition, Expected, StoreEntry, StorePage};
use rusqlite::Connection;

use self::{buffer::Buffer, table::Table, trace::Tracing};
use crate::{
    Error, Exceeded, OTHER_STORES, Result, StoreSettings, Tenant,
    state::check_name,
    storage::{Storage, off_executor},
    time::now_ms,
    tree::Hash,
};

const PAGE_ENTRIES: usize = 1000;
const DAY: u64 = 86_400_000;
const PAGE_BYTES: usize = 4 << 20;

/// A project's stores as one call sees them: committed values under its own writes.
/// Each method is the WIT function of the same name, where its contract is written.
pub struct Stores {
    storage: Arc<Storage>,
    backends: Option<Box<dyn Backends>>,
    tenant: Tenant,
    project: Arc<str>,
    task: Arc<str>,
    retains: bool,
    tracing: Option<Box<Tracing>>,
    pub(crate) buffer: Buffer,
}

impl Stores {
    pub(crate) fn tenant(&self) -> &Tenant {
        &self.tenant
    }

    pub(crate) fn new(
        storage: Arc<Storage>,
        tenant: Tenant,
        project: Arc<str>,
        task: Arc<str>,
    ) -> Self {
        Self {
            storage,
            backends: None,
            tenant,
            project,
            task,
            retains: true,
            tracing: None,
            buffer: Buffer::default(),
        }
    }

    /// Says how the stores that have a backend are reached.
    pub fn connect(&mut self, backends: Box<dyn Backends>) {
        self.backends = Some(backends);
    }

    /// Sets the stores' `max_entries` and `ttl_days` aside.
    pub fn keep_all(self) -> Self {
        Self { retains: false, ..self }
    }

    /// The value under a key.
    pub async fn get(&self, store: &str, key: &str) -> Result<Option<StoreEntry>> {
        self.check_key(store, key)?;
        match self.buffer.get(store, key) {
            Some(write) => Ok(write.entry.clone()),
            None => {
                Ok(self.committed(store, key).await?.filter(|entry| self.is_live(store, entry)))
            }
        }
    }

    /// Stores JSON text, and returns its version.
    pub async fn put(
        &mut self,
        store: &str,
        key: &str,
        value: String,
        condition: Condition,
    ) -> Result<String> {
        self.check_key(store, key)?;
        self.check_sole_backend(store)?;
        self.check_value(&value)?;
        let keeps_versions = self.keeps_versions(store).await?;
        let expected = self.expect(store, key, &condition, keeps_versions).await?;
        let (number, updated_at) = match &mut self.tracing {
            Some(tracing) => (tracing.next_version(), tracing.now),
            None => (rand::random(), now_ms().unsigned_abs()),
        };
        let version = if keeps_versions { format!("{number:016x}") } else { version_of(&value) };
        let task_id = self.task.to_string();
        let entry =
            StoreEntry { key: key.into(), value, version: version.clone(), task_id, updated_at };
        self.write(store, key, Some(entry), expected).map(|()| version)
    }

    /// Deletes a key, and returns whether it was there.
    pub async fn delete(&mut self, store: &str, key: &str) -> Result<bool> {
        self.check_sole_backend(store)?;
        let found = self.get(store, key).await?.is_some();
        if found {
            self.write(store, key, None, Expected::Anything)?;
        }
        Ok(found)
    }

    /// A page of the keys that start with `prefix`.
    pub async fn list(
        &self,
        store: &str,
        prefix: &str,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<StorePage> {
        check_name("store", store)?;
        let (limit, after) =
            (limit.clamp(1, PAGE_ENTRIES), cursor.filter(|cursor| *cursor >= prefix));
        let own =
            self.buffer.entries(store, after.map_or(Bound::Included(prefix), Bound::Excluded));
        let mut own = own.peekable();
        let (mut rows, mut more) = (VecDeque::new(), true);
        let (mut after, mut wanted) = (after.map(String::from), limit);

        let (mut page, mut bytes) = (StorePage::default(), 0);
        loop {
            let is_full = page.entries.len() >= limit || bytes >= PAGE_BYTES;
            // With nothing to hide any of the rows that follow, it is enough to know that some do.
            let is_all_shown = self.buffer.is_empty() && self.settings(store).ttl_days.is_none();
            while rows.is_empty() && more && !(is_full && is_all_shown) {
                let found;
                (found, more) =
                    self.committed_page(store, prefix, after.as_deref(), wanted).await?;
                (after, wanted) =
                    (found.last().map(|last| last.key.clone()), PAGE_ENTRIES.min(wanted * 2));
                rows.extend(found);
                rows.retain(|row| {
                    self.buffer.get(store, &row.key).is_none() && self.is_live(store, row)
                });
            }
            let first = own.next_if(|own| {
                own.key.starts_with(prefix) && rows.front().is_none_or(|row| own.key < row.key)
            });
            match first.cloned().or_else(|| rows.pop_front()) {
                Some(entry) if !is_full => {
                    bytes += entry.value.len();
                    page.entries.push(entry);
                }
                next => {
                    let last = page.entries.last().filter(|_| next.is_some() || more);
                    page.cursor = last.map(|last| last.key.clone());
                    return Ok(page);
                }
            }
        }
    }

    /// Commits writes that were made outside any sandbox.
    pub async fn commit(self) -> Result<()> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        off_executor(async move {
            self.send(None).await?;
            self.settle(self.storage.db.write(|conn| self.save(conn))).await
        })
        .await
    }

    /// Writes to the stores in SQLite.
    pub(crate) fn save(&self, conn: &Connection) -> Result<()> {
        self.local().try_for_each(|store| {
            self.table(store).apply(conn, self.buffer.batch(store), &self.settings(store))
        })
    }

    /// Fails if [`Self::save`] would meet a conflict now.
    fn check(&self, conn: &Connection) -> Result<()> {
        self.local().try_for_each(|store| {
            let admits = |(key, write)| self.table(store).admits(conn, key, write).map(drop);
            self.buffer.batch(store).into_iter().try_for_each(admits)
        })
    }

    fn local(&self) -> impl Iterator<Item = &str> {
        self.buffer.stores().filter(|store| !self.settings(store).has_backend)
    }

    fn table<'a>(&'a self, store: &'a str) -> Table<'a> {
        Table { tenant: self.tenant.as_str(), project: &self.project, store }
    }

    fn settings(&self, store: &str) -> StoreSettings {
        let stores = &self.storage.settings.stores;
        let settings =
            stores.get(store).or_else(|| stores.get(OTHER_STORES)).copied().unwrap_or_default();
        if self.retains {
            settings
        } else {
            StoreSettings { max_entries: None, ttl_days: None, ..settings }
        }
    }

    /// An entry is out of sight from when it expires, though only a write deletes it.
    fn is_live(&self, store: &str, entry: &StoreEntry) -> bool {
        self.settings(store)
            .ttl_days
            .is_none_or(|days| entry.updated_at == 0 || entry.updated_at > cutoff(days))
    }

    async fn keeps_versions(&self, store: &str) -> Result<bool> {
        match self.backend(store)? {
            Some((backend, scope)) => backend.keeps_versions(scope).await,
            None => Ok(true),
        }
    }

    async fn committed(&self, store: &str, key: &str) -> Result<Option<StoreEntry>> {
        let mut found = match self.backend(store)? {
            Some((backend, scope)) => backend.get(scope, key).await?,
            None => self.storage.db.read(|conn| self.table(store).get(conn, key))?,
        };
        self.receive(store, found.as_mut_slice()).await.map(|()| found)
    }

    async fn committed_page(
        &self,
        store: &str,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<(Vec<StoreEntry>, bool)> {
        let (mut found, more) = match self.backend(store)? {
            Some((backend, scope)) => backend.list(scope, prefix, after, limit).await?,
            None => {
                self.storage.db.read(|conn| self.table(store).list(conn, prefix, after, limit))?
            }
        };
        self.receive(store, &mut found).await.map(|()| (found, more))
    }

    /// All that is read passes here.
    async fn receive(&self, store: &str, entries: &mut [StoreEntry]) -> Result<()> {
        if !self.keeps_versions(store).await? {
            entries.iter_mut().for_each(|entry| entry.version = version_of(&entry.value));
        }
        self.saw(store, entries);
        Ok(())
    }

    /// Checks a condition, and says what has to be found at commit for it to hold then too.
    async fn expect(
        &self,
        store: &str,
        key: &str,
        condition: &Condition,
        keeps_versions: bool,
    ) -> Result<Expected> {
        let (holds, expected) = match self.buffer.get(store, key) {
            _ if *condition == Condition::Always => (true, Expected::Anything),
            Some(write) => (condition.holds(write.entry.as_ref()), write.expected.clone()),
            None => {
                let found = self.committed(store, key).await?;
                let holds =
                    condition.holds(found.as_ref().filter(|entry| self.is_live(store, entry)));
                let unchanged = |entry: StoreEntry| match keeps_versions {
                    true => Expected::Version(entry.version),
                    false => Expected::Value(entry.value),
                };
                (holds, found.map_or(Expected::Absent, unchanged))
            }
        };
        if holds { Ok(expected) } else { Err(conflict(store, key)) }
    }

    fn write(
        &mut self,
        store: &str,
        key: &str,
        entry: Option<StoreEntry>,
        expected: Expected,
    ) -> Result<()> {
        self.buffer.write((store, key), entry, expected, self.storage.settings.limits.store_batch)
    }

    /// Of two batches, the second could be refused when the first can't be taken back.
    fn check_sole_backend(&self, store: &str) -> Result<()> {
        match self.to_send().filter(|other| *other != store && self.settings(store).has_backend) {
            Some(other) => Err(Error::Invalid(format!(
                "a call can write to only one store that has a backend, and this one has written to `{other}`; \
                 write to `{store}` in another call"
            ))),
            None => Ok(()),
        }
    }

    fn check_value(&self, value: &str) -> Result<()> {
        let limit = self.storage.settings.limits.store_value;
        if value.len() as u64 > limit {
            return Err(Error::TooLarge(Exceeded::bytes("the value", limit, "limits.store_value")));
        }
        let parsed = serde_json::from_str::<serde::de::IgnoredAny>(value).map(drop);
        parsed.map_err(|error| {
            Error::Invalid(format!("the value is not JSON ({error}); put text in double quotes"))
        })
    }

    fn check_key(&self, store: &str, key: &str) -> Result<()> {
        check_name("store", store)?;
        let limit = self.storage.settings.limits.store_key;
        match key.len() as u64 {
            0 => Err(Error::Invalid("the key is empty".into())),
            len if len > limit => {
                Err(Error::TooLarge(Exceeded::bytes("the key", limit, "limits.store_key")))
            }
            _ => Ok(()),
        }
    }
}

/// For a backend that keeps no versions.
fn version_of(value: &str) -> String {
    format!("{:.32}", Hash::of(value.trim().as_bytes()).to_string())
}

/// The time at or before which an entry is `days` old.
fn cutoff(days: u32) -> u64 {
    now_ms().unsigned_abs().saturating_sub(u64::from(days) * DAY)
}

fn conflict(store: &str, key: &str) -> Error {
    Error::Conflict(format!(
        "`{key}` in the store `{store}` is not at the expected version; get it again and retry"
    ))
}
