//! Spills: a file for each, and a row in the table `spills`.

use std::{io, sync::Arc, time::Duration};

use async_trait::async_trait;
use rusqlite::{Connection, OptionalExtension, params};

use super::{
    SqliteStorage, StateDir,
    blobs::{BlobReader, BlobWriter},
};
use crate::{
    Error, Result,
    storage::{SpillSink, SpillSource, SpillStore},
    tenant::Tenant,
    util::{YieldBudget, blocking, millis, now_ms},
};

/// How long a spill that is still being written is left alone.
const WRITING_TTL: Duration = Duration::from_hours(24);

#[async_trait]
impl SpillStore for SqliteStorage {
    async fn create_spill(&self, tenant: &Tenant, name: &str) -> Result<Box<dyn SpillSink>> {
        let state = Arc::clone(&self.state);
        let row = (name.to_owned(), tenant.to_string(), now_ms() + millis(WRITING_TTL));
        let insert = move |conn: &Connection| {
            let mut insert = conn.prepare_cached("INSERT INTO spills VALUES (?, ?, NULL, ?)")?;
            Ok(insert.execute(row.clone())?)
        };
        state.db.write_async(insert).await?;
        let blob = state.spills.create(name).map_err(Error::io("creating a spill"))?;
        Ok(Box::new(NewSpill {
            state,
            tenant: tenant.clone(),
            name: name.to_owned(),
            blob: Some(blob),
            bytes: 0,
        }))
    }

    async fn open_spill(
        &self,
        tenant: &Tenant,
        name: &str,
    ) -> Result<Option<Box<dyn SpillSource>>> {
        let sql = "SELECT bytes FROM spills WHERE name = ? AND tenant = ? AND expires_at > ? AND bytes IS NOT NULL";
        let size =
            self.state.db.row(sql, params![name, tenant.as_str(), now_ms()], |row| row.get(0))?;
        let Some(size) = size else { return Ok(None) };
        match self.state.spills.open(name) {
            Ok(blob) => Ok(Some(Box::new(SpillFile { blob, size }))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::io("opening a spill")(error)),
        }
    }

    async fn keep_spills(&self, tenant: &Tenant, names: Vec<String>, until: i64) -> Result<()> {
        let tenant = tenant.clone();
        let now = now_ms();
        let sql = "UPDATE spills SET expires_at = max(expires_at, ?) WHERE name = ? AND tenant = ? AND expires_at > ?";
        let update = move |conn: &Connection| {
            for name in &names {
                conn.prepare_cached(sql)?.execute(params![until, name, tenant.as_str(), now])?;
            }
            Ok(())
        };
        self.state.db.write_async(update).await
    }

    async fn spill_names(&self, tenant: &Tenant) -> Result<Vec<String>> {
        let sql =
            "SELECT name FROM spills WHERE tenant = ? AND bytes IS NOT NULL AND expires_at > ?";
        self.state.db.rows(sql, params![tenant.as_str(), now_ms()], |row| row.get(0))
    }
}

struct NewSpill {
    state: Arc<StateDir>,
    tenant: Tenant,
    name: String,
    /// Taken when the spill is finished. If it is still here on drop, the file is removed.
    blob: Option<BlobWriter>,
    bytes: u64,
}

impl Drop for NewSpill {
    fn drop(&mut self) {
        if self.blob.take().is_some() {
            // If this fails, the sweep removes the file once its row has expired.
            let _ = self.state.spills.remove(&self.name);
        }
    }
}

#[async_trait]
impl SpillSink for NewSpill {
    async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let Some(blob) = &mut self.blob else { return Ok(()) };
        self.bytes += bytes.len() as u64;
        let mut budget = YieldBudget::default();
        for piece in bytes.chunks(1 << 20) {
            blob.write(piece).map_err(Error::io("writing a spill"))?;
            budget.step(piece.len()).await;
        }
        Ok(())
    }

    async fn finish(mut self: Box<Self>) -> Result<()> {
        blocking(move || {
            if let Some(blob) = self.blob.take() {
                blob.finish().map_err(Error::io("writing a spill"))?;
            }
            for evicted in self.state.db.write(|conn| admit(conn, &self))? {
                // If this fails, the sweep tries again.
                let _ = self.state.spills.remove(&evicted);
            }
            Ok(())
        })
        .await
    }
}

struct SpillFile {
    blob: BlobReader,
    size: u64,
}

#[async_trait]
impl SpillSource for SpillFile {
    fn size(&self) -> u64 {
        self.size
    }

    async fn read(&self, offset: u64, len: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len as usize];
        self.blob.read_exact_at(&mut bytes, offset).map_err(Error::io("reading a spill"))?;
        Ok(bytes)
    }
}

/// Counts a finished spill toward its tenant's quota. Returns the spills that were evicted to keep
/// within it.
fn admit(conn: &Connection, spill: &NewSpill) -> Result<Vec<String>> {
    let limits = &spill.state.settings.limits;
    let tenant = spill.tenant.as_str();
    let mut used = add_usage(conn, tenant, spill.bytes as i64)?;
    let mut evicted = Vec::new();
    while used > limits.spill_size {
        let sql = "SELECT name, bytes FROM spills WHERE tenant = ? AND bytes IS NOT NULL ORDER BY rowid LIMIT 1";
        let (name, bytes): (String, i64) =
            conn.prepare_cached(sql)?.query_row([tenant], |row| row.try_into())?;
        conn.prepare_cached("UPDATE spills SET bytes = NULL, expires_at = 0 WHERE name = ?")?
            .execute([&name])?;
        used = add_usage(conn, tenant, -bytes)?;
        evicted.push(name);
    }
    let expires_at = now_ms().saturating_add(millis(limits.spill_ttl));
    let mut update =
        conn.prepare_cached("UPDATE spills SET bytes = ?, expires_at = ? WHERE name = ?")?;
    update.execute(params![spill.bytes, expires_at, spill.name])?;
    Ok(evicted)
}

fn add_usage(conn: &Connection, tenant: &str, bytes: i64) -> Result<u64> {
    let sql = "INSERT INTO spill_usage VALUES (?, ?) ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes RETURNING bytes";
    Ok(conn.prepare_cached(sql)?.query_row(params![tenant, bytes], |row| row.get(0))?)
}

/// Removes one batch of expired spills, found by an index that passes over the live ones.
/// Returns whether there may be more.
pub(super) fn sweep(state: &StateDir) -> Result<bool> {
    let sql = "SELECT name FROM spills WHERE expires_at <= ? LIMIT 256";
    let expired: Vec<String> = state.db.rows(sql, [now_ms()], |row| row.get(0))?;
    if expired.is_empty() {
        return Ok(false);
    }
    for name in &expired {
        if let Err(error) = state.spills.remove(name) {
            tracing::warn!("can't remove the expired spill {name}: {error}");
        }
    }
    state.db.write(|conn| {
        let mut delete =
            conn.prepare_cached("DELETE FROM spills WHERE name = ? RETURNING tenant, bytes")?;
        for name in &expired {
            let row: Option<(String, Option<i64>)> =
                delete.query_row([name], |row| row.try_into()).optional()?;
            if let Some((tenant, Some(bytes))) = row {
                add_usage(conn, &tenant, -bytes)?;
            }
        }
        Ok(true)
    })
}
