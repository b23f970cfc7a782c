//! Spills. Each is a document that lists its pieces, which are objects.

use std::{mem, sync::Arc};

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use toolcell_sandbox::{
    Result, Tenant,
    storage::{Hash, ObjectStore, SpillSink, SpillSource, SpillStore, millis, now_ms},
};

use super::{BucketStorage, CONCURRENT_REQUESTS, Shared, handle::Bucket, objects::BucketObjects};

/// The size of every piece but the last.
const PIECE: usize = 1 << 20;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct SpillDoc {
    pub(super) size: u64,
    pub(super) made_at: i64,
    expires_at: i64,
    pub(super) pieces: Vec<Hash>,
}

fn spill_key(tenant: &Tenant, name: &str) -> String {
    format!("spills/{tenant}/{name}")
}

/// A spill's document, unless it has expired.
pub(super) async fn read_spill(bucket: &Bucket, key: &str) -> Result<Option<SpillDoc>> {
    let found = bucket.read::<SpillDoc>(key).await?;
    Ok(found.map(|found| found.body).filter(|spill| spill.expires_at > now_ms()))
}

/// Those of a tenant's spills that can be read, with their names.
pub(super) async fn read_spills(
    bucket: &Bucket,
    tenant: &Tenant,
) -> Result<Vec<(String, SpillDoc)>> {
    let mut spills =
        bucket.read_page::<SpillDoc>(&format!("spills/{tenant}"), "", usize::MAX).await?;
    spills.retain(|(_, spill)| spill.expires_at > now_ms());
    Ok(spills)
}

#[async_trait]
impl SpillStore for BucketStorage {
    async fn create_spill(&self, tenant: &Tenant, name: &str) -> Result<Box<dyn SpillSink>> {
        Ok(Box::new(NewSpill {
            shared: Arc::clone(&self.shared),
            key: spill_key(tenant, name),
            doc: SpillDoc::default(),
            piece: Vec::new(),
        }))
    }

    async fn open_spill(
        &self,
        tenant: &Tenant,
        name: &str,
    ) -> Result<Option<Box<dyn SpillSource>>> {
        let Some(doc) = read_spill(&self.shared.bucket, &spill_key(tenant, name)).await? else {
            return Ok(None);
        };
        Ok(Some(Box::new(OpenSpill { objects: Arc::clone(&self.shared.object_store), doc })))
    }

    async fn keep_spills(&self, tenant: &Tenant, names: Vec<String>, until: i64) -> Result<()> {
        let prolong = |spill: Option<SpillDoc>| {
            let spill = spill.filter(|spill| (now_ms()..until).contains(&spill.expires_at))?;
            Some(SpillDoc { expires_at: until, ..spill })
        };
        let keep = |name: String| async move {
            self.shared.bucket.update(&spill_key(tenant, &name), prolong).await?;
            Ok(())
        };
        stream::iter(names).map(Ok).try_for_each_concurrent(CONCURRENT_REQUESTS, keep).await
    }

    async fn spill_names(&self, tenant: &Tenant) -> Result<Vec<String>> {
        Ok(read_spills(&self.shared.bucket, tenant)
            .await?
            .into_iter()
            .map(|(name, _)| name)
            .collect())
    }
}

struct NewSpill {
    shared: Arc<Shared>,
    key: String,
    doc: SpillDoc,
    /// The bytes that don't fill a piece yet.
    piece: Vec<u8>,
}

impl NewSpill {
    async fn upload_piece(&mut self) -> Result<()> {
        let piece = mem::take(&mut self.piece);
        let hash = Hash::of(&piece);
        self.doc.size += piece.len() as u64;
        self.doc.pieces.push(hash);
        self.shared.object_store.put(hash, piece.into()).await
    }
}

#[async_trait]
impl SpillSink for NewSpill {
    async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let mut rest = bytes;
        while !rest.is_empty() {
            let (fitting, beyond) = rest.split_at(rest.len().min(PIECE - self.piece.len()));
            self.piece.extend(fitting);
            rest = beyond;
            if self.piece.len() == PIECE {
                self.upload_piece().await?;
            }
        }
        Ok(())
    }

    async fn finish(mut self: Box<Self>) -> Result<()> {
        if !self.piece.is_empty() {
            self.upload_piece().await?;
        }
        self.doc.made_at = now_ms();
        self.doc.expires_at =
            now_ms().saturating_add(millis(self.shared.settings.limits.spill_ttl));
        self.shared.bucket.swap(&self.key, None, &self.doc).await?;
        Ok(())
    }
}

struct OpenSpill {
    objects: Arc<BucketObjects>,
    doc: SpillDoc,
}

#[async_trait]
impl SpillSource for OpenSpill {
    fn size(&self) -> u64 {
        self.doc.size
    }

    /// Fetches only the pieces that the range lies in.
    async fn read(&self, offset: u64, len: u64) -> Result<Vec<u8>> {
        let offset = offset as usize;
        let len = len as usize;
        let mut bytes = Vec::with_capacity(len);
        for hash in self.doc.pieces.iter().skip(offset / PIECE) {
            if bytes.len() == len {
                break;
            }
            let piece = self.objects.get(*hash).await?;
            let rest = piece.get((offset + bytes.len()) % PIECE..).unwrap_or_default();
            bytes.extend(&rest[..rest.len().min(len - bytes.len())]);
        }
        Ok(bytes)
    }
}
