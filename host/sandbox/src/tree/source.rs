//! Where committed objects come from.

use std::{
    any::Any,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use bytes::Bytes;
use lru::LruCache;
use parking_lot::Mutex;

use super::hash::Hash;
use crate::{Result, settings::Settings};

/// How many decoded nodes a process keeps.
const CACHED_NODES: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// Reads committed objects.
#[async_trait]
pub trait ObjectStore: Send + Sync {
    /// An object's bytes, checked against its hash.
    ///
    /// # Errors
    ///
    /// [`Error::Damaged`](crate::Error::Damaged) if the object is missing, or its bytes have another hash.
    async fn get(&self, hash: Hash) -> Result<Bytes>;
}

/// An [`ObjectStore`] with a cache of decoded nodes, shared by all transactions of a process.
pub struct ObjectSource {
    pub(super) store: Arc<dyn ObjectStore>,
    settings: Arc<Settings>,
    scratch_dir: Option<PathBuf>,
    nodes: Mutex<LruCache<Hash, Arc<dyn Any + Send + Sync>>>,
}

impl ObjectSource {
    /// A transaction stages large writes in `scratch_dir`. Without one, they stay in memory.
    pub fn new(
        store: Arc<dyn ObjectStore>,
        settings: Arc<Settings>,
        scratch_dir: Option<PathBuf>,
    ) -> Arc<Self> {
        Arc::new(Self {
            store,
            settings,
            scratch_dir,
            nodes: Mutex::new(LruCache::new(CACHED_NODES)),
        })
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(crate) fn scratch_dir(&self) -> Option<&Path> {
        self.scratch_dir.as_deref()
    }

    pub(super) fn cached_node<N: Any + Send + Sync>(&self, hash: Hash) -> Option<Arc<N>> {
        let node = Arc::clone(self.nodes.lock().get(&hash)?);
        node.downcast().ok()
    }

    pub(super) fn cache_node(&self, hash: Hash, node: Arc<dyn Any + Send + Sync>) {
        // The evicted node is freed after the lock is released.
        let _evicted = self.nodes.lock().push(hash, node);
    }
}
