//! Results too large for a model's context, kept as files outside every sandbox.

mod reference;

use std::{io, mem, sync::Arc, time::Duration};

use futures_util::{StreamExt, TryStreamExt, stream};
use rusqlite::{Connection, OptionalExtension, params};

pub(crate) use self::reference::SPILL_DIR;
pub use self::reference::SpillRef;
use crate::{
    Error, Exceeded, Range, Remote, Result, Tenant,
    pace::Pace,
    remote::{
        AT_ONCE,
        spills::{Draft, Spill},
    },
    storage::{BlobReader, BlobWriter, Storage, off_executor},
    time::{millis, now_ms},
};

/// How long a spill that is still being written is left alone, in milliseconds.
const WRITING_TTL: i64 = 24 * 60 * 60 * 1000;

/// What each spill after its first is charged to a call, so that empty ones are not free.
const OVERHEAD: u64 = 4 << 10;

/// Decides a ref's extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpillFormat {
    /// `.txt`
    Text,
    /// `.json`
    Json,
}

/// Part of a spill, cut at character boundaries.
#[derive(Debug, PartialEq, Eq)]
pub struct Window {
    /// The text.
    pub text: String,
    /// The byte at which it starts.
    pub offset: u64,
    /// The size of the whole spill.
    pub size: u64,
}

/// A tenant's spills, as one call uses them.
pub struct Spills {
    pub(crate) storage: Arc<Storage>,
    tenant: Tenant,
    /// What this call has been charged; none before its first spill.
    written: Option<u64>,
}

/// A spill being written. Dropped unfinished, its file is removed.
pub struct SpillWriter {
    storage: Arc<Storage>,
    spill: SpillRef,
    blob: Option<BlobWriter>,
    /// In its place, for a bucket.
    draft: Draft,
    bytes: u64,
}

impl Drop for SpillWriter {
    fn drop(&mut self) {
        if self.blob.take().is_some() {
            drop(self.storage.spills.remove(&self.spill.name));
        }
    }
}

pub(crate) struct OpenSpill {
    source: Source,
    pub(crate) size: u64,
}

enum Source {
    File(BlobReader),
    Remote(Arc<Remote>, Spill),
}

impl OpenSpill {
    pub(crate) async fn read(&self, offset: u64, len: u64) -> Result<Vec<u8>> {
        let (offset, len) = (offset.min(self.size), len.min(self.size.saturating_sub(offset)));
        match &self.source {
            Source::File(blob) => {
                let mut bytes = vec![0; len as usize];
                blob.read_exact_at(&mut bytes, offset).map_err(Error::io("reading a spill"))?;
                Ok(bytes)
            }
            Source::Remote(remote, spill) => Box::pin(spill.read(remote, offset, len)).await,
        }
    }
}

impl Spills {
    pub(crate) fn new(storage: Arc<Storage>, tenant: Tenant) -> Self {
        Self { storage, tenant, written: None }
    }

    /// Starts a spill.
    pub async fn create(&mut self, format: SpillFormat) -> Result<SpillWriter> {
        self.charge(self.written.map_or(0, |_| OVERHEAD))?;
        let extension = if format == SpillFormat::Json { "json" } else { "txt" };
        let spill = SpillRef { name: format!("{:032x}.{extension}", rand::random::<u128>()) };
        let (name, tenant) = (spill.name.clone(), self.tenant.clone());
        let (storage, draft) = (Arc::clone(&self.storage), Draft::default());
        if storage.remote.is_some() {
            return Ok(SpillWriter { storage, spill, blob: None, draft, bytes: 0 });
        }
        let insert = move |conn: &Connection| {
            let mut insert = conn.prepare_cached("INSERT INTO spills VALUES (?, ?, NULL, ?)")?;
            Ok(insert.execute(params![name, tenant.as_str(), now_ms() + WRITING_TTL])?)
        };
        self.storage.write(insert).await?;
        let blob =
            self.storage.spills.create(&spill.name).map_err(Error::io("creating a spill"))?;
        Ok(SpillWriter { storage, spill, blob: Some(blob), draft, bytes: 0 })
    }

    /// Adds to a spill.
    pub async fn write(&mut self, writer: &mut SpillWriter, text: &str) -> Result<()> {
        self.charge(text.len() as u64)?;
        writer.bytes += text.len() as u64;
        if let Some(remote) = &self.storage.remote {
            return Box::pin(writer.draft.write(remote, text.as_bytes())).await;
        }
        let (Some(blob), mut pace) = (&mut writer.blob, Pace::default()) else { return Ok(()) };
        for piece in text.as_bytes().chunks(1 << 20) {
            blob.write(piece).map_err(Error::io("writing a spill"))?;
            pace.step(piece.len()).await;
        }
        Ok(())
    }

    /// Makes a spill readable, evicting the tenant's oldest to make room. Returns its size too.
    pub async fn finish(&mut self, mut writer: SpillWriter) -> Result<(SpillRef, u64)> {
        let (storage, tenant) = (Arc::clone(&self.storage), self.tenant.clone());
        if let Some(remote) = &storage.remote {
            let expires_at = now_ms().saturating_add(millis(storage.settings.limits.spill_ttl));
            Box::pin(mem::take(&mut writer.draft).finish(
                remote,
                &tenant,
                &writer.spill.name,
                expires_at,
            ))
            .await?;
            return Ok((writer.spill.clone(), writer.bytes));
        }
        off_executor(async move {
            writer
                .blob
                .take()
                .map_or(Ok(()), BlobWriter::finish)
                .map_err(Error::io("writing a spill"))?;
            for name in storage.db.write(|conn| admit(conn, &storage, &tenant, &writer))? {
                // If this fails, the sweep tries again.
                drop(storage.spills.remove(&name));
            }
            Ok((writer.spill.clone(), writer.bytes))
        })
        .await
    }

