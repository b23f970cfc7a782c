//! This machine's copies of objects. Any may be lost or damaged, and several processes may share them.

use std::{cmp::Reverse, path::PathBuf, sync::Arc};

use bytes::Bytes;
use parking_lot::Mutex;

use crate::{Durability, storage::Blobs, tree::Hash};

/// What a file takes up is rounded up to this.
const BLOCK: u64 = 4 << 10;

pub(super) struct Cache {
    files: Blobs,
    size: u64,
    trimming: Mutex<()>,
}

impl Cache {
    pub(super) fn new(dir: PathBuf, size: u64) -> Arc<Self> {
        Arc::new(Self {
            files: Blobs::Disk(dir, Durability::Normal),
            size,
            trimming: Mutex::default(),
        })
    }

    pub(super) fn get(&self, hash: Hash) -> Option<Bytes> {
        let file = self.files.open(&hash.to_string()).ok()?;
        let mut bytes = vec![0; file.len().ok().filter(|len| *len <= self.size)? as usize];
        file.read_exact_at(&mut bytes, 0).ok()?;
        (Hash::of(&bytes) == hash).then(|| bytes.into())
    }

    pub(super) fn put(self: &Arc<Self>, hash: Hash, bytes: &[u8]) {
        if let Err(error) = self.files.put(&hash.to_string(), bytes) {
            tracing::debug!("can't cache an object: {error}");
        }
        // By lot, so that it is about once for each twentieth of the size, however many
        // processes write that.
        if rand::random_range(0..=self.size / 20) < (bytes.len() as u64).next_multiple_of(BLOCK) {
            let cache = Arc::clone(self);
            tokio::task::spawn_blocking(move || cache.trim());
        }
    }

    /// Removes the oldest, down to three quarters of the size.
    fn trim(&self) {
        let Some(_alone) = self.trimming.try_lock() else { return };
        let mut files = Vec::from_iter(self.files.all());
        files.sort_unstable_by_key(|(_, meta)| Reverse(meta.modified().ok()));
        let mut total = 0;
        for (name, meta) in files {
            total += meta.len().next_multiple_of(BLOCK);
            if total > self.size / 4 * 3 {
                drop(self.files.remove(&name));
            }
        }
    }
}
