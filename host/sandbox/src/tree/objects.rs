//! Reading objects by hash, and collecting new ones into a batch to commit.

use std::{
    any::Any,
    collections::{HashMap, HashSet},
    fmt, mem,
    sync::Arc,
};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Record, Table, btree, content::Extent, staging::Staging, table::Key};
use crate::{Error, Exceeded, Limits, Result, pace::Pace, remote::AT_ONCE, storage::Storage};

/// Objects larger than this are kept as files, so the write-ahead log stays short.
const IN_DATABASE: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Hash(pub(crate) [u8; 32]);

impl Hash {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(f)
    }
}

/// A reference to an object, with what it takes to find that object's own references.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Link {
    Chunk(Hash),
    Extents(Hash),
    Records(Hash),
}

impl Link {
    pub(crate) fn hash(self) -> Hash {
        let (Self::Chunk(hash) | Self::Extents(hash) | Self::Records(hash)) = self;
        hash
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    let buffer = Vec::with_capacity(1024);
    postcard::to_extend(value, buffer).expect("plain data encodes into a Vec without fail")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8], what: impl fmt::Display) -> Result<T> {
    postcard::from_bytes(bytes)
        .map_err(|error| Error::Damaged(format!("{what} can't be decoded: {error}")))
}

/// Decoded nodes, shared by all transactions. Two generations stand in for an LRU order.
#[derive(Default)]
pub(crate) struct NodeCache(Mutex<[HashMap<Hash, Arc<dyn Any + Send + Sync>>; 2]>);

impl NodeCache {
    const GENERATION: usize = 2048;

    fn get<N: Any + Send + Sync>(&self, hash: Hash) -> Option<Arc<N>> {
        let mut generations = self.0.lock();
        if let Some(node) = generations[0].get(&hash) {
            return Arc::clone(node).downcast().ok();
        }
        let node = generations[1].remove(&hash)?;
        drop(generations);
        self.insert(hash, Arc::clone(&node));
        node.downcast().ok()
    }

    fn insert(&self, hash: Hash, node: Arc<dyn Any + Send + Sync>) {
        let [young, old] = &mut *self.0.lock();
        if young.len() >= Self::GENERATION {
            *old = mem::take(young);
        }
        young.insert(hash, node);
    }
}

/// Every object that one transaction can see: the committed ones, and those it has staged.
pub(crate) struct Objects {
    pub(crate) storage: Arc<Storage>,
    pub(crate) pace: Pace,
    staging: Staging,
    /// The chunk read last, since small reads of a file tend to follow one another.
    last: Option<(Hash, Bytes)>,
    /// Why the bucket could not be read, if that has happened.
    pub(crate) outage: Option<String>,
}

impl Objects {
    pub(crate) fn new(storage: Arc<Storage>) -> Self {
        Self {
            storage,
            pace: Pace::default(),
            staging: Staging::default(),
            last: None,
            outage: None,
        }
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.storage.settings.limits
    }

    pub(crate) fn staged_bytes(&self) -> u64 {
        self.staging.bytes()
    }

    pub(crate) async fn get(&mut self, hash: Hash) -> Result<Bytes> {
        if let Some((_, bytes)) = self.last.as_ref().filter(|(last, _)| *last == hash) {
            return Ok(bytes.clone());
        }
        let bytes = match (self.staged(hash)?, &self.storage.remote) {
            (Some(bytes), _) => bytes,
            (None, Some(remote)) => Box::pin(remote.object(hash)).await.inspect_err(|error| {
                if let Error::Unavailable(why) = error {
                    self.outage = Some(why.clone());
                }
            })?,
            (None, None) => self.load(hash)?,
        };
        self.pace.step(bytes.len()).await;
        self.last = Some((hash, bytes.clone()));
        Ok(bytes)
    }

    /// Committed objects, side by side if they are far away.
    pub(super) async fn get_all(&self, hashes: Vec<Hash>) -> Result<Vec<Bytes>> {
        let get = |hash| async move {
            match &self.storage.remote {
                Some(remote) => remote.object(hash).await,
                None => self.load(hash),
            }
        };
        stream::iter(hashes).map(get).buffered(AT_ONCE).try_collect().await
    }

    fn staged(&self, hash: Hash) -> Result<Option<Bytes>> {
        self.staging.get(&hash).map_err(Error::io("reading back a staged write"))
    }

    fn load(&self, hash: Hash) -> Result<Bytes> {
        let damaged = |why: &dyn fmt::Display| Error::Damaged(format!("the object {hash} {why}"));
        let row: Option<Option<Vec<u8>>> = self.storage.db.read(|conn| {
            let mut select = conn.prepare_cached("SELECT data FROM objects WHERE hash = ?")?;
            Ok(select.query_row([hash.0], |row| row.get(0)).optional()?)
        })?;
        let from_file = || {
            let blob = self.storage.chunks.open(&hash.to_string())?;
            let mut bytes = vec![0; blob.len()?.min(4 * super::CHUNK as u64) as usize];
            blob.read_exact_at(&mut bytes, 0).map(|()| bytes)
        };
        let bytes = match row.ok_or_else(|| damaged(&"is missing"))? {
            Some(bytes) => bytes,
            None => {
                from_file().map_err(|error| damaged(&format_args!("can't be read: {error}")))?
            }
        };
        if Hash::of(&bytes) != hash {
            return Err(damaged(&"does not match its checksum"));
        }
        Ok(bytes.into())
    }

