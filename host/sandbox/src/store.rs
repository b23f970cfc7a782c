//! JSON values by tenant, project, store name and key.

use std::{collections::BTreeMap, ops::Bound, sync::Arc};

use rusqlite::{Connection, OptionalExtension, Row, params};

use crate::{
    Error, Exceeded, Result, Tenant,
    pace::Pace,
    state::check_name,
    storage::{Storage, off_executor},
    time::now_ms,
};

const PAGE_ENTRIES: usize = 1000;
const PAGE_BYTES: usize = 4 << 20;

/// What a write is charged on top of its key and value.
const OVERHEAD: u64 = 128;

const SCOPE: &str = "tenant = ?1 AND project = ?2 AND store = ?3";
const SELECT: &str = "SELECT key, value, version, task_id, updated_at FROM store";

/// A stored value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoreEntry {
    /// Its key.
    pub key: String,
    /// JSON text, exactly as it was put.
    pub value: String,
    /// Opaque, and different after every put.
    pub version: String,
    /// The task that wrote it.
    pub task_id: String,
    /// Milliseconds since 1970.
    pub updated_at: u64,
}

impl StoreEntry {
    fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        let (key, value, version, task_id, updated_at) = row.try_into()?;
        Ok(Self { key, value, version, task_id, updated_at })
    }
}

/// One page of a store, in key order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StorePage {
    /// The entries.
    pub entries: Vec<StoreEntry>,
    /// Leads to the next page. None on the last.
    pub cursor: Option<String>,
}

/// When a put may happen.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Condition {
    /// In any case.
    Always,
    /// Only if the key is not there.
    Absent,
    /// Only if the key has this version.
    Version(String),
}

impl Condition {
    fn holds(&self, entry: Option<&StoreEntry>) -> bool {
        match self {
            Self::Always => true,
            Self::Absent => entry.is_none(),
            Self::Version(version) => entry.is_some_and(|entry| entry.version == *version),
        }
    }
}

struct Write {
    /// None deletes.
    entry: Option<StoreEntry>,
    /// What must hold of the committed value when this is committed.
    condition: Condition,
    /// A prune's deletion is dropped, not refused, if the key has been written since.
    pruned: bool,
    order: u64,
}

/// What it takes to go back to a savepoint.
struct Mark {
    bytes: u64,
    /// By store and key, what the first write since has replaced.
    replaced: BTreeMap<(String, String), Option<Write>>,
}

/// A project's stores as one call sees them: committed values under its own writes.
/// Each method is the WIT function of the same name, where its contract is written.
pub struct Stores {
    storage: Arc<Storage>,
    tenant: Tenant,
    project: Arc<str>,
    task: Arc<str>,
    writes: BTreeMap<String, BTreeMap<String, Write>>,
    /// Counts every write, also those that a later one replaced.
    order: u64,
    bytes: u64,
    marks: Vec<Mark>,
}

impl Stores {
    pub(crate) fn new(
        storage: Arc<Storage>,
        tenant: Tenant,
        project: Arc<str>,
        task: Arc<str>,
    ) -> Self {
        Self {
            storage,
            tenant,
            project,
            task,
            writes: BTreeMap::new(),
            order: 0,
            bytes: 0,
            marks: Vec::new(),
        }
    }

    /// The value under a key.
    pub fn get(&self, store: &str, key: &str) -> Result<Option<StoreEntry>> {
        check_name("store", store)?;
        self.check_key(key)?;
        match self.written(store, key) {
            Some(write) => Ok(write.entry.clone()),
            None => self.storage.db.read(|conn| self.committed(conn, store, key)),
        }
    }

    /// Stores JSON text, and returns its version.
    pub fn put(
        &mut self,
        store: &str,
        key: &str,
        value: String,
        condition: Condition,
    ) -> Result<String> {
        check_name("store", store)?;
        self.check_key(key)?;
        let limit = self.storage.settings.limits.store_value;
        if value.len() as u64 > limit {
            return Err(Error::TooLarge(Exceeded::bytes("the value", limit, "limits.store_value")));
        }
        if let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(&value) {
            return Err(Error::Invalid(format!(
                "the value is not JSON ({error}); put text in double quotes"
            )));
        }
        if condition != Condition::Always && !condition.holds(self.get(store, key)?.as_ref()) {
            return Err(conflict(store, key));
        }
        let version = format!("{:016x}", rand::random::<u64>());
        let (task_id, updated_at) = (self.task.to_string(), now_ms().unsigned_abs());
        let entry =
            StoreEntry { key: key.into(), value, version: version.clone(), task_id, updated_at };
        self.buffer(store, key, Some(entry), condition)?;
        Ok(version)
    }

