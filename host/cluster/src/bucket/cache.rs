//! This machine's copies of objects. Several processes may share them, and any copy may be lost or
//! damaged.

use std::{
    cmp::Reverse,
    fs::{self, File},
    io::{self, Read, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;
use parking_lot::Mutex;
use toolcell_sandbox::storage::Hash;

/// The space that a file takes up is rounded up to this.
const BLOCK: u64 = 4 << 10;

pub(super) struct ObjectCache {
    dir: PathBuf,
    size: u64,
    trimming: Mutex<()>,
}

impl ObjectCache {
    pub(super) fn new(dir: PathBuf, size: u64) -> Arc<Self> {
        Arc::new(Self { dir, size, trimming: Mutex::default() })
    }

    pub(super) fn get(&self, hash: Hash) -> Option<Bytes> {
        let file = File::open(self.shard(hash).join(hash.to_string())).ok()?;
        let mut bytes = Vec::with_capacity(file.metadata().ok()?.len().min(self.size) as usize);
        file.take(self.size).read_to_end(&mut bytes).ok()?;
        (Hash::of(&bytes) == hash).then(|| bytes.into())
    }

    pub(super) fn put(self: &Arc<Self>, hash: Hash, bytes: &[u8]) {
        if let Err(error) = self.write(hash, bytes) {
            tracing::debug!("can't cache an object: {error}");
        }
        // Trimming is decided at random, so that it happens about once for each twentieth of the
        // cache's size that is written, however many processes do the writing.
        if rand::random_range(0..=self.size / 20) < (bytes.len() as u64).next_multiple_of(BLOCK) {
            let cache = Arc::clone(self);
            tokio::task::spawn_blocking(move || cache.trim());
        }
    }

    fn shard(&self, hash: Hash) -> PathBuf {
        self.dir.join(hex::encode(&hash.0[..1]))
    }

    fn write(&self, hash: Hash, bytes: &[u8]) -> io::Result<()> {
        let shard = self.shard(hash);
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&shard)?;
        let mut file = tempfile::NamedTempFile::new_in(&shard)?;
        file.write_all(bytes)?;
        file.persist(shard.join(hash.to_string()))?;
        Ok(())
    }

    /// Removes the oldest copies, down to three quarters of the size.
    fn trim(&self) {
        let Some(_alone) = self.trimming.try_lock() else { return };
        let entries = |dir: &Path| fs::read_dir(dir).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries(&self.dir)
            .flat_map(|shard| entries(&shard.path()))
            .filter_map(|file| Some((file.path(), file.metadata().ok()?)))
            .collect();
        files.sort_unstable_by_key(|(_, meta)| Reverse(meta.modified().ok()));
        let mut total = 0;
        for (path, meta) in files {
            total += meta.len().next_multiple_of(BLOCK);
            if total > self.size / 4 * 3 {
                // Another process may have removed it first.
                let _ = fs::remove_file(path);
            }
        }
    }
}