    pub(crate) async fn put(&mut self, bytes: Bytes) -> Result<Hash> {
        // What is overwritten within a call stays staged, so the quota alone is no bound.
        let most = self.limits().sandbox_size.saturating_mul(2).max(64 << 20);
        if self.staging.bytes() > most {
            let what = "all that this call has written and rewritten";
            return Err(Error::Quota(Exceeded::bytes(what, most, "twice limits.sandbox_size")));
        }
        let (hash, len) = (Hash::of(&bytes), bytes.len());
        (self.staging.put(hash, bytes, self.storage.scratch_dir()))
            .map_err(Error::io("staging a write in the state directory"))?;
        self.pace.step(len).await;
        Ok(hash)
    }

    pub(super) async fn node<N>(&mut self, hash: Hash) -> Result<Arc<N>>
    where
        N: DeserializeOwned + Any + Send + Sync,
    {
        if let Some(node) = self.storage.nodes.get(hash) {
            return Ok(node);
        }
        let node =
            Arc::new(decode::<N>(&self.get(hash).await?, format_args!("the object {hash}"))?);
        self.storage.nodes.insert(hash, node.clone());
        Ok(node)
    }

    pub(super) async fn put_node<N: Serialize + Any + Send + Sync>(
        &mut self,
        node: N,
    ) -> Result<Hash> {
        let hash = self.put(encode(&node).into()).await?;
        self.storage.nodes.insert(hash, Arc::new(node));
        Ok(hash)
    }

    /// Adds what the object behind `link` refers to.
    pub(crate) async fn links_of(&mut self, link: Link, links: &mut Vec<Link>) -> Result<()> {
        match link {
            Link::Chunk(_) => {}
            Link::Extents(hash) => self.node::<btree::Node<u64, Extent>>(hash).await?.links(links),
            Link::Records(hash) => self.node::<btree::Node<Key, Record>>(hash).await?.links(links),
        }
        Ok(())
    }

    /// Readies tables to be stored in revisions. Picks the staged objects that they lead to, and
    /// writes out those that become files.
    pub(crate) async fn seal(&mut self, tables: Vec<&mut Table>) -> Result<Batch> {
        let mut links = Vec::new();
        for table in tables {
            table.settle(self).await?;
            links.extend(table.links());
        }
        let mut batch = Vec::new();
        for hash in self.staged_behind(links).await? {
            let is_file = self.staging.len_of(&hash) > IN_DATABASE;
            if is_file {
                self.write_file(hash)?;
            }
            batch.push((hash, is_file));
        }
        Ok(Batch(batch))
    }

    async fn staged_behind(&mut self, mut links: Vec<Link>) -> Result<Vec<Hash>> {
        let (mut seen, mut found) = (HashSet::new(), Vec::new());
        while let Some(link) = links.pop() {
            if self.staging.contains(&link.hash()) && seen.insert(link) {
                self.links_of(link, &mut links).await?;
                found.push(link.hash());
            }
        }
        Ok(found)
    }

    /// Sends the bucket the staged objects that these links lead to.
    pub(crate) async fn upload(&mut self, links: Vec<Link>) -> Result<()> {
        let (hashes, this) = (self.staged_behind(links).await?, &*self);
        let Some(remote) = &this.storage.remote else { return Ok(()) };
        let put = |hash| async move {
            remote.commit_object(hash, this.staged(hash)?.unwrap_or_default()).await
        };
        stream::iter(hashes).map(Ok).try_for_each_concurrent(AT_ONCE, put).await
    }

    fn write_file(&self, hash: Hash) -> Result<()> {
        (self.storage.chunks.put(&hash.to_string(), &self.staged(hash)?.unwrap_or_default()))
            .map_err(Error::io("writing to the state directory"))
    }

    pub(crate) fn save(&self, conn: &Connection, batch: &Batch) -> Result<()> {
        let mut insert = conn.prepare_cached("REPLACE INTO objects VALUES (NULL, ?, ?)")?;
        for &(hash, is_file) in &batch.0 {
            // The collector may have removed an unused file of the same bytes since the batch was
            // made. It can't do so now: it needs the database's write lock too.
            if is_file && self.storage.chunks.open(&hash.to_string()).is_err() {
                self.write_file(hash)?;
            }
            let data = if is_file { None } else { self.staged(hash)? };
            insert.execute(params![hash.0, data.as_deref()])?;
        }
        Ok(())
    }
}

/// The objects of one commit, each with whether it is kept as a file.
#[derive(Default)]
pub(crate) struct Batch(Vec<(Hash, bool)>);
