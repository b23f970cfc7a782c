//! The writes that a call has made and not committed, with its savepoints.

use std::{collections::BTreeMap, ops::Bound};

use crate::{
    Error, Result,
    error::Exceeded,
    storage::{Expected, StoreEntry, Write},
};

/// What a write is charged on top of its key and value.
const OVERHEAD: u64 = 128;

/// What it takes to go back to a savepoint.
struct Mark {
    bytes: u64,
    /// For each store and key that was written since the savepoint, what the buffer had before.
    replaced: BTreeMap<(String, String), Option<Write>>,
}

#[derive(Default)]
pub(crate) struct Buffer {
    writes: BTreeMap<String, BTreeMap<String, Write>>,
    /// It counts every write, including those that a later one has replaced.
    order: u64,
    bytes: u64,
    marks: Vec<Mark>,
}

impl Buffer {
    pub(crate) fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    /// Roughly what a commit would write.
    pub(crate) fn bytes(&self) -> u64 {
        self.bytes + self.writes.values().map(|writes| writes.len() as u64 * OVERHEAD).sum::<u64>()
    }

    pub(super) fn stores(&self) -> impl Iterator<Item = &str> {
        self.writes.keys().map(String::as_str)
    }

    pub(super) fn get(&self, store: &str, key: &str) -> Option<&Write> {
        self.writes.get(store)?.get(key)
    }

    /// What has been put, in key order.
    pub(super) fn entries(
        &self,
        store: &str,
        start: Bound<&str>,
    ) -> impl Iterator<Item = &StoreEntry> {
        let writes =
            self.writes.get(store).map(|writes| writes.range::<str, _>((start, Bound::Unbounded)));
        writes.into_iter().flatten().filter_map(|(_, write)| write.entry.as_ref())
    }

    /// A store's writes, in the order in which they were made.
    pub(super) fn batch(&self, store: &str) -> Vec<(&str, &Write)> {
        let writes = self.writes.get(store).into_iter().flatten();
        let mut writes: Vec<_> = writes.map(|(key, write)| (key.as_str(), write)).collect();
        writes.sort_by_key(|(_, write)| write.order);
        writes
    }

    /// Adds a write. `expected` counts only for the call's first write to a key, since only that
    /// one saw what is committed.
    pub(super) fn write(
        &mut self,
        (store, key): (&str, &str),
        entry: Option<StoreEntry>,
        expected: Expected,
        limit: u64,
    ) -> Result<()> {
        let weigh = |entry: &Option<StoreEntry>| {
            (key.len() + entry.as_ref().map_or(0, |entry| entry.value.len())) as u64 + OVERHEAD
        };
        let earlier = self.get(store, key);
        let freed = earlier.filter(|write| !write.pruned).map_or(0, |write| weigh(&write.entry));
        let bytes = self.bytes - freed + weigh(&entry);
        if bytes > limit {
            let what = "what this call writes to stores";
            return Err(Error::Quota(Exceeded::bytes(what, limit, "limits.store_batch")));
        }
        let expected = match earlier {
            Some(write) if write.pruned && expected == Expected::Anything => expected,
            Some(write) => write.expected.clone(),
            None => expected,
        };
        self.bytes = bytes;
        self.order += 1;
        self.set(store, key, Write { entry, expected, pruned: false, order: self.order });
        Ok(())
    }

    /// Adds a prune's deletion. It is not charged, since there can't be more of them than the store
    /// has entries.
    pub(super) fn prune(&mut self, store: &str, key: &str, expected: Expected) {
        self.set(store, key, Write { entry: None, expected, pruned: true, order: 0 });
    }

    fn set(&mut self, store: &str, key: &str, write: Write) {
        let replaced = self.writes.entry(store.into()).or_default().insert(key.into(), write);
        if let Some(mark) = self.marks.last_mut() {
            mark.replaced.entry((store.into(), key.into())).or_insert(replaced);
        }
    }

    pub(crate) fn mark(&mut self) -> usize {
        self.marks.push(Mark { bytes: self.bytes, replaced: BTreeMap::new() });
        self.marks.len() - 1
    }

    /// Drops the marks from this one on, and keeps what was written since.
    pub(crate) fn keep(&mut self, mark: usize) {
        let inner = self.marks.split_off(mark);
        if let Some(outer) = self.marks.last_mut() {
            for (key, replaced) in inner.into_iter().flat_map(|mark| mark.replaced) {
                outer.replaced.entry(key).or_insert(replaced);
            }
        }
    }

    pub(crate) fn undo(&mut self, mark: usize) {
        self.keep(mark + 1);
        let Some(Mark { bytes, replaced }) = self.marks.pop() else { return };
        for ((store, key), earlier) in replaced {
            let writes = self.writes.entry(store).or_default();
            match earlier {
                Some(write) => writes.insert(key, write),
                None => writes.remove(&key),
            };
        }
        self.writes.retain(|_, writes| !writes.is_empty());
        self.bytes = bytes;
    }
}
