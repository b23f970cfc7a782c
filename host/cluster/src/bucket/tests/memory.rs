//! A bucket in memory.

use std::{collections::BTreeMap, future::ready, sync::Arc};

use bytes::Bytes;
use parking_lot::Mutex;
use toolcell_sandbox::storage::{Hash, now_ms};

use crate::bucket::{BucketClient, Listed, Precondition, Reply};

/// Each key's bytes, and the time when they were written. The version is a hash, as in S3.
#[derive(Default)]
pub(super) struct Keys(BTreeMap<String, (Bytes, i64)>);

impl Keys {
    pub(super) fn get(&self, key: &str) -> Option<(Bytes, String)> {
        let (bytes, _) = self.0.get(key)?;
        Some((bytes.clone(), Hash::of(bytes).to_string()))
    }

    pub(super) fn put(
        &mut self,
        key: &str,
        bytes: Bytes,
        condition: Precondition,
    ) -> Option<String> {
        let holds = match (condition, self.get(key)) {
            (Precondition::Always, _) | (Precondition::Absent, None) => true,
            (Precondition::Version(wanted), Some((_, found))) => wanted == found,
            _ => false,
        };
        if !holds {
            return None;
        }
        let version = Hash::of(&bytes).to_string();
        self.0.insert(key.into(), (bytes, now_ms()));
        Some(version)
    }
}

/// Its clones are the same bucket.
#[derive(Clone, Default)]
pub(super) struct MemoryBucket(Arc<Mutex<Keys>>);

impl BucketClient for MemoryBucket {
    fn get(&self, key: &str) -> Reply<Option<(Bytes, String)>> {
        Box::pin(ready(Ok(self.0.lock().get(key))))
    }

    fn put(&self, key: &str, bytes: Bytes, condition: Precondition) -> Reply<Option<String>> {
        Box::pin(ready(Ok(self.0.lock().put(key, bytes, condition))))
    }

    fn delete(&self, key: &str) -> Reply<()> {
        self.0.lock().0.remove(key);
        Box::pin(ready(Ok(())))
    }

    fn list(&self, dir: &str, after: &str, limit: usize) -> Reply<Vec<Listed>> {
        let keys = self.0.lock();
        let listed = keys.0.iter().filter_map(|(key, (bytes, written_at))| {
            let name = key.strip_prefix(dir)?.strip_prefix('/')?;
            (name > after).then(|| Listed {
                name: name.into(),
                size: bytes.len() as u64,
                written_at: *written_at,
            })
        });
        Box::pin(ready(Ok(listed.take(limit).collect())))
    }
}
