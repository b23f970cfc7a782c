//! The tables `threads` and `thread_entries`.
//!
//! They share the sandboxes' database, so after a crash a thread is never ahead of the calls that
//! it tells of.

use std::ops::Range;

use async_trait::async_trait;
use rusqlite::{Connection, OptionalExtension, params};

use super::SqliteStorage;
use crate::{Result, storage::Threads, tenant::Tenant};

#[async_trait]
impl Threads for SqliteStorage {
    async fn append_thread(
        &self,
        tenant: &Tenant,
        name: &str,
        at: u64,
        entries: Vec<String>,
    ) -> Result<bool> {
        let tenant = tenant.clone();
        let name = name.to_owned();
        let append = move |conn: &Connection| {
            let id = match find(conn, &tenant, &name)? {
                Some((id, length)) if length == at => id,
                None if at == 0 => conn
                    .prepare_cached("INSERT INTO threads VALUES (NULL, ?, ?)")?
                    .insert([tenant.as_str(), &name])?,
                _ => return Ok(false),
            };
            let mut insert = conn.prepare_cached("INSERT INTO thread_entries VALUES (?, ?, ?)")?;
            for (number, entry) in (at..).zip(&entries) {
                insert.execute(params![id, number, entry])?;
            }
            Ok(true)
        };
        self.state.db.write_async(append).await
    }

    async fn thread_length(&self, tenant: &Tenant, name: &str) -> Result<u64> {
        let found = self.state.db.read(|conn| find(conn, tenant, name))?;
        Ok(found.map_or(0, |(_, length)| length))
    }

    async fn read_thread(
        &self,
        tenant: &Tenant,
        name: &str,
        range: Range<u64>,
    ) -> Result<Vec<String>> {
        let sql = "SELECT entry FROM threads JOIN thread_entries ON thread = id
                   WHERE tenant = ? AND name = ? AND number >= ? AND number < ? ORDER BY number";
        let values = params![tenant.as_str(), name, clamp(range.start), clamp(range.end)];
        self.state.db.rows(sql, values, |row| row.get(0))
    }

    async fn list_threads(
        &self,
        tenant: &Tenant,
        before: Option<&str>,
        limit: u64,
    ) -> Result<Option<Vec<String>>> {
        let db = &self.state.db;
        let below = match before {
            Some(name) => match db.read(|conn| find(conn, tenant, name))? {
                Some((id, _)) => id,
                None => return Ok(None),
            },
            None => i64::MAX,
        };
        let sql = "SELECT name FROM threads WHERE tenant = ? AND id < ? ORDER BY id DESC LIMIT ?";
        db.rows(sql, params![tenant.as_str(), below, clamp(limit)], |row| row.get(0)).map(Some)
    }

    async fn remove_thread(&self, tenant: &Tenant, name: &str) -> Result<()> {
        let tenant = tenant.clone();
        let name = name.to_owned();
        let remove = move |conn: &Connection| {
            if let Some((id, _)) = find(conn, &tenant, &name)? {
                conn.execute("DELETE FROM thread_entries WHERE thread = ?", [id])?;
                conn.execute("DELETE FROM threads WHERE id = ?", [id])?;
            }
            Ok(())
        };
        self.state.db.write_async(remove).await
    }
}

/// A thread's id and length.
fn find(conn: &Connection, tenant: &Tenant, name: &str) -> Result<Option<(i64, u64)>> {
    let sql = "SELECT id, ifnull((SELECT max(number) + 1 FROM thread_entries WHERE thread = id), 0)
               FROM threads WHERE tenant = ? AND name = ?";
    Ok(conn
        .prepare_cached(sql)?
        .query_row([tenant.as_str(), name], |row| row.try_into())
        .optional()?)
}

fn clamp(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
