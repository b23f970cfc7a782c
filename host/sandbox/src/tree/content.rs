//! The bytes of one file.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{
    btree::{Tree, Value},
    hash::{Hash, Link},
    objects::Objects,
};
use crate::{Error, Result};

/// The most that one chunk holds.
pub(crate) const CHUNK: usize = 256 << 10;

/// A larger file is treated as binary, since a binary diff takes little memory.
pub(crate) const MAX_TEXT: u64 = 16 << 20;

/// An append is joined to the last chunk up to this size, so that a log does not end up in tiny
/// chunks.
const JOIN: usize = 2 << 10;

/// A stretch of a file, held by one chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Extent {
    pub(super) chunk: Hash,
    pub(super) len: u32,
}

impl Value for Extent {
    const NODE: fn(Hash) -> Link = Link::Extents;

    fn links(&self, links: &mut Vec<Link>) {
        links.push(Link::Chunk(self.chunk));
    }
}

/// A file's extents by offset. What no extent covers reads as zeros.
///
/// The extent that ends the file is kept out of the tree. So a small file needs no tree at all, and
/// most appends leave the tree alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Content {
    size: u64,
    body: Tree<u64, Extent>,
    tail: Option<Extent>,
}

impl Content {
    pub(crate) async fn new(objects: &mut Objects, bytes: Bytes) -> Result<Self> {
        let mut content = Self::default();
        content.write(objects, 0, bytes).await?;
        Ok(content)
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    pub(super) fn links(&self, links: &mut Vec<Link>) {
        links.extend(self.body.link());
        links.extend(self.tail.map(|tail| Link::Chunk(tail.chunk)));
    }

    /// Up to `len` bytes from `offset`.
    pub(crate) async fn read(
        &self,
        objects: &mut Objects,
        offset: u64,
        len: u64,
    ) -> Result<Vec<u8>> {
        let end = offset.saturating_add(len).min(self.size);
        let len = end.saturating_sub(offset) as usize;
        let mut bytes = Vec::with_capacity(len);
        for (start, extent) in self.extents(objects, offset, end).await? {
            bytes.resize(start.saturating_sub(offset) as usize, 0);
            let part = slice(objects, extent, offset.saturating_sub(start), end - start).await?;
            bytes.extend_from_slice(&part);
        }
        bytes.resize(len, 0);
        Ok(bytes)
    }

    /// Writes `bytes` at `offset`. The caller has checked that their end is within the quota.
    pub(crate) async fn write(
        &mut self,
        objects: &mut Objects,
        mut offset: u64,
        mut bytes: Bytes,
    ) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        if let Some(tail) = self.tail
            && offset == self.size
            && tail.len as usize + bytes.len() <= JOIN
        {
            bytes = [objects.get(tail.chunk).await?, bytes].concat().into();
            offset -= u64::from(tail.len);
        }
        let end = offset + bytes.len() as u64;
        let mut changes = self.clear(objects, offset, end).await?;
        while !bytes.is_empty() {
            let chunk = bytes.split_to(bytes.len().min(CHUNK));
            let extent = store(objects, chunk).await?;
            changes.insert(offset, Some(extent));
            offset += u64::from(extent.len);
        }
        self.finish(objects, changes, self.size.max(end)).await
    }

    /// Cuts the file to `size`, or extends it with zeros.
    pub(crate) async fn resize(&mut self, objects: &mut Objects, size: u64) -> Result<()> {
        let changes = self.clear(objects, size, self.size).await?;
        self.finish(objects, changes, size).await
    }

    fn placed_tail(&self) -> Option<(u64, Extent)> {
        self.tail.map(|tail| (self.size.saturating_sub(tail.len.into()), tail))
    }

