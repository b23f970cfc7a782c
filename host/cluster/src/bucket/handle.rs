//! An open bucket: plain keys, listings and documents.

use std::{
    path::{Path, PathBuf},
    sync::mpsc,
};

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    runtime::{Builder, Handle, Runtime},
    task::JoinHandle,
};
use toolcell_sandbox::{Error, Result, storage::encode};

use super::{
    CONCURRENT_REQUESTS,
    client::{BucketClient, Listed, Precondition, Reply},
    document::{self, Document, Etag, WRITE_TIMEOUT, jitter},
};

/// How many keys one request lists.
const LIST_PAGE: usize = 1000;

/// An open bucket.
///
/// Its requests run on threads of their own. So a busy guest can't delay a lease's renewal, and a
/// request that has begun goes on to its end even if its caller is dropped.
pub(crate) struct Bucket {
    client: Box<dyn BucketClient>,
    handle: Handle,
    /// Taken on drop.
    runtime: Option<Runtime>,
    dir: Option<PathBuf>,
}

impl Bucket {
    pub(super) fn new(client: Box<dyn BucketClient>, dir: Option<PathBuf>) -> Result<Self> {
        let threads =
            std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(4));
        let runtime = Builder::new_multi_thread()
            .worker_threads(threads)
            .thread_name("toolcell-bucket")
            .enable_all()
            .build()
            .map_err(Error::io("starting a thread"))?;
        Ok(Self { client, handle: runtime.handle().clone(), runtime: Some(runtime), dir })
    }

    /// Where this machine keeps its copies, unless it is to keep nothing on disk.
    pub(crate) fn dir(&self) -> Option<&Path> {
        self.dir.as_deref()
    }

    /// The bytes under a key.
    pub(crate) async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        Ok(self.get_versioned(key).await?.map(|(bytes, _)| bytes))
    }

    /// Writes without a condition, which suits bytes that are the same whoever writes them.
    pub(crate) async fn put(&self, key: &str, bytes: Bytes) -> Result<()> {
        self.put_if(key, bytes, Precondition::Always).await?;
        Ok(())
    }

    /// Deletes a key, if it is there.
    pub(crate) async fn delete(&self, key: &str) -> Result<()> {
        self.request(self.client.delete(key)).await
    }

    /// All the keys beneath `dir`, named from there on.
    pub(crate) fn list(&self, dir: String) -> impl Stream<Item = Result<Listed>> + Send {
        let next_page = move |after: Option<String>| {
            let dir = dir.clone();
            async move {
                let Some(after) = after else { return Ok::<_, Error>(None) };
                let page = self.page(&dir, &after, LIST_PAGE).await?;
                let after = page.get(LIST_PAGE - 1).map(|last| last.name.clone());
                Ok(Some((stream::iter(page.into_iter().map(Ok)), after)))
            }
        };
        stream::try_unfold(Some(String::new()), next_page).try_flatten()
    }

    /// Deletes all the keys beneath `dir`.
    pub(crate) async fn clear(&self, dir: &str) -> Result<()> {
        let delete =
            |found: Listed| async move { self.delete(&format!("{dir}/{}", found.name)).await };
        self.list(dir.into()).try_for_each_concurrent(CONCURRENT_REQUESTS, delete).await
    }

    /// The document under a key.
    pub(crate) async fn read<T: DeserializeOwned>(&self, key: &str) -> Result<Option<Document<T>>> {
        document::read(self, key).await
    }

    /// Replaces the version `old` of a document, or without one makes the document. Returns the new
    /// version, or `None` if somebody else has written first.
    pub(crate) async fn swap(
        &self,
        key: &str,
        old: Option<&Etag>,
        body: &(impl Serialize + Sync),
    ) -> Result<Option<Etag>> {
        document::swap(self, key, old, encode(body), WRITE_TIMEOUT).await
    }

    /// Replaces a document with what `change` makes of it, and tries again if somebody else writes
    /// first. Returns false if `change` returns `None`, which leaves the document as it is.
    pub(crate) async fn update<T: Serialize + DeserializeOwned + Sync>(
        &self,
        key: &str,
        mut change: impl FnMut(Option<T>) -> Option<T>,
    ) -> Result<bool> {
        let mut attempt = 0;
        loop {
            let (body, etag) = Document::split(self.read(key).await?);
            let Some(body) = change(body) else { return Ok(false) };
            if self.swap(key, etag.as_ref(), &body).await?.is_some() {
                return Ok(true);
            }
            attempt += 1;
            tokio::time::sleep(jitter(attempt)).await;
        }
    }

    /// Fails unless the bucket obeys the conditions of writes, which some S3 servers ignore.
    pub(crate) async fn check(&self) -> Result<()> {
        let key = format!("probes/{:016x}", rand::random::<u64>());
        // It reads first, because some servers would make a missing bucket for a write.
        self.get(&key).await?;
        let first = self.swap(&key, None, &()).await?;
        let mut made = vec![first.is_some()];
        for old in [None, first.as_ref(), first.as_ref()] {
            made.push(self.swap(&key, old, &()).await?.is_some());
        }
        self.delete(&key).await?;
        if made != [true, false, true, false] {
            let why = "the cluster's bucket does not keep to If-Match and If-None-Match, without which writes would be lost; use storage that has conditional writes";
            return Err(Error::NotSupported(why.into()));
        }
        Ok(())
    }

    /// Up to `limit` of the documents beneath `dir` whose names come after `after`, with their names.
    pub(super) async fn read_page<T: DeserializeOwned>(
        &self,
        dir: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<(String, T)>> {
        let read = |Listed { name, .. }| async move {
            let found = self.read(&format!("{dir}/{name}")).await?;
            Ok::<_, Error>(found.map(|found| (name, found.body)))
        };
        let listed = stream::iter(self.page(dir, after, limit).await?).map(read);
        let found: Vec<_> = listed.buffered(CONCURRENT_REQUESTS).try_collect().await?;
        Ok(found.into_iter().flatten().collect())
    }

    /// Up to `limit` of the keys beneath `dir` whose names come after `after`.
    pub(super) async fn page(&self, dir: &str, after: &str, limit: usize) -> Result<Vec<Listed>> {
        self.request(self.client.list(dir, after, limit)).await
    }

    pub(super) async fn get_versioned(&self, key: &str) -> Result<Option<(Bytes, String)>> {
        self.request(self.client.get(key)).await
    }

    pub(super) async fn put_if(
        &self,
        key: &str,
        bytes: Bytes,
        condition: Precondition,
    ) -> Result<Option<String>> {
        self.request(self.client.put(key, bytes, condition)).await
    }

    /// Starts a task on the bucket's threads.
    pub(super) fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        self.handle.spawn(work)
    }

    /// Runs `work` on the bucket's threads, and blocks this thread until it has ended.
    pub(super) fn block_on<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = mpsc::channel();
        self.spawn(async move { sender.send(work.await).is_ok() });
        receiver.recv().map_err(|_| shutting_down())
    }

    async fn request<T: Send + 'static>(&self, reply: Reply<T>) -> Result<T> {
        let answer = self.spawn(reply).await.unwrap_or_else(|error| Err(error.to_string()));
        answer.map_err(|why| Error::Unavailable(format!("the cluster's bucket failed: {why}")))
    }
}

impl Drop for Bucket {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// The error for a task of the bucket's that has not come to its end.
pub(super) fn shutting_down() -> Error {
    Error::Unavailable("the host is shutting down".into())
}