    /// Starts the time of those spills that are still there anew, with `more` on top.
    pub async fn keep(&self, spills: Vec<SpillRef>, more: Duration) -> Result<()> {
        let (tenant, now) = (self.tenant.clone(), now_ms());
        let until =
            now.saturating_add(millis(self.storage.settings.limits.spill_ttl.saturating_add(more)));
        if let Some(remote) = &self.storage.remote {
            let keep = |spill: SpillRef| async move {
                remote.keep_spill(&self.tenant, &spill.name, until).await
            };
            return Box::pin(stream::iter(spills).map(Ok).try_for_each_concurrent(AT_ONCE, keep))
                .await;
        }
        let sql = "UPDATE spills SET expires_at = max(expires_at, ?) WHERE name = ? AND tenant = ? AND expires_at > ?";
        let update = move |conn: &Connection| {
            for spill in &spills {
                conn.prepare_cached(sql)?.execute(params![
                    until,
                    spill.name,
                    tenant.as_str(),
                    now
                ])?;
            }
            Ok(())
        };
        self.storage.write(update).await
    }

    /// Reads a range as it is, wherever characters end.
    pub async fn read_bytes(&self, spill: &SpillRef, offset: u64, length: u64) -> Result<Range> {
        let open = self.open(spill).await?;
        Ok(Range { bytes: open.read(offset, length).await?, size: open.size })
    }

    /// Reads `limit` bytes from `offset`. If there are more than `most` of them, it reads none.
    pub async fn read(
        &self,
        spill: &SpillRef,
        offset: i64,
        limit: i64,
        most: u64,
    ) -> Result<Option<Window>> {
        let spill = self.open(spill).await?;
        let offset = u64::try_from(offset).unwrap_or(0).min(spill.size);
        let limit = u64::try_from(limit).unwrap_or(0).min(spill.size - offset);
        if limit > most {
            return Ok(None);
        }
        // A character has at most three bytes after its first.
        let mut bytes = spill.read(offset, limit + 3).await?;
        let forward =
            |at: usize| at + bytes.iter().skip(at).take_while(|&&byte| byte & 0xC0 == 0x80).count();
        let (start, end) = (forward(0), forward(limit as usize));
        bytes.truncate(end);
        bytes.drain(..start.min(bytes.len()));
        let text =
            String::from_utf8(bytes).map_err(|_| Error::Damaged("a spill is not text".into()))?;
        Ok(Some(Window { text, offset: offset + start as u64, size: spill.size }))
    }

    /// Another tenant's spill looks the same as one that never was.
    pub(crate) async fn open(&self, spill: &SpillRef) -> Result<OpenSpill> {
        let expired = || Error::ExpiredRef(spill.to_string());
        if let Some(remote) = &self.storage.remote {
            let found =
                Box::pin(remote.spill(&self.tenant, &spill.name)).await?.ok_or_else(expired)?;
            return Ok(OpenSpill {
                size: found.size,
                source: Source::Remote(Arc::clone(remote), found),
            });
        }
        let size = self.storage.db.read(|conn| {
            let sql = "SELECT bytes FROM spills WHERE name = ? AND tenant = ? AND expires_at > ? AND bytes IS NOT NULL";
            let values = params![spill.name, self.tenant.as_str(), now_ms()];
            conn.prepare_cached(sql)?.query_row(values, |row| row.get(0)).optional()?.ok_or_else(expired)
        })?;
        match self.storage.spills.open(&spill.name) {
            Ok(blob) => Ok(OpenSpill { source: Source::File(blob), size }),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(expired()),
            Err(error) => Err(Error::io("opening a spill")(error)),
        }
    }

    fn charge(&mut self, bytes: u64) -> Result<()> {
        let limit = self.storage.settings.limits.spill_size;
        if *self.written.insert(self.written.unwrap_or(0).saturating_add(bytes)) > limit {
            return Err(Error::Quota(Exceeded::bytes(
                "what this call spills",
                limit,
                "limits.spill_size",
            )));
        }
        Ok(())
    }
}

/// Counts a finished spill toward its tenant's quota. Returns those evicted to keep within it.
fn admit(
    conn: &Connection,
    storage: &Storage,
    tenant: &Tenant,
    writer: &SpillWriter,
) -> Result<Vec<String>> {
    let (limits, tenant) = (&storage.settings.limits, tenant.as_str());
    let mut used = add_usage(conn, tenant, writer.bytes as i64)?;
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
    update.execute(params![writer.bytes, expires_at, writer.spill.name])?;
    Ok(evicted)
}

fn add_usage(conn: &Connection, tenant: &str, bytes: i64) -> Result<u64> {
    let sql = "INSERT INTO spill_usage VALUES (?, ?) ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes RETURNING bytes";
    Ok(conn.prepare_cached(sql)?.query_row(params![tenant, bytes], |row| row.get(0))?)
}

/// Removes one batch of expired spills, found by an index that passes over the live ones.
/// Returns whether there may be more.
pub(crate) fn sweep(storage: &Storage) -> Result<bool> {
    let expired: Vec<String> = storage.db.read(|conn| {
        let mut select =
            conn.prepare_cached("SELECT name FROM spills WHERE expires_at <= ? LIMIT 256")?;
        Ok(select.query_map([now_ms()], |row| row.get(0))?.collect::<Result<_, _>>()?)
    })?;
    if expired.is_empty() {
        return Ok(false);
    }
    for name in &expired {
        if let Err(error) = storage.spills.remove(name) {
            tracing::warn!("can't remove the expired spill {name}: {error}");
        }
    }
    storage.db.write(|conn| {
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
