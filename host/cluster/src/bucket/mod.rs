//! The [`Storage`] of a cluster: state that several machines share, in a bucket.
//!
//! Content is immutable objects, as in a state directory, and each machine may cache them. All that
//! changes is in small documents, each of which is replaced by compare-and-swap. docs/cluster.md
//! lists the keys.

mod accounts;
mod cache;
mod calls;
mod client;
mod commit;
mod credentials;
mod document;
mod gc;
mod handle;
mod lease;
mod objects;
mod owners;
pub(crate) mod s3;
mod sandboxes;
mod spills;
#[cfg(test)]
mod tests;
mod threads;
mod tokens;
mod usage;

use std::{
    any::Any,
    fs::DirBuilder,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use async_trait::async_trait;
use tokio::sync::RwLock;
use toolcell_sandbox::{
    Error, Result, Settings, State, Tidied,
    storage::{BackendFactory, ObjectSource, Objects, Queues, Storage},
};

use self::{
    accounts::AccountCache, cache::ObjectCache, objects::BucketObjects, threads::ThreadCache,
    usage::UsageSaver,
};
pub(crate) use self::{
    client::{BucketClient, Listed, Precondition, Reply},
    document::Etag,
    handle::Bucket,
};

/// How many requests one operation has under way.
const CONCURRENT_REQUESTS: usize = 32;

/// How a bucket is used. Each field is the key of that name under `[cluster]`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BucketSettings {
    /// The bytes of objects that this machine keeps copies of.
    pub(crate) cache_size: u64,
    /// How long a writer may be silent before another takes its turn.
    pub(crate) lost_after: Duration,
    /// The least age of an object that is set aside, and then of one that is deleted.
    pub(crate) tidy_every: Duration,
}

pub(crate) struct BucketStorage {
    shared: Arc<Shared>,
    usage: UsageSaver,
}

/// What the storage and its handles share.
struct Shared {
    bucket: Arc<Bucket>,
    config: BucketSettings,
    settings: Arc<Settings>,
    object_store: Arc<BucketObjects>,
    objects: Arc<ObjectSource>,
    threads: ThreadCache,
    accounts: AccountCache,
    backends: OnceLock<BackendFactory>,
    /// This process's writers, by the id of their sandbox.
    writers: Queues<i64>,
    /// Each lease holds this for reading until it has been released in the bucket.
    leases: Arc<RwLock<()>>,
}

impl Shared {
    /// A view of the committed objects, with nothing staged.
    fn objects(&self) -> Objects {
        Objects::new(Arc::clone(&self.objects))
    }
}

/// Opens the state in a bucket. This machine keeps its copies in `bucket/` of the state directory
/// `dir`, and leaves the rest of that directory alone.
pub(crate) fn open(
    client: Box<dyn BucketClient>,
    config: BucketSettings,
    dir: Option<&Path>,
    settings: Settings,
) -> Result<State> {
    State::open_with(dir, settings, |settings| {
        let copies = dir.map(|dir| private_dir(&dir.join("bucket"))).transpose()?;
        let bucket = Arc::new(Bucket::new(client, copies.clone())?);
        let cache =
            copies.as_ref().map(|dir| ObjectCache::new(dir.join("objects"), config.cache_size));
        let object_store = Arc::new(BucketObjects { bucket: Arc::clone(&bucket), cache });
        let usage = UsageSaver::start(Arc::clone(&bucket));
        let shared = Arc::new(Shared {
            objects: ObjectSource::new(object_store.clone(), Arc::clone(&settings), copies),
            object_store,
            bucket,
            config,
            settings,
            threads: ThreadCache::new(),
            accounts: AccountCache::new(),
            backends: OnceLock::new(),
            writers: Queues::default(),
            leases: Arc::default(),
        });
        Ok(Arc::new(BucketStorage { shared, usage }))
    })
}

/// The bucket beneath a storage, if it has one.
pub(crate) fn beneath(storage: &dyn Storage) -> Option<&Arc<Bucket>> {
    let storage: &BucketStorage = (storage as &dyn Any).downcast_ref()?;
    Some(&storage.shared.bucket)
}

fn private_dir(dir: &Path) -> Result<PathBuf> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(dir);
    created
        .and_then(|()| dir.canonicalize())
        .map_err(Error::io(format_args!("can't use {} as the state directory", dir.display())))
}

#[async_trait]
impl Storage for BucketStorage {
    fn objects(&self) -> &Arc<ObjectSource> {
        &self.shared.objects
    }

    fn is_persistent(&self) -> bool {
        true
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn blocks_thread(&self) -> bool {
        false
    }

    fn connect_backends(&self, factory: BackendFactory) {
        self.shared.backends.get_or_init(|| factory);
    }

    async fn check(&self) -> Result<()> {
        self.shared.bucket.check().await
    }

    async fn collect_garbage(&self) -> Result<Tidied> {
        gc::collect(&self.shared).await
    }

    async fn backup(&self, _: PathBuf) -> Result<()> {
        Err(Error::NotSupported(
            "a cluster's state is its bucket and its stores; back those up with their own tools"
                .into(),
        ))
    }

    /// Waits for the leases that were dropped to be released, so that an exit leaves none behind
    /// for other machines to wait for.
    fn close(&self) {
        let stop_saving = self.usage.stop();
        let leases = Arc::clone(&self.shared.leases);
        let lost_after = self.shared.config.lost_after;
        // If the bucket's threads are gone, nothing is left to wait for.
        let _ = self.shared.bucket.block_on(async move {
            stop_saving.await;
            // A lease that takes longer than this has run out anyway.
            let _ = tokio::time::timeout(lost_after, leases.write()).await;
        });
    }
}