    /// The extents that overlap `start..end`, in order.
    async fn extents(
        &self,
        objects: &mut Objects,
        start: u64,
        end: u64,
    ) -> Result<Vec<(u64, Extent)>> {
        let mut extents = Vec::new();
        let body_end = self.placed_tail().map_or(self.size, |(at, _)| at);
        if start < body_end && !self.body.is_empty() {
            let first = self.body.floor(objects, &start).await?.map_or(start, |(at, _)| at);
            extents = self.body.range(objects, &first..&end, usize::MAX).await?;
        }
        extents.extend(self.placed_tail());
        extents
            .retain(|&(at, extent)| start.max(at) < end.min(at.saturating_add(extent.len.into())));
        Ok(extents)
    }

    /// The changes that leave a hole at `start..end`, and the tail among the other extents.
    async fn clear(&self, objects: &mut Objects, start: u64, end: u64) -> Result<Changes> {
        let mut changes = Changes::new();
        if let Some((at, tail)) = self.placed_tail() {
            changes.insert(at, Some(tail));
        }
        for (at, extent) in self.extents(objects, start, end).await? {
            // The tail was never in the tree, so there is nothing to remove for it.
            if changes.remove(&at).is_none() {
                changes.insert(at, None);
            }
            let len = u64::from(extent.len);
            for (from, to) in [(0, start.saturating_sub(at)), (end - at, len)] {
                if from < to {
                    let kept = slice(objects, extent, from, to).await?;
                    changes.insert(at + from, Some(store(objects, kept).await?));
                }
            }
        }
        Ok(changes)
    }

    async fn finish(
        &mut self,
        objects: &mut Objects,
        mut changes: Changes,
        size: u64,
    ) -> Result<()> {
        let last = changes.iter().rev().find_map(|(&at, extent)| Some((at, (*extent)?)));
        let tail = last.filter(|&(at, extent)| at + u64::from(extent.len) == size);
        if let Some((at, _)) = tail {
            changes.remove(&at);
            if self.body.get(objects, &at).await?.is_some() {
                changes.insert(at, None);
            }
        }
        self.body.update(objects, &changes.into_iter().collect::<Vec<_>>()).await?;
        self.size = size;
        self.tail = tail.map(|(_, extent)| extent);
        Ok(())
    }
}

type Changes = BTreeMap<u64, Option<Extent>>;

async fn store(objects: &mut Objects, chunk: Bytes) -> Result<Extent> {
    Ok(Extent { len: chunk.len() as u32, chunk: objects.put(chunk).await? })
}

/// The bytes `from..to` of an extent, as far as it goes.
async fn slice(objects: &mut Objects, extent: Extent, from: u64, to: u64) -> Result<Bytes> {
    let chunk = objects.get(extent.chunk).await?;
    if chunk.len() != extent.len as usize {
        return Err(Error::Damaged(format!("the object {} has the wrong length", extent.chunk)));
    }
    let to = to.min(extent.len.into());
    Ok(chunk.slice(from.min(to) as usize..to as usize))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{block_on, objects, seeded};

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn content_behaves_as_a_vector_does(
            steps in prop::collection::vec((0..4u8, 0..700_000usize, prop_oneof![4 => 1..3000usize, 1 => 1..600_000usize]), 1..60),
        ) {
            block_on(async {
                let objects = &mut objects();
                let mut content = Content::default();
                let mut model = Vec::new();
                for (step, (kind, at, len)) in steps.into_iter().enumerate() {
                    if kind == 0 {
                        content.resize(objects, at as u64).await.unwrap();
                        model.resize(at, 0);
                    } else {
                        let at = if kind == 1 { at } else { model.len() };
                        let bytes: Vec<u8> = (0..len).map(|i| (i % 251 + step) as u8).collect();
                        content.write(objects, at as u64, bytes.clone().into()).await.unwrap();
                        model.resize(model.len().max(at + len), 0);
                        model[at..at + len].copy_from_slice(&bytes);
                    }
                    let window = &model[at.min(model.len())..(at + len).min(model.len())];
                    assert!(content.read(objects, at as u64, len as u64).await.unwrap() == window);
                }
                assert!(content.read(objects, 0, u64::MAX).await.unwrap() == model);
            });
        }
    }
}
