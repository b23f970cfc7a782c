//! The tables `store` and `store_sizes`, which hold the stores that have no backend.

use async_trait::async_trait;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::SqliteStorage;
use crate::{
    Result,
    settings::StoreSettings,
    storage::{
        EntryAge, Expected, PAGE_BYTES, Scope, StoreEntry, StoreTables, TableWrites, Write,
        version_conflict,
    },
    tenant::Tenant,
    util::{days_before, now_ms},
};

const SCOPE: &str = "tenant = ?1 AND project = ?2 AND store = ?3";
const SELECT: &str = "SELECT key, value, version, task_id, updated_at FROM store";

#[async_trait]
impl StoreTables for SqliteStorage {
    async fn get(
        &self,
        tenant: &Tenant,
        scope: Scope<'_>,
        key: &str,
    ) -> Result<Option<StoreEntry>> {
        self.state.db.read(|conn| StoreTable::new(tenant, scope).get(conn, key))
    }

    async fn list(
        &self,
        tenant: &Tenant,
        scope: Scope<'_>,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<(Vec<StoreEntry>, bool)> {
        self.state.db.read(|conn| StoreTable::new(tenant, scope).list(conn, prefix, after, limit))
    }

    async fn ages(&self, tenant: &Tenant, scope: Scope<'_>, after: &str) -> Result<Vec<EntryAge>> {
        self.state.db.read(|conn| StoreTable::new(tenant, scope).ages(conn, after))
    }

    async fn check(&self, writes: &[TableWrites<'_>]) -> Result<()> {
        self.state.db.read(|conn| {
            for store in writes {
                for (key, write) in &store.writes {
                    StoreTable::new(store.tenant, store.scope).admits(conn, key, write)?;
                }
            }
            Ok(())
        })
    }

    async fn commit(&self, writes: &[TableWrites<'_>]) -> Result<()> {
        self.state.db.write(|conn| apply(conn, writes))
    }
}

/// Makes a call's writes, inside the caller's database transaction.
pub(super) fn apply(conn: &Connection, writes: &[TableWrites<'_>]) -> Result<()> {
    for store in writes {
        StoreTable::new(store.tenant, store.scope).apply(conn, &store.writes, &store.settings)?;
    }
    Ok(())
}

/// One store of one project.
#[derive(Clone, Copy)]
struct StoreTable<'a> {
    tenant: &'a str,
    project: &'a str,
    store: &'a str,
}

fn read(row: &Row<'_>) -> rusqlite::Result<StoreEntry> {
    let (key, value, version, task_id, updated_at) = row.try_into()?;
    Ok(StoreEntry { key, value, version, task_id, updated_at })
}

impl<'a> StoreTable<'a> {
    fn new(tenant: &'a Tenant, scope: Scope<'a>) -> Self {
        Self { tenant: tenant.as_str(), project: scope.project, store: scope.store }
    }

    fn with(self, key: &'a str) -> [&'a str; 4] {
        [self.tenant, self.project, self.store, key]
    }

    fn get(self, conn: &Connection, key: &str) -> Result<Option<StoreEntry>> {
        let mut select = conn.prepare_cached(&format!("{SELECT} WHERE {SCOPE} AND key = ?4"))?;
        Ok(select.query_row(self.with(key), read).optional()?)
    }

    /// A page, and whether more follows.
    fn list(
        self,
        conn: &Connection,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<(Vec<StoreEntry>, bool)> {
        let comparison = if after.is_some() { ">" } else { ">=" };
        let sql = format!("{SELECT} WHERE {SCOPE} AND key {comparison} ?4 ORDER BY key");
        let mut select = conn.prepare_cached(&sql)?;
        let mut entries = Vec::new();
        let mut bytes = 0;
        for entry in select.query_map(self.with(after.unwrap_or(prefix)), read)? {
            let entry = entry?;
            let belongs = entry.key.starts_with(prefix);
            if !belongs || entries.len() >= limit || bytes >= PAGE_BYTES {
                return Ok((entries, belongs));
            }
            bytes += entry.value.len();
            entries.push(entry);
        }
        Ok((entries, false))
    }

    /// The ages of the next thousand entries after a key.
    fn ages(self, conn: &Connection, after: &str) -> Result<Vec<EntryAge>> {
        let sql = format!(
            "SELECT updated_at, rowid, key, version FROM store WHERE {SCOPE} AND key > ?4 ORDER BY key LIMIT 1000"
        );
        let mut select = conn.prepare_cached(&sql)?;
        let read = |row: &Row<'_>| {
            let (updated_at, sequence, key, version) = row.try_into()?;
            Ok(EntryAge { updated_at, sequence, key, version })
        };
        Ok(select.query_map(self.with(after), read)?.collect::<Result<_, _>>()?)
    }

    /// Whether a write is to be made. A conflict is an error.
    fn admits(self, conn: &Connection, key: &str, write: &Write) -> Result<bool> {
        let holds = write.expected == Expected::Anything
            || write.expected.holds(self.get(conn, key)?.as_ref());
        if holds || write.pruned { Ok(holds) } else { Err(version_conflict(self.store, key)) }
    }

    /// Makes the writes, and then drops what the store no longer keeps.
    fn apply(
        self,
        conn: &Connection,
        batch: &[(&str, &Write)],
        settings: &StoreSettings,
    ) -> Result<()> {
        let Self { tenant, project, store } = self;
        let mut growth = 0;
        for &(key, write) in batch {
            if !self.admits(conn, key, write)? {
                continue;
            }
            let delete = format!("DELETE FROM store WHERE {SCOPE} AND key = ?4");
            growth -= conn.prepare_cached(&delete)?.execute(self.with(key))? as i64;
            if let Some(StoreEntry { value, version, task_id, updated_at, .. }) = &write.entry {
                let mut insert =
                    conn.prepare_cached("INSERT INTO store VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
                growth += insert.execute(params![
                    tenant, project, store, key, version, task_id, updated_at, value
                ])? as i64;
            }
        }
        if let Some(days) = settings.ttl_days {
            let mut delete = conn
                .prepare_cached(&format!("DELETE FROM store WHERE {SCOPE} AND updated_at <= ?4"))?;
            growth -= delete.execute(params![
                tenant,
                project,
                store,
                days_before(now_ms().unsigned_abs(), days)
            ])? as i64;
        }
        if growth == 0 && settings.max_entries.is_none() {
            return Ok(());
        }
        let excess =
            self.grow(conn, growth)?.saturating_sub(settings.max_entries.unwrap_or(u64::MAX));
        if excess > 0 {
            let oldest = format!(
                "SELECT rowid FROM store WHERE {SCOPE} ORDER BY updated_at, rowid LIMIT ?4"
            );
            let mut delete =
                conn.prepare_cached(&format!("DELETE FROM store WHERE rowid IN ({oldest})"))?;
            self.grow(conn, -(delete.execute(params![tenant, project, store, excess])? as i64))?;
        }
        Ok(())
    }

    /// Changes the stored number of entries, and returns the new number.
    fn grow(self, conn: &Connection, by: i64) -> Result<u64> {
        let sql = "INSERT INTO store_sizes VALUES (?, ?, ?, ?)
                   ON CONFLICT DO UPDATE SET entries = entries + excluded.entries RETURNING entries";
        Ok(conn
            .prepare_cached(sql)?
            .query_row(params![self.tenant, self.project, self.store, by], |row| row.get(0))?)
    }
}
