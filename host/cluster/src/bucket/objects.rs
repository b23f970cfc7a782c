//! Objects, each under the key `objects/HASH`.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use backon::{ConstantBuilder, Retryable};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use toolcell_sandbox::{
    Error, Result,
    storage::{Hash, Link, NewObjects, ObjectStore, Objects},
};

use super::{CONCURRENT_REQUESTS, cache::ObjectCache, document::COMMIT_TIMEOUT, handle::Bucket};

/// The pause before an upload for a commit is tried again.
const RETRY_DELAY: Duration = Duration::from_millis(128);

pub(super) struct BucketObjects {
    pub(super) bucket: Arc<Bucket>,
    pub(super) cache: Option<Arc<ObjectCache>>,
}

#[async_trait]
impl ObjectStore for BucketObjects {
    async fn get(&self, hash: Hash) -> Result<Bytes> {
        if let Some(bytes) = self.cache.as_ref().and_then(|cache| cache.get(hash)) {
            return Ok(bytes);
        }
        // The collector may have set the object aside by mistake, and be putting it back just now.
        for dir in ["objects", "unused", "objects"] {
            let Some(bytes) = self.bucket.get(&format!("{dir}/{hash}")).await? else { continue };
            if Hash::of(&bytes) != hash {
                return Err(Error::Damaged(format!(
                    "the object {hash} does not match its checksum"
                )));
            }
            self.keep_copy(hash, &bytes);
            return Ok(bytes);
        }
        Err(Error::Damaged(format!("the object {hash} is missing")))
    }
}

impl BucketObjects {
    /// Writes an object even if it is there already, which tells the collector that it is in use.
    pub(super) async fn put(&self, hash: Hash, bytes: Bytes) -> Result<()> {
        self.keep_copy(hash, &bytes);
        self.bucket.put(&format!("objects/{hash}"), bytes).await
    }

    /// Writes a commit's objects. Each is retried, so that one failure among thousands of requests
    /// does not undo the commit.
    pub(super) async fn upload(&self, objects: &NewObjects<'_>) -> Result<()> {
        let put = |hash| async move {
            let bytes = objects.read(hash)?;
            let deadline = Instant::now() + COMMIT_TIMEOUT;
            let backoff =
                ConstantBuilder::new().with_delay(RETRY_DELAY).with_jitter().without_max_times();
            let attempt = || self.put(hash, bytes.clone());
            attempt.retry(backoff).when(|_| Instant::now() < deadline).await
        };
        stream::iter(objects.hashes().to_vec())
            .map(Ok)
            .try_for_each_concurrent(CONCURRENT_REQUESTS, put)
            .await
    }

    /// Writes the pages that a change to a [`List`] has staged. `link` is that list's.
    pub(super) async fn upload_pages(
        &self,
        objects: &mut Objects,
        link: Option<Link>,
    ) -> Result<()> {
        self.upload(&objects.staged_behind(link.into_iter().collect()).await?).await
    }

    fn keep_copy(&self, hash: Hash, bytes: &[u8]) {
        if let Some(cache) = &self.cache {
            cache.put(hash, bytes);
        }
    }
}
