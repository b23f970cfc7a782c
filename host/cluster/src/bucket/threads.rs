//! Threads. Each is a document with its last entries, and pages of the earlier ones.
//!
//! A bucket lists keys only in name order, so each thread also has an empty document in an index,
//! whose names sort from the newest thread to the oldest.

use std::{num::NonZeroUsize, ops::Range, sync::Arc, time::UNIX_EPOCH};

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use lru::LruCache;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use toolcell_sandbox::{
    Result, Tenant, check_name,
    storage::{List, Threads},
};

use super::{
    BucketStorage, CONCURRENT_REQUESTS, Shared, accounts, client::Listed, document::Document,
    handle::Bucket,
};

const CACHED_THREADS: NonZeroUsize = NonZeroUsize::new(2048).unwrap();

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ThreadDoc {
    /// Its place in its tenant's index. The newer the thread, the lower its rank.
    rank: u64,
    pub(super) entries: List<String>,
}

type SharedDoc = Arc<Document<ThreadDoc>>;

/// The documents that were last seen, by key. A stale one can't mislead: entries never change, and
/// an append to a stale document is refused.
pub(super) struct ThreadCache(Mutex<LruCache<String, SharedDoc>>);

impl ThreadCache {
    pub(super) fn new() -> Self {
        Self(Mutex::new(LruCache::new(CACHED_THREADS)))
    }

    fn get(&self, key: &str) -> Option<SharedDoc> {
        self.0.lock().get(key).cloned()
    }

    fn set(&self, key: &str, thread: Option<SharedDoc>) {
        match thread {
            Some(thread) => self.0.lock().put(key.to_owned(), thread),
            None => self.0.lock().pop(key),
        };
    }
}

fn thread_key(tenant: &Tenant, name: &str) -> String {
    format!("threads/{tenant}/{name}")
}

fn index_name(rank: u64, name: &str) -> String {
    format!("{rank:016x}-{name}")
}

fn index_key(tenant: &Tenant, rank: u64, name: &str) -> String {
    format!("threads-by-age/{tenant}/{}", index_name(rank, name))
}

async fn fetch(shared: &Shared, key: &str) -> Result<Option<SharedDoc>> {
    let found = shared.bucket.read(key).await?.map(Arc::new);
    shared.threads.set(key, found.clone());
    Ok(found)
}

/// The cached document if it `is_enough`, and else the bucket's.
async fn cached_or_fetch(
    shared: &Shared,
    key: &str,
    is_enough: impl FnOnce(&ThreadDoc) -> bool,
) -> Result<Option<SharedDoc>> {
    match shared.threads.get(key) {
        Some(cached) if is_enough(&cached.body) => Ok(Some(cached)),
        _ => fetch(shared, key).await,
    }
}

/// The thread that a name in the index stands for. A crash can leave a name that stands for none.
pub(super) async fn indexed_thread(
    bucket: &Bucket,
    tenant: &Tenant,
    listed: &str,
) -> Result<Option<String>> {
    let name = listed.split_once('-').unwrap_or_default().1;
    let found = bucket.read::<ThreadDoc>(&thread_key(tenant, name)).await?;
    let is_current = found.is_some_and(|found| index_name(found.body.rank, name) == listed);
    Ok(is_current.then(|| name.into()))
}

#[async_trait]
impl Threads for BucketStorage {
    async fn append_thread(
        &self,
        tenant: &Tenant,
        name: &str,
        at: u64,
        entries: Vec<String>,
    ) -> Result<bool> {
        let shared = &self.shared;
        let key = thread_key(tenant, name);
        let found = cached_or_fetch(shared, &key, |thread| thread.entries.len() == at).await?;
        let mut thread = match &found {
            Some(found) if found.body.entries.len() == at => found.body.clone(),
            None if at == 0 => {
                accounts::ensure(shared, tenant).await?;
                let rank = u64::MAX - UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
                shared.bucket.swap(&index_key(tenant, rank, name), None, &()).await?;
                ThreadDoc { rank, entries: List::default() }
            }
            _ => return Ok(false),
        };
        let mut objects = shared.objects();
        thread.entries.extend(&mut objects, entries).await?;
        shared.object_store.upload_pages(&mut objects, thread.entries.link()).await?;
        let etag =
            shared.bucket.swap(&key, found.as_ref().map(|found| &found.etag), &thread).await?;
        let is_appended = etag.is_some();
        shared.threads.set(&key, etag.map(|etag| Arc::new(Document { body: thread, etag })));
        Ok(is_appended)
    }

    async fn thread_length(&self, tenant: &Tenant, name: &str) -> Result<u64> {
        let found = fetch(&self.shared, &thread_key(tenant, name)).await?;
        Ok(found.map_or(0, |found| found.body.entries.len()))
    }

    async fn read_thread(
        &self,
        tenant: &Tenant,
        name: &str,
        range: Range<u64>,
    ) -> Result<Vec<String>> {
        // Whoever reads the first entry is finding out which thread has this name now.
        let covers = |thread: &ThreadDoc| range.start > 0 && range.end <= thread.entries.len();
        let Some(found) = cached_or_fetch(&self.shared, &thread_key(tenant, name), covers).await?
        else {
            return Ok(Vec::new());
        };
        let entries = found.body.entries.read(&mut self.shared.objects(), range).await?;
        Ok(entries.into_iter().map(|(_, entry)| entry).collect())
    }

    async fn list_threads(
        &self,
        tenant: &Tenant,
        before: Option<&str>,
        limit: u64,
    ) -> Result<Option<Vec<String>>> {
        let bucket = &self.shared.bucket;
        let mut after = String::new();
        if let Some(name) = before {
            if check_name("session", name).is_err() {
                return Ok(None);
            }
            let Some(found) = fetch(&self.shared, &thread_key(tenant, name)).await? else {
                return Ok(None);
            };
            after = index_name(found.body.rank, name);
        }
        let mut names = Vec::new();
        while (names.len() as u64) < limit {
            let wanted = (limit - names.len() as u64).min(1000) as usize;
            let page = bucket.page(&format!("threads-by-age/{tenant}"), &after, wanted).await?;
            let Some(last) = page.last() else { break };
            after = last.name.clone();
            let check =
                |Listed { name, .. }| async move { indexed_thread(bucket, tenant, &name).await };
            let checked: Vec<_> =
                stream::iter(page).map(check).buffered(CONCURRENT_REQUESTS).try_collect().await?;
            names.extend(checked.into_iter().flatten());
        }
        Ok(Some(names))
    }

    async fn remove_thread(&self, tenant: &Tenant, name: &str) -> Result<()> {
        let key = thread_key(tenant, name);
        let Some(found) = fetch(&self.shared, &key).await? else { return Ok(()) };
        self.shared.threads.set(&key, None);
        self.shared.bucket.delete(&key).await?;
        self.shared.bucket.delete(&index_key(tenant, found.body.rank, name)).await
    }
}
