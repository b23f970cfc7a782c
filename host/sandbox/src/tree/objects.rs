//! Reading objects by hash, and collecting new ones for a commit.

use std::{any::Any, collections::HashSet, sync::Arc};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    btree::Node,
    content::Extent,
    hash::{Hash, Link, decode, encode},
    record::Record,
    source::ObjectSource,
    staging::Staging,
    table::{Key, Table},
};
use crate::{Error, Result, error::Exceeded, settings::Limits, util::YieldBudget};

/// How many objects are fetched at once.
const CONCURRENT_READS: usize = 32;

/// Every object that one transaction can see: the committed ones, and those that it has staged.
pub struct Objects {
    pub(crate) source: Arc<ObjectSource>,
    pub(crate) budget: YieldBudget,
    staging: Staging,
    /// The chunk that was read last, since small reads of a file tend to follow one another.
    last: Option<(Hash, Bytes)>,
    /// Why the storage was unavailable, if that has happened to this transaction.
    pub(crate) outage: Option<String>,
}

impl Objects {
    /// Starts with nothing staged.
    pub fn new(source: Arc<ObjectSource>) -> Self {
        Self {
            source,
            budget: YieldBudget::default(),
            staging: Staging::default(),
            last: None,
            outage: None,
        }
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.source.settings().limits
    }

    pub(crate) fn staged_bytes(&self) -> u64 {
        self.staging.bytes()
    }

    pub(crate) async fn get(&mut self, hash: Hash) -> Result<Bytes> {
        if let Some((last, bytes)) = &self.last
            && *last == hash
        {
            return Ok(bytes.clone());
        }
        let bytes = match read_staged(&self.staging, hash)? {
            Some(bytes) => bytes,
            None => self.source.store.get(hash).await.inspect_err(|error| {
                if let Error::Unavailable(why) = error {
                    self.outage = Some(why.clone());
                }
            })?,
        };
        self.budget.step(bytes.len()).await;
        self.last = Some((hash, bytes.clone()));
        Ok(bytes)
    }

    /// Fetches several committed objects at once.
    pub(super) async fn get_all(&self, hashes: Vec<Hash>) -> Result<Vec<Bytes>> {
        let store = &self.source.store;
        stream::iter(hashes)
            .map(|hash| store.get(hash))
            .buffered(CONCURRENT_READS)
            .try_collect()
            .await
    }

    pub(crate) async fn put(&mut self, bytes: Bytes) -> Result<Hash> {
        // What a call overwrites stays staged, so the sandbox's quota alone does not bound this.
        let most = self.limits().sandbox_size.saturating_mul(2).max(64 << 20);
        if self.staging.bytes() > most {
            let what = "all that this call has written and rewritten";
            return Err(Error::Quota(Exceeded::bytes(what, most, "twice limits.sandbox_size")));
        }
        let hash = Hash::of(&bytes);
        let len = bytes.len();
        self.staging
            .put(hash, bytes, self.source.scratch_dir())
            .map_err(Error::io("staging a write in the state directory"))?;
        self.budget.step(len).await;
        Ok(hash)
    }

    pub(super) async fn node<N>(&mut self, hash: Hash) -> Result<Arc<N>>
    where
        N: DeserializeOwned + Any + Send + Sync,
    {
        if let Some(node) = self.source.cached_node(hash) {
            return Ok(node);
        }
        let bytes = self.get(hash).await?;
        let node = Arc::new(decode::<N>(&bytes, format_args!("the object {hash}"))?);
        self.source.cache_node(hash, node.clone());
        Ok(node)
    }

    pub(super) async fn put_node<N: Serialize + Any + Send + Sync>(
        &mut self,
        node: N,
    ) -> Result<Hash> {
        let hash = self.put(encode(&node).into()).await?;
        self.source.cache_node(hash, Arc::new(node));
        Ok(hash)
    }

    /// Adds to `links` what the object behind `link` refers to.
    ///
    /// # Errors
    ///
    /// Fails if the object can't be read or decoded.
    pub async fn links_of(&mut self, link: Link, links: &mut Vec<Link>) -> Result<()> {
        match link {
            Link::Chunk(_) => {}
            Link::Extents(hash) => self.node::<Node<u64, Extent>>(hash).await?.links(links),
            Link::Records(hash) => self.node::<Node<Key, Record>>(hash).await?.links(links),
        }
        Ok(())
    }

    /// Makes tables small enough to store in revisions, and returns the new objects that they need.
    pub(crate) async fn seal(&mut self, tables: Vec<&mut Table>) -> Result<NewObjects<'_>> {
        let mut links = Vec::new();
        for table in tables {
            table.compact(self).await?;
            links.extend(table.links());
        }
        self.staged_behind(links).await
    }

    /// The staged objects that some links lead to, directly or not.
    ///
    /// # Errors
    ///
    /// Fails if a staged object can't be read back.
    pub async fn staged_behind(&mut self, mut links: Vec<Link>) -> Result<NewObjects<'_>> {
        let mut seen = HashSet::new();
        let mut hashes = Vec::new();
        while let Some(link) = links.pop() {
            if self.staging.contains(&link.hash()) && seen.insert(link) {
                self.links_of(link, &mut links).await?;
                hashes.push(link.hash());
            }
        }
        Ok(NewObjects { staging: &self.staging, hashes })
    }
}

/// The objects that a commit must store.
///
/// A storage writes each one even if it has it already, or otherwise keeps its garbage collector
/// from removing it: the collector may have found the old copy unused a moment ago.
pub struct NewObjects<'a> {
    staging: &'a Staging,
    hashes: Vec<Hash>,
}

impl NewObjects<'_> {
    /// Their names.
    pub fn hashes(&self) -> &[Hash] {
        &self.hashes
    }

    /// The length of one of them.
    pub fn len_of(&self, hash: Hash) -> usize {
        self.staging.len_of(&hash)
    }

    /// The bytes of one of them.
    ///
    /// # Errors
    ///
    /// Fails if the object was staged in a file that can't be read.
    pub fn read(&self, hash: Hash) -> Result<Bytes> {
        let missing = || Error::Damaged(format!("the object {hash} was never staged"));
        read_staged(self.staging, hash)?.ok_or_else(missing)
    }
}

fn read_staged(staging: &Staging, hash: Hash) -> Result<Option<Bytes>> {
    staging.get(&hash).map_err(Error::io("reading back a staged write"))
}
