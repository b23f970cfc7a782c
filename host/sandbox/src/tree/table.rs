//! The records of one version of a sandbox, by path.

use std::{collections::BTreeMap, mem, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    btree::{self, Tree, Value},
    hash::{Link, encode},
    objects::Objects,
    record::Record,
};
use crate::{Result, path::GuestPath};

/// While a transaction runs, up to this many recent changes stay out of the tree.
const RECENT_WHILE_OPEN: usize = 4096;
/// In a revision, up to this many bytes of recent changes stay out of the tree. That many fit in
/// the revision's row without overflowing its page.
const RECENT_AT_REST: usize = 700;

/// A path as `DIRECTORY NUL NAME`. In that order a directory's entries are adjacent, and each
/// directory comes before all that is in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Key(Arc<str>);

impl Key {
    fn of(path: &GuestPath) -> Self {
        let (dir, name) = path.split();
        Self([dir, "\0", name].concat().into())
    }

    fn bound(dir: &GuestPath, suffix: &str) -> Self {
        Self([dir.as_str(), suffix].concat().into())
    }

    fn path(&self) -> GuestPath {
        let (dir, name) = self.0.split_once('\0').unwrap_or_default();
        GuestPath::from_parts(dir, name)
    }
}

/// A tree, and the latest changes to it.
///
/// The changes are stored with the tree's root and folded in only when they have piled up, so
/// most commits write no node at all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Table {
    tree: Tree<Key, Record>,
    recent: BTreeMap<Key, Option<Record>>,
}

impl Table {
    pub(crate) fn is_empty(&self) -> bool {
        self.tree.is_empty() && self.recent.is_empty()
    }

    pub(crate) async fn get(
        &self,
        objects: &mut Objects,
        path: &GuestPath,
    ) -> Result<Option<Record>> {
        if self.is_empty() {
            return Ok(None);
        }
        self.at(objects, &Key::of(path)).await
    }

    async fn at(&self, objects: &mut Objects, key: &Key) -> Result<Option<Record>> {
        match self.recent.get(key) {
            Some(recent) => Ok(recent.clone()),
            None => self.tree.get(objects, key).await,
        }
    }

    pub(crate) async fn set(
        &mut self,
        objects: &mut Objects,
        path: &GuestPath,
        record: Option<Record>,
    ) -> Result<()> {
        let key = Key::of(path);
        if record.is_none() && self.tree.get(objects, &key).await?.is_none() {
            self.recent.remove(&key);
        } else {
            self.recent.insert(key, record);
        }
        if self.recent.len() > RECENT_WHILE_OPEN {
            self.fold(objects).await?;
        }
        Ok(())
    }

    /// The records directly in `dir`, in name order.
    pub(crate) async fn children(
        &self,
        objects: &mut Objects,
        dir: &GuestPath,
    ) -> Result<Vec<(GuestPath, Record)>> {
        self.scan(objects, Key::bound(dir, "\0"), Key::bound(dir, "\u{1}"), usize::MAX).await
    }

    pub(crate) async fn has_children(
        &self,
        objects: &mut Objects,
        dir: &GuestPath,
    ) -> Result<bool> {
        let start = Key::bound(dir, "\0");
        let end = Key::bound(dir, "\u{1}");
        let first = self.tree.range(objects, &start..&end, 1).await?;
        if first.iter().any(|(key, _)| !self.recent.contains_key(key))
            || self.recent.range(&start..&end).any(|(_, record)| record.is_some())
        {
            return Ok(true);
        }
        Ok(!first.is_empty() && !self.scan(objects, start, end, 1).await?.is_empty())
    }

    /// The paths at which two tables differ, at a cost that follows their number.
    pub(crate) async fn differences(
        &self,
        other: &Self,
        objects: &mut Objects,
    ) -> Result<Vec<GuestPath>> {
        let mut keys = self.tree.unshared(&other.tree, objects).await?;
        keys.extend(self.recent.keys().chain(other.recent.keys()).cloned());
        keys.sort_unstable();
        keys.dedup();
        let mut paths = Vec::new();
        for key in keys {
            if self.at(objects, &key).await? != other.at(objects, &key).await? {
                paths.push(key.path());
            }
        }
        Ok(paths)
    }

