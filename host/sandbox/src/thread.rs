//! Append-only lists of text, in which agent sessions keep their threads.
//!
//! They share the sandboxes' database, so that after any crash a thread is never ahead of the
//! calls that it tells of.

use std::ops::Range;

use rusqlite::{Connection, OptionalExtension, params};

use crate::{Error, Result, State, Tenant, check_name};

impl State {
    /// Adds entries to a thread that has exactly `at` so far, or returns false. At 0 it makes one.
    pub async fn append_thread(
        &self,
        tenant: &Tenant,
        name: &str,
        at: u64,
        entries: Vec<String>,
    ) -> Result<bool> {
        if let Some(remote) = self.remote() {
            return Box::pin(remote.append_thread(&self.0.storage, (tenant, name), at, entries))
                .await;
        }
        let (tenant, name) = (tenant.clone(), name.to_owned());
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
        self.0.storage.write(append).await
    }

    /// How many entries a thread has. One that does not exist has none.
    pub async fn thread_length(&self, tenant: &Tenant, name: &str) -> Result<u64> {
        if let Some(remote) = self.remote() {
            return Box::pin(remote.thread_length(tenant, name)).await;
        }
        let found = self.0.storage.db.read(|conn| find(conn, tenant, name))?;
        Ok(found.map_or(0, |(_, length)| length))
    }

    /// Those of a thread's entries that lie in `range`.
    pub async fn read_thread(
        &self,
        tenant: &Tenant,
        name: &str,
        range: Range<u64>,
    ) -> Result<Vec<String>> {
        if let Some(remote) = self.remote() {
            return Box::pin(remote.read_thread(&self.0.storage, (tenant, name), range)).await;
        }
        let sql = "SELECT entry FROM threads JOIN thread_entries ON thread = id
                   WHERE tenant = ? AND name = ? AND number >= ? AND number < ? ORDER BY number";
        let [start, end] = [range.start, range.end].map(clamp);
        self.0.storage.db.read(|conn| {
            let mut select = conn.prepare_cached(sql)?;
            let rows =
                select.query_map(params![tenant.as_str(), name, start, end], |row| row.get(0));
            Ok(rows?.collect::<Result<_, _>>()?)
        })
    }

    /// The names of up to `limit` threads, newest first: the newest of all, or those before one.
    pub async fn threads(
        &self,
        tenant: &Tenant,
        before: Option<&str>,
        limit: u64,
    ) -> Result<Vec<String>> {
        let missing = || {
            let name = before.unwrap_or_default();
            Error::Invalid(format!(
                "there is no session `{name:.128}` to list from; start again from the newest"
            ))
        };
        if let Some(remote) = self.remote() {
            before
                .iter()
                .try_for_each(|name| check_name("session", name).map_err(|_| missing()))?;
            return remote.threads(tenant, before, limit).await?.ok_or_else(missing);
        }
        let sql = "SELECT name FROM threads WHERE tenant = ? AND id < ? ORDER BY id DESC LIMIT ?";
        self.0.storage.db.read(|conn| {
            let below = match before {
                Some(name) => find(conn, tenant, name)?.ok_or_else(missing)?.0,
                None => i64::MAX,
            };
            let mut select = conn.prepare_cached(sql)?;
            let rows =
                select.query_map(params![tenant.as_str(), below, clamp(limit)], |row| row.get(0));
            Ok(rows?.collect::<Result<_, _>>()?)
        })
    }

    /// Removes a thread, if there is one.
    pub async fn remove_thread(&self, tenant: &Tenant, name: &str) -> Result<()> {
        if let Some(remote) = self.remote() {
            return remote.remove_thread(tenant, name).await;
        }
        let (tenant, name) = (tenant.clone(), name.to_owned());
        let remove = move |conn: &Connection| {
            if let Some((id, _)) = find(conn, &tenant, &name)? {
                conn.execute("DELETE FROM thread_entries WHERE thread = ?", [id])?;
                conn.execute("DELETE FROM threads WHERE id = ?", [id])?;
            }
            Ok(())
        };
        self.0.storage.write(remove).await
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
