//! State that several machines share, in a bucket.
//!
//! Content is immutable objects, as in a state directory, which each machine may cache. All that
//! changes is small documents, each replaced by compare-and-swap. docs/cluster.md lists the keys.

mod bucket;
mod cache;
mod calls;
mod claim;
mod collect;
mod commit;
mod document;
pub(crate) mod sandboxes;
pub(crate) mod spills;
mod tenants;
#[cfg(test)]
mod tests;
pub(crate) mod threads;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt, stream};
use tokio::{
    runtime::{Builder, Handle, Runtime},
    sync::RwLock,
};

use self::cache::Cache;
pub use self::{
    bucket::{Bucket, Listed, Reply, When},
    document::{Document, Stamp},
};
pub(crate) use self::{calls::Seen, claim::Claim, collect::collect};
use crate::{Backends, Error, Result, Tenant, tree::Hash};

/// How many requests one operation has under way.
pub(crate) const AT_ONCE: usize = 32;

/// How a bucket is used, each named as its key under `[cluster]`.
#[derive(Clone, Copy, Debug)]
pub struct RemoteSettings {
    /// Bytes of objects that this machine keeps.
    pub cache_size: u64,
    /// How long a writer may be silent before another takes its turn.
    pub lost_after: Duration,
    /// The least age of an object that is set aside, and then of one that is deleted.
    pub tidy_every: Duration,
}

type Reach = Box<dyn Fn(&Tenant) -> Option<Box<dyn Backends>> + Send + Sync>;

/// An open bucket.
pub struct Remote {
    bucket: Box<dyn Bucket>,
    settings: RemoteSettings,
    /// Requests and renewals have threads of their own. So busy guests delay none, a request
    /// that has begun goes on to its end, and any thread may wait for one.
    pub(crate) handle: Handle,
    runtime: Option<Runtime>,
    /// This machine's copies, unless it is to keep nothing on disk.
    dir: Option<PathBuf>,
    cache: Option<Arc<Cache>>,
    threads: threads::Known,
    accounts: tenants::Known,
    reach: OnceLock<Reach>,
    /// Shared by the claims that have yet to be given back.
    claims: Arc<RwLock<()>>,
}

impl Remote {
    pub(crate) fn open(
        bucket: Box<dyn Bucket>,
        dir: Option<PathBuf>,
        settings: RemoteSettings,
    ) -> Result<Self> {
        let threads =
            std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(4));
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(threads).thread_name("toolcell-bucket").enable_all();
        let runtime = builder.build().map_err(Error::io("starting a thread"))?;
        let cache = dir.as_ref().map(|dir| Cache::new(dir.join("objects"), settings.cache_size));
        let (threads, accounts, reach, claims) = Default::default();
        let (handle, runtime) = (runtime.handle().clone(), Some(runtime));
        Ok(Self { bucket, settings, handle, runtime, dir, cache, threads, accounts, reach, claims })
    }

    /// Where this machine keeps its copies.
    pub fn dir(&self) -> Option<&Path> {
        self.dir.as_deref()
    }

    /// Says how a tenant's backends are reached outside a call, to finish one whose machine was lost.
    pub fn connect(
        &self,
        reach: impl Fn(&Tenant) -> Option<Box<dyn Backends>> + Send + Sync + 'static,
    ) {
        self.reach.get_or_init(|| Box::new(reach));
    }

    async fn request<T: Send + 'static>(&self, reply: Reply<T>) -> Result<T> {
        let answer = self.handle.spawn(reply).await.unwrap_or_else(|error| Err(error.to_string()));
        answer.map_err(|why| Error::Unavailable(format!("the cluster's bucket failed: {why}")))
    }

    /// What is under a key.
    pub async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        Ok(self.request(self.bucket.get(key)).await?.map(|(bytes, _)| bytes))
    }

    /// For bytes that are the same whoever writes them.
    pub async fn put(&self, key: &str, bytes: Bytes) -> Result<()> {
        self.request(self.bucket.put(key, bytes, When::Always)).await.map(drop)
    }

    /// Deletes a key, if it is there.
    pub async fn delete(&self, key: &str) -> Result<()> {
        self.request(self.bucket.delete(key)).await
    }

    /// Up to `limit` of what is beneath `dir` and after the name `after`, named from `dir` on.
    async fn page(&self, dir: &str, after: &str, limit: usize) -> Result<Vec<Listed>> {
        self.request(self.bucket.list(dir, after, limit)).await
    }

    /// All that is beneath `dir`, named from there on.
    pub fn list(&self, dir: String) -> impl Stream<Item = Result<Listed>> + Send {
        const PAGE: usize = 1000;
        let next = move |after: Option<String>| {
            let dir = dir.clone();
            async move {
                let Some(after) = after else { return Ok::<_, Error>(None) };
                let page = self.page(&dir, &after, PAGE).await?;
                let after = page.get(PAGE - 1).map(|last| last.name.clone());
                Ok(Some((stream::iter(page.into_iter().map(Ok)), after)))
            }
        };
        stream::try_unfold(Some(String::new()), next).try_flatten()
    }

    /// Deletes all that is beneath `dir`.
    pub async fn clear(&self, dir: &str) -> Result<()> {
        let delete =
            |found: Listed| async move { self.delete(&format!("{dir}/{}", found.name)).await };
        self.list(dir.into()).try_for_each_concurrent(AT_ONCE, delete).await
    }

    pub(crate) async fn object(&self, hash: Hash) -> Result<Bytes> {
        if let Some(bytes) = self.cache.as_ref().and_then(|cache| cache.get(hash)) {
            return Ok(bytes);
        }
        // The collector may have set it aside by mistake, and be putting it back just now.
        for dir in ["objects", "unused", "objects"] {
            if let Some(bytes) = self.get(&format!("{dir}/{hash}")).await? {
                if Hash::of(&bytes) != hash {
                    return Err(Error::Damaged(format!(
                        "the object {hash} does not match its checksum"
                    )));
                }
                self.cache.as_ref().inspect(|cache| cache.put(hash, &bytes));
                return Ok(bytes);
            }
        }
        Err(Error::Damaged(format!("the object {hash} is missing")))
    }

    /// Writes it even if it is there, which tells the collector that it is in use.
    pub(crate) async fn put_object(&self, hash: Hash, bytes: Bytes) -> Result<()> {
        self.cache.as_ref().inspect(|cache| cache.put(hash, &bytes));
        self.put(&format!("objects/{hash}"), bytes).await
    }

    /// The same for a commit, which one failure among thousands should not undo.
    pub(crate) async fn commit_object(&self, hash: Hash, bytes: Bytes) -> Result<()> {
        let deadline = Instant::now() + claim::PATIENCE;
        loop {
            match self.put_object(hash, bytes.clone()).await {
                Err(_) if Instant::now() < deadline => {
                    tokio::time::sleep(document::jitter(7)).await
                }
                result => return result,
            }
        }
    }

    /// Blocks until the claims that were dropped are given back, so that an exit leaves none.
    pub(crate) fn finish(&self) {
        let given_back =
            async { tokio::time::timeout(self.settings.lost_after, self.claims.write()).await };
        drop(self.handle.block_on(given_back));
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
