//! A spill is a document that lists its pieces, which are objects.

use std::mem;

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::{AT_ONCE, Listed, Remote};
use crate::{Result, Tenant, time::now_ms, tree::Hash};

const PIECE: usize = 1 << 20;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Spill {
    pub(crate) size: u64,
    pub(super) made_at: i64,
    pub(super) expires_at: i64,
    pub(super) pieces: Vec<Hash>,
}

/// A spill that is being written.
#[derive(Default)]
pub(crate) struct Draft {
    spill: Spill,
    rest: Vec<u8>,
}

pub(super) fn key(tenant: &Tenant, name: &str) -> String {
    format!("spills/{tenant}/{name}")
}

impl Draft {
    pub(crate) async fn write(&mut self, remote: &Remote, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let now;
            (now, bytes) = bytes.split_at(bytes.len().min(PIECE - self.rest.len()));
            self.rest.extend(now);
            if self.rest.len() == PIECE {
                self.flush(remote).await?;
            }
        }
        Ok(())
    }

    async fn flush(&mut self, remote: &Remote) -> Result<()> {
        let piece = mem::take(&mut self.rest);
        let hash = Hash::of(&piece);
        self.spill.size += piece.len() as u64;
        self.spill.pieces.push(hash);
        remote.put_object(hash, piece.into()).await
    }

    pub(crate) async fn finish(
        mut self,
        remote: &Remote,
        tenant: &Tenant,
        name: &str,
        expires_at: i64,
    ) -> Result<()> {
        if !self.rest.is_empty() {
            self.flush(remote).await?;
        }
        let spill = Spill { made_at: now_ms(), expires_at, ..self.spill };
        remote.swap(&key(tenant, name), None, &spill).await.map(drop)
    }
}

impl Spill {
    /// Fetches only the pieces that the range lies in.
    pub(crate) async fn read(&self, remote: &Remote, offset: u64, len: u64) -> Result<Vec<u8>> {
        let (offset, len) = (offset as usize, len as usize);
        let mut bytes = Vec::with_capacity(len);
        for hash in self.pieces.iter().skip(offset / PIECE) {
            if bytes.len() == len {
                break;
            }
            let piece = remote.object(*hash).await?;
            let rest = piece.get((offset + bytes.len()) % PIECE..).unwrap_or_default();
            bytes.extend(&rest[..rest.len().min(len - bytes.len())]);
        }
        Ok(bytes)
    }
}

impl Remote {
    /// None if it has expired.
    pub(crate) async fn spill(&self, tenant: &Tenant, name: &str) -> Result<Option<Spill>> {
        let found = self.read::<Spill>(&key(tenant, name)).await?;
        Ok(found.map(|found| found.body).filter(|spill| spill.expires_at > now_ms()))
    }

    /// Those of a tenant that can be read, with their names.
    pub(crate) async fn spills(&self, tenant: &Tenant) -> Result<Vec<(String, Spill)>> {
        let read = |Listed { name, .. }| async move {
            Ok(self.spill(tenant, &name).await?.map(|spill| (name, spill)))
        };
        let found: Result<Vec<_>> = self
            .list(format!("spills/{tenant}"))
            .map_ok(read)
            .try_buffered(AT_ONCE)
            .try_collect()
            .await;
        Ok(found?.into_iter().flatten().collect())
    }

    pub(crate) async fn keep_spill(&self, tenant: &Tenant, name: &str, until: i64) -> Result<()> {
        let prolong = |spill: Option<Spill>| {
            let spill = spill.filter(|spill| (now_ms()..until).contains(&spill.expires_at))?;
            Some(Spill { expires_at: until, ..spill })
        };
        self.update(&key(tenant, name), prolong).await.map(drop)
    }
}