    /// Deletes a key, and returns whether it was there.
    pub fn delete(&mut self, store: &str, key: &str) -> Result<bool> {
        let found = self.get(store, key)?.is_some();
        if found {
            self.buffer(store, key, None, Condition::Always)?;
        }
        Ok(found)
    }

    /// A page of the keys that start with `prefix`.
    pub fn list(
        &self,
        store: &str,
        prefix: &str,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<StorePage> {
        check_name("store", store)?;
        let after = cursor.filter(|cursor| *cursor >= prefix);
        let start = after.map_or(Bound::Included(prefix), Bound::Excluded);
        let own = self
            .writes
            .get(store)
            .into_iter()
            .flat_map(|writes| writes.range::<str, _>((start, Bound::Unbounded)));
        let mut own = own.filter_map(|(_, write)| write.entry.as_ref()).peekable();
        self.storage.db.read(|conn| {
            let comparison = if after.is_some() { ">" } else { ">=" };
            let mut select = conn.prepare_cached(&format!(
                "{SELECT} WHERE {SCOPE} AND key {comparison} ?4 ORDER BY key"
            ))?;
            let rows = select.query_map(
                [self.tenant.as_str(), &self.project, store, after.unwrap_or(prefix)],
                StoreEntry::read,
            )?;
            let replaced = |row: &rusqlite::Result<StoreEntry>| {
                row.as_ref().is_ok_and(|row| self.written(store, &row.key).is_some())
            };
            let mut rows = rows.filter(|row| !replaced(row)).peekable();

            let (mut page, mut bytes) = (StorePage::default(), 0);
            loop {
                let first = |own: &&StoreEntry| {
                    rows.peek().is_none_or(|row| row.as_ref().is_ok_and(|row| own.key < row.key))
                };
                let next =
                    own.next_if(first).cloned().map(Ok).or_else(|| rows.next()).transpose()?;
                let Some(entry) = next.filter(|entry| entry.key.starts_with(prefix)) else {
                    return Ok(page);
                };
                if page.entries.len() >= limit.clamp(1, PAGE_ENTRIES) || bytes >= PAGE_BYTES {
                    page.cursor = page.entries.last().map(|last| last.key.clone());
                    return Ok(page);
                }
                bytes += entry.value.len();
                page.entries.push(entry);
            }
        })
    }

    /// Deletes what is older than `days`, and all but the newest `max_entries`. Returns how many.
    pub async fn prune(
        &mut self,
        store: &str,
        max_entries: Option<u64>,
        days: Option<u32>,
    ) -> Result<u64> {
        check_name("store", store)?;
        // Oldest first: (order of writing, key, version, time).
        let mut entries: Vec<((bool, u64), String, String, u64)> = Vec::new();
        let (mut after, mut pace) = (String::new(), Pace::default());
        loop {
            let rows: Vec<(u64, String, String, u64)> = self.storage.db.read(|conn| {
                let sql = format!("SELECT rowid, key, version, updated_at FROM store WHERE {SCOPE} AND key > ?4 ORDER BY key LIMIT {PAGE_ENTRIES}");
                let mut select = conn.prepare_cached(&sql)?;
                let rows = select.query_map([self.tenant.as_str(), &self.project, store, &after], |row| row.try_into())?;
                Ok(rows.collect::<Result<_, _>>()?)
            })?;
            let Some((_, last, ..)) = rows.last() else { break };
            after.clone_from(last);
            let untouched =
                rows.into_iter().filter(|(_, key, ..)| self.written(store, key).is_none());
            entries.extend(
                untouched.map(|(rowid, key, version, at)| ((false, rowid), key, version, at)),
            );
            pace.step(PAGE_BYTES).await;
        }
        for write in self.writes.get(store).into_iter().flat_map(BTreeMap::values) {
            entries.extend(write.entry.iter().map(|own| {
                ((true, write.order), own.key.clone(), own.version.clone(), own.updated_at)
            }));
        }
        entries.sort_unstable();

        let cutoff =
            days.map(|days| now_ms().unsigned_abs().saturating_sub(u64::from(days) * 86_400_000));
        let (mut pruned, kept): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|(.., at)| cutoff.is_some_and(|cutoff| *at <= cutoff));
        let excess = max_entries.map_or(0, |most| (kept.len() as u64).saturating_sub(most));
        pruned.extend(kept.into_iter().take(excess as usize));
        let count = pruned.len() as u64;
        for ((own, _), key, version, _) in pruned {
            if own {
                self.buffer(store, &key, None, Condition::Always)?;
            } else {
                // Not charged: there are no more of these than the store holds.
                let write = Write {
                    entry: None,
                    condition: Condition::Version(version),
                    pruned: true,
                    order: 0,
                };
                self.set(store, &key, write);
            }
        }
        Ok(count)
    }

    /// Commits writes that were made outside any sandbox.
    pub async fn commit(self) -> Result<()> {
        if self.is_clean() {
            return Ok(());
        }
        off_executor(async move { self.storage.db.write(|conn| self.save(conn)) }).await
    }

