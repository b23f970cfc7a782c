//! Spills: results that are too large for a model's context, kept outside every sandbox.

mod reference;

use std::{sync::Arc, time::Duration};

pub(crate) use self::reference::SPILL_DIR;
pub use self::reference::SpillRef;
use crate::{
    Error, Result,
    error::Exceeded,
    metadata::Range,
    storage::{SpillSink, SpillSource, Storage},
    tenant::Tenant,
    util::{millis, now_ms},
};

/// What a call is charged for each spill after its first, so that empty spills are not free.
const OVERHEAD: u64 = 4 << 10;

/// Decides a ref's extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpillFormat {
    /// The ref ends in `.txt`.
    Text,
    /// The ref ends in `.json`.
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
    pub(crate) storage: Arc<dyn Storage>,
    tenant: Tenant,
    /// The bytes that this call has been charged. It is `None` before the call's first spill.
    charged: Option<u64>,
}

/// A spill that is being written. Dropping it unfinished abandons the spill.
pub struct SpillWriter {
    spill: SpillRef,
    sink: Box<dyn SpillSink>,
    bytes: u64,
}

impl Spills {
    pub(crate) fn new(storage: Arc<dyn Storage>, tenant: Tenant) -> Self {
        Self { storage, tenant, charged: None }
    }

    /// Starts a spill.
    pub async fn create(&mut self, format: SpillFormat) -> Result<SpillWriter> {
        self.charge(if self.charged.is_some() { OVERHEAD } else { 0 })?;
        let spill = SpillRef::random(format);
        let sink = self.storage.create_spill(&self.tenant, &spill.name).await?;
        Ok(SpillWriter { spill, sink, bytes: 0 })
    }

    /// Appends text to a spill.
    pub async fn write(&mut self, writer: &mut SpillWriter, text: &str) -> Result<()> {
        self.charge(text.len() as u64)?;
        writer.bytes += text.len() as u64;
        writer.sink.write(text.as_bytes()).await
    }

    /// Makes a spill readable, and returns its ref and its size. The tenant's oldest spills are
    /// evicted to make room.
    pub async fn finish(&mut self, writer: SpillWriter) -> Result<(SpillRef, u64)> {
        writer.sink.finish().await?;
        Ok((writer.spill, writer.bytes))
    }

    /// Keeps those of the spills that have not expired for `limits.spill_ttl` plus `more` from now.
    pub async fn keep(&self, spills: Vec<SpillRef>, more: Duration) -> Result<()> {
        let ttl = self.storage.settings().limits.spill_ttl.saturating_add(more);
        let names = spills.into_iter().map(|spill| spill.name).collect();
        self.storage.keep_spills(&self.tenant, names, now_ms().saturating_add(millis(ttl))).await
    }

    /// Reads a range of bytes, even if it cuts through a character.
    pub async fn read_bytes(&self, spill: &SpillRef, offset: u64, length: u64) -> Result<Range> {
        let source = self.open(spill).await?;
        Ok(Range { bytes: read_within(&*source, offset, length).await?, size: source.size() })
    }

    /// Reads about `limit` bytes from `offset`, as whole characters. It returns `None` and reads
    /// nothing if that would be more than `most` bytes.
    pub async fn read(
        &self,
        spill: &SpillRef,
        offset: i64,
        limit: i64,
        most: u64,
    ) -> Result<Option<Window>> {
        let source = self.open(spill).await?;
        let size = source.size();
        let offset = u64::try_from(offset).unwrap_or(0).min(size);
        let limit = u64::try_from(limit).unwrap_or(0).min(size - offset);
        if limit > most {
            return Ok(None);
        }
        // A character has at most three bytes after its first.
        let mut bytes = read_within(&*source, offset, limit + 3).await?;
        let next_boundary =
            |at: usize| at + bytes.iter().skip(at).take_while(|&&byte| byte & 0xC0 == 0x80).count();
        let start = next_boundary(0);
        bytes.truncate(next_boundary(limit as usize));
        bytes.drain(..start.min(bytes.len()));
        let text =
            String::from_utf8(bytes).map_err(|_| Error::Damaged("a spill is not text".into()))?;
        Ok(Some(Window { text, offset: offset + start as u64, size }))
    }

    /// Another tenant's spill gives the same error as one that never existed.
    pub(crate) async fn open(&self, spill: &SpillRef) -> Result<Box<dyn SpillSource>> {
        let found = self.storage.open_spill(&self.tenant, &spill.name).await?;
        found.ok_or_else(|| Error::ExpiredRef(spill.to_string()))
    }

    fn charge(&mut self, bytes: u64) -> Result<()> {
        let limit = self.storage.settings().limits.spill_size;
        let charged = self.charged.unwrap_or(0).saturating_add(bytes);
        self.charged = Some(charged);
        if charged > limit {
            return Err(Error::Quota(Exceeded::bytes(
                "what this call spills",
                limit,
                "limits.spill_size",
            )));
        }
        Ok(())
    }
}

/// Reads as much of a range as lies within the spill.
pub(crate) async fn read_within(
    source: &dyn SpillSource,
    offset: u64,
    len: u64,
) -> Result<Vec<u8>> {
    let offset = offset.min(source.size());
    source.read(offset, len.min(source.size() - offset)).await
}