    /// The records at any depth in `dir`, each directory before what is in it.
    pub(crate) async fn descendants(
        &self,
        objects: &mut Objects,
        dir: &GuestPath,
    ) -> Result<Vec<(GuestPath, Record)>> {
        let mut records = self.children(objects, dir).await?;
        // `0` is the character after `/`.
        records.extend(
            self.scan(objects, Key::bound(dir, "/"), Key::bound(dir, "0"), usize::MAX).await?,
        );
        Ok(records)
    }

    /// The records from `start` to `end`: all of them, or at least `enough`.
    async fn scan(
        &self,
        objects: &mut Objects,
        start: Key,
        end: Key,
        enough: usize,
    ) -> Result<Vec<(GuestPath, Record)>> {
        let recent =
            self.recent.range(&start..&end).map(|(key, record)| (key.clone(), record.clone()));
        let recent: Vec<_> = recent.collect();
        let old =
            self.tree.range(objects, &start..&end, enough.saturating_add(recent.len())).await?;
        Ok(btree::merge(&old, &recent)
            .into_iter()
            .map(|(key, record)| (key.path(), record))
            .collect())
    }

    /// Makes the table small enough to store in a revision.
    pub(crate) async fn compact(&mut self, objects: &mut Objects) -> Result<()> {
        if self.recent.len() > 64 || encode(&self.recent).len() > RECENT_AT_REST {
            self.fold(objects).await?;
        }
        Ok(())
    }

    async fn fold(&mut self, objects: &mut Objects) -> Result<()> {
        let changes: Vec<_> = mem::take(&mut self.recent).into_iter().collect();
        self.tree.update(objects, &changes).await
    }

    /// The objects that the table refers to directly.
    pub(crate) fn links(&self) -> Vec<Link> {
        let mut links: Vec<_> = self.tree.link().into_iter().collect();
        for record in self.recent.values().flatten() {
            record.links(&mut links);
        }
        links
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        testing::{block_on, objects, seeded},
        tree::{Body, Entry},
    };

    proptest! {
        #![proptest_config(seeded(24))]

        /// It changes runs of keys, so that nodes split, empty and collapse.
        #[test]
        fn a_table_behaves_as_a_map_does(
            runs in prop::collection::vec((any::<bool>(), 0..3000u32, 1..1500u32, any::<bool>()), 1..12),
        ) {
            block_on(async {
                let objects = &mut objects();
                let dir = GuestPath::workspace();
                let mut table = Table::default();
                let mut model = BTreeMap::new();
                for (mtime, (insert, first, count, compact)) in (0..).zip(runs) {
                    let earlier = table.clone();
                    let earlier_model = model.clone();
                    for number in first..first + count {
                        let path = GuestPath::from_parts(dir.as_str(), &format!("{number:04}"));
                        let record = Record { base: None, now: Some(Entry { mode: number, mtime, body: Body::Dir }) };
                        assert_eq!(table.get(objects, &path).await.unwrap().as_ref(), model.get(&path));
                        table.set(objects, &path, insert.then(|| record.clone())).await.unwrap();
                        if insert { model.insert(path, record) } else { model.remove(&path) };
                    }
                    if compact {
                        table.compact(objects).await.unwrap();
                    }
                    assert_eq!(table.has_children(objects, &dir).await.unwrap(), !model.is_empty());
                    let mut differing: Vec<_> = model.keys().chain(earlier_model.keys()).cloned().collect();
                    differing.retain(|path| model.get(path) != earlier_model.get(path));
                    differing.sort();
                    differing.dedup();
                    assert!(earlier.differences(&table, objects).await.unwrap() == differing);
                    assert!(table.descendants(objects, &dir).await.unwrap() == model.clone().into_iter().collect::<Vec<_>>());
                }
            });
        }
    }
}