    pub(crate) fn is_clean(&self) -> bool {
        self.writes.is_empty()
    }

    /// Roughly what a commit would write.
    pub(crate) fn bytes(&self) -> u64 {
        self.bytes + self.writes.values().map(|writes| writes.len() as u64 * OVERHEAD).sum::<u64>()
    }

    pub(crate) fn save(&self, conn: &Connection) -> Result<()> {
        let (tenant, project) = (self.tenant.as_str(), &*self.project);
        for (store, writes) in &self.writes {
            let mut writes = Vec::from_iter(writes);
            writes.sort_by_key(|(_, write)| write.order);
            for (key, Write { entry, condition, pruned, .. }) in writes {
                if *condition != Condition::Always
                    && !condition.holds(self.committed(conn, store, key)?.as_ref())
                {
                    if *pruned {
                        continue;
                    }
                    return Err(conflict(store, key));
                }
                match entry {
                    Some(StoreEntry { value, version, task_id, updated_at, .. }) => conn
                        .prepare_cached(
                            "INSERT OR REPLACE INTO store VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                        )?
                        .execute(params![
                            tenant, project, store, key, version, task_id, updated_at, value
                        ])?,
                    None => conn
                        .prepare_cached(&format!("DELETE FROM store WHERE {SCOPE} AND key = ?4"))?
                        .execute([tenant, project, store, key])?,
                };
            }
        }
        Ok(())
    }

    fn written(&self, store: &str, key: &str) -> Option<&Write> {
        self.writes.get(store)?.get(key)
    }

    fn committed(&self, conn: &Connection, store: &str, key: &str) -> Result<Option<StoreEntry>> {
        let mut select = conn.prepare_cached(&format!("{SELECT} WHERE {SCOPE} AND key = ?4"))?;
        Ok(select
            .query_row([self.tenant.as_str(), &self.project, store, key], StoreEntry::read)
            .optional()?)
    }

    fn buffer(
        &mut self,
        store: &str,
        key: &str,
        entry: Option<StoreEntry>,
        condition: Condition,
    ) -> Result<()> {
        let weigh = |entry: &Option<StoreEntry>| {
            (key.len() + entry.as_ref().map_or(0, |entry| entry.value.len())) as u64 + OVERHEAD
        };
        let earlier = self.written(store, key);
        let bytes = self.bytes
            - earlier.filter(|write| !write.pruned).map_or(0, |write| weigh(&write.entry))
            + weigh(&entry);
        let limit = self.storage.settings.limits.store_batch;
        if bytes > limit {
            return Err(Error::Quota(Exceeded::bytes(
                "what this call writes to stores",
                limit,
                "limits.store_batch",
            )));
        }
        // Only the call's first write to a key is about the committed value.
        let condition = match earlier {
            Some(write) if write.pruned && condition == Condition::Always => condition,
            Some(write) => write.condition.clone(),
            None => condition,
        };
        (self.bytes, self.order) = (bytes, self.order + 1);
        let write = Write { entry, condition, pruned: false, order: self.order };
        self.set(store, key, write);
        Ok(())
    }

    fn set(&mut self, store: &str, key: &str, write: Write) {
        let replaced = self.writes.entry(store.into()).or_default().insert(key.into(), write);
        if let Some(mark) = self.marks.last_mut() {
            mark.replaced.entry((store.into(), key.into())).or_insert(replaced);
        }
    }

    pub(crate) fn mark(&mut self) -> usize {
        self.marks.push(Mark { bytes: self.bytes, replaced: BTreeMap::new() });
        self.marks.len() - 1
    }

    /// Drops the marks from this one on, and keeps what was written since.
    pub(crate) fn keep(&mut self, mark: usize) {
        let inner = self.marks.split_off(mark);
        if let Some(outer) = self.marks.last_mut() {
            for (key, replaced) in inner.into_iter().flat_map(|mark| mark.replaced) {
                outer.replaced.entry(key).or_insert(replaced);
            }
        }
    }

    pub(crate) fn undo(&mut self, mark: usize) {
        self.keep(mark + 1);
        let Some(Mark { bytes, replaced }) = self.marks.pop() else { return };
        for ((store, key), earlier) in replaced {
            let writes = self.writes.entry(store).or_default();
            match earlier {
                Some(write) => writes.insert(key, write),
                None => writes.remove(&key),
            };
        }
        self.writes.retain(|_, writes| !writes.is_empty());
        self.bytes = bytes;
    }

    fn check_key(&self, key: &str) -> Result<()> {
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

fn conflict(store: &str, key: &str) -> Error {
    Error::Conflict(format!(
        "`{key}` in the store `{store}` is not at the expected version; get it again and retry"
    ))
}
