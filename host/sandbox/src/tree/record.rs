//! What a sandbox knows about one path.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Content, Hash, Link, btree::Value};
use crate::{FileType, Metadata};

/// A file, directory or symlink.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) mode: u32,
    pub(crate) mtime: i64,
    pub(crate) body: Body,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Body {
    File(Content),
    Dir,
    Symlink(Arc<str>),
}

impl Entry {
    pub(crate) fn is_dir(&self) -> bool {
        self.body == Body::Dir
    }

    pub(crate) fn metadata(&self) -> Metadata {
        let (file_type, size) = match &self.body {
            Body::File(content) => (FileType::File, content.size()),
            Body::Dir => (FileType::Directory, 0),
            Body::Symlink(target) => (FileType::Symlink, target.len() as u64),
        };
        Metadata { file_type, size, mode: self.mode, mtime: self.mtime }
    }
}

/// A path that the sandbox has touched. Every directory above it has a record too, so where a
/// directory has none, everything beneath it is the host's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Record {
    /// What the host had there when the sandbox first changed it.
    pub(crate) base: Option<Entry>,
    /// What the sandbox has there. None hides the host's.
    pub(crate) now: Option<Entry>,
}

impl Record {
    /// Whether this is an unchanged directory of the host, recorded only for what lies beneath.
    pub(crate) fn is_passage(&self) -> bool {
        self.base == self.now && self.now.as_ref().is_some_and(Entry::is_dir)
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.base.iter().chain(&self.now)
    }

    /// The bytes that this counts toward the quota.
    pub(crate) fn size(&self) -> u64 {
        self.entries().fold(0, |sum, entry| sum.saturating_add(entry.metadata().size))
    }
}

impl Value for Record {
    const NODE: fn(Hash) -> Link = Link::Records;

    fn links(&self, links: &mut Vec<Link>) {
        for entry in self.entries() {
            if let Body::File(content) = &entry.body {
                content.links(links);
            }
        }
    }
}
