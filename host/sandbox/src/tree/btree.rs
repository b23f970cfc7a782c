//! An immutable B-tree whose nodes are objects.
//!
//! Full nodes split and empty ones go, but sparse ones are not merged: the height stays within
//! that of the largest the tree has been, and untouched nodes are always shared.

use std::{collections::HashSet, marker::PhantomData, ops::Range, sync::Arc};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    hash::{Hash, Link},
    objects::Objects,
};
use crate::Result;

const FAN_OUT: usize = 32;

pub(super) trait Data: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {}
impl<T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Data for T {}

/// What a tree can map to.
pub(super) trait Value: Data {
    /// How nodes of such a tree are referred to.
    const NODE: fn(Hash) -> Link;

    /// Adds the objects that this value refers to.
    fn links(&self, links: &mut Vec<Link>);
}

/// A node is sorted and never empty. A branch lists each child with the first key beneath it.
#[derive(Serialize, Deserialize)]
pub(super) enum Node<K, V> {
    Leaf(Vec<(K, V)>),
    Branch(Vec<(K, Hash)>),
}

impl<K, V: Value> Node<K, V> {
    pub(super) fn links(&self, links: &mut Vec<Link>) {
        match self {
            Self::Leaf(entries) => {
                for (_, value) in entries {
                    value.links(links);
                }
            }
            Self::Branch(children) => links.extend(children.iter().map(|(_, hash)| V::NODE(*hash))),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Tree<K, V> {
    root: Option<Hash>,
    #[serde(skip)]
    types: PhantomData<(K, V)>,
}

impl<K, V> Default for Tree<K, V> {
    fn default() -> Self {
        Self { root: None, types: PhantomData }
    }
}

impl<K: Data + Ord, V: Value> Tree<K, V> {
    pub(super) fn is_empty(&self) -> bool {
        self.root.is_none()
    }

    pub(super) fn link(&self) -> Option<Link> {
        self.root.map(V::NODE)
    }

    async fn load(objects: &mut Objects, hash: Hash) -> Result<Arc<Node<K, V>>> {
        objects.node(hash).await
    }

    pub(super) async fn get(&self, objects: &mut Objects, key: &K) -> Result<Option<V>> {
        let found = self.floor(objects, key).await?;
        Ok(found.filter(|(found, _)| found == key).map(|(_, value)| value))
    }

    /// The entry with the greatest key that is not above `key`.
    pub(super) async fn floor(&self, objects: &mut Objects, key: &K) -> Result<Option<(K, V)>> {
        let mut next = self.root;
        while let Some(hash) = next {
            match &*Self::load(objects, hash).await? {
                Node::Leaf(entries) => return Ok(floor_in(entries, key).cloned()),
                Node::Branch(children) => next = floor_in(children, key).map(|(_, hash)| *hash),
            }
        }
        Ok(None)
    }

    /// The first `limit` entries within `range`.
    pub(super) async fn range(
        &self,
        objects: &mut Objects,
        range: Range<&K>,
        limit: usize,
    ) -> Result<Vec<(K, V)>> {
        let mut found = Vec::new();
        let mut stack: Vec<_> = self.root.into_iter().collect();
        while found.len() < limit
            && let Some(hash) = stack.pop()
        {
            match &*Self::load(objects, hash).await? {
                Node::Leaf(entries) => {
                    found.extend(entries.iter().filter(|(key, _)| range.contains(&key)).cloned());
                }
                Node::Branch(children) => {
                    let skip =
                        children.partition_point(|(key, _)| key <= range.start).saturating_sub(1);
                    let within = children.iter().skip(skip).filter(|(key, _)| key < range.end);
                    stack.extend(within.rev().map(|(_, hash)| *hash));
                }
            }
            objects.budget.step(0).await;
        }
        found.truncate(limit);
        Ok(found)
    }

    /// The keys of the leaves that two trees don't share. Every key at which they differ is one.
    pub(super) async fn unshared(&self, other: &Self, objects: &mut Objects) -> Result<Vec<K>> {
        let mut keys = Vec::new();
        if self.root == other.root {
            return Ok(keys);
        }
        let heights = [self.height(objects).await?, other.height(objects).await?];
        let mut levels =
            [self.root, other.root].map(|root| root.into_iter().collect::<HashSet<_>>());
        for height in (1..=heights[0].max(heights[1])).rev() {
            let shared = &levels[0] & &levels[1];
            for (level, _) in levels.iter_mut().zip(heights).filter(|(_, own)| *own >= height) {
                for hash in &std::mem::take(level) - &shared {
                    match &*Self::load(objects, hash).await? {
                        Node::Leaf(entries) => keys.extend(entries.iter().map(|(k, _)| k.clone())),
                        Node::Branch(children) => level.extend(children.iter().map(|(_, h)| *h)),
                    }
                    objects.budget.step(0).await;
                }
            }
        }
        Ok(keys)
    }

    async fn height(&self, objects: &mut Objects) -> Result<usize> {
        let mut height = 0;
        let mut next = self.root;
        while let Some(hash) = next {
            height += 1;
            next = match &*Self::load(objects, hash).await? {
                Node::Leaf(_) => None,
                Node::Branch(children) => children.first().map(|(_, hash)| *hash),
            };
        }
        Ok(height)
    }

    /// Sets or removes keys. `changes` is sorted, with each key once.
    pub(super) async fn update(
        &mut self,
        objects: &mut Objects,
        changes: &[(K, Option<V>)],
    ) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let mut level = match self.root {
            Some(root) => Self::rewrite(objects, root, changes).await?,
            None => Self::pack(objects, merge(&[], changes), Node::Leaf).await?,
        };
        while level.len() > 1 {
            level = Self::pack(objects, level, Node::Branch).await?;
        }
        self.root = level.pop().map(|(_, hash)| hash);
        while let Some(root) = self.root
            && let Node::Branch(children) = &*Self::load(objects, root).await?
            && let [(_, only)] = children.as_slice()
        {
            self.root = Some(*only);
        }
        Ok(())
    }

    /// The nodes, of the same height, that take the place of one after `changes`.
    fn rewrite<'a>(
        objects: &'a mut Objects,
        hash: Hash,
        mut changes: &'a [(K, Option<V>)],
    ) -> std::pin::Pin<Box<dyn Future<Output = Result<Level<K>>> + Send + 'a>> {
        Box::pin(async move {
            let children = match &*Self::load(objects, hash).await? {
                Node::Leaf(entries) => {
                    return Self::pack(objects, merge(entries, changes), Node::Leaf).await;
                }
                Node::Branch(children) => children.clone(),
            };
            let mut rewritten = Vec::with_capacity(children.len() + 1);
            let mut children = children.into_iter().peekable();
            while let Some(child) = children.next() {
                let count = match children.peek() {
                    Some((next, _)) => changes.partition_point(|(key, _)| key < next),
                    None => changes.len(),
                };
                let own;
                (own, changes) = changes.split_at(count);
                match own {
                    [] => rewritten.push(child),
                    _ => rewritten.extend(Self::rewrite(objects, child.1, own).await?),
                }
            }
            Self::pack(objects, rewritten, Node::Branch).await
        })
    }

    /// Spreads `items` evenly over as few nodes as hold them.
    async fn pack<T>(
        objects: &mut Objects,
        items: Vec<(K, T)>,
        node: impl Fn(Vec<(K, T)>) -> Node<K, V> + Send,
    ) -> Result<Level<K>> {
        let size = items.len().div_ceil(items.len().div_ceil(FAN_OUT).max(1));
        let mut items = items.into_iter().peekable();
        let mut nodes = Vec::new();
        while let Some(first) = items.peek().map(|(key, _)| key.clone()) {
            nodes.push((first, objects.put_node(node(items.by_ref().take(size).collect())).await?));
        }
        Ok(nodes)
    }
}

/// Sibling nodes, each with its first key.
type Level<K> = Vec<(K, Hash)>;

fn floor_in<'a, K: Ord, T>(items: &'a [(K, T)], key: &K) -> Option<&'a (K, T)> {
    items.get(items.partition_point(|(first, _)| first <= key).checked_sub(1)?)
}

/// Sorted `entries` with sorted `changes` made to them.
pub(super) fn merge<K: Ord + Clone, V: Clone>(
    entries: &[(K, V)],
    changes: &[(K, Option<V>)],
) -> Vec<(K, V)> {
    let mut merged = Vec::with_capacity(entries.len() + changes.len());
    let mut entries = entries.iter().peekable();
    for (key, value) in changes {
        merged.extend(std::iter::from_fn(|| entries.next_if(|(old, _)| old < key)).cloned());
        entries.next_if(|(old, _)| old == key);
        merged.extend(value.clone().map(|value| (key.clone(), value)));
    }
    merged.extend(entries.cloned());
    merged
}
