//! What a sandbox knows about one path.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{CHUNK, Content, Hash, Link, Objects, btree::Value};
use crate::{FileType, Metadata, Result};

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
    /// A directory that nobody has given a mode or a time.
    pub(crate) const DIR: Self = Self { mode: 0o755, mtime: 0, body: Body::Dir };

    pub(crate) fn content(&self) -> Option<&Content> {
        match &self.body {
            Body::File(content) => Some(content),
            _ => None,
        }
    }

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

/// Whether two entries, or their absences, are the same but for their times.
pub(crate) async fn same(
    objects: &mut Objects,
    one: Option<&Entry>,
    other: Option<&Entry>,
) -> Result<bool> {
    match one.zip(other) {
        Some((one, other)) => Ok(one.mode == other.mode && same_body(objects, one, other).await?),
        None => Ok(one == other),
    }
}

/// The same bytes may be cut into different chunks.
pub(crate) async fn same_body(objects: &mut Objects, one: &Entry, other: &Entry) -> Result<bool> {
    let files = one.content().zip(other.content());
    let Some((one, other)) =
        files.filter(|(one, other)| one != other && one.size() == other.size())
    else {
        return Ok(one.body == other.body);
    };
    for offset in (0..one.size()).step_by(CHUNK) {
        if one.read(objects, offset, CHUNK as u64).await?
            != other.read(objects, offset, CHUNK as u64).await?
        {
            return Ok(false);
        }
    }
    Ok(true)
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
    pub(crate) fn passage(dir: Entry) -> Self {
        Self { base: Some(dir.clone()), now: Some(dir) }
    }

    /// Whether there is a directory before the change, and whether after it.
    pub(crate) fn dirs(&self) -> (bool, bool) {
        let is_dir = |entry: &Option<Entry>| entry.as_ref().is_some_and(Entry::is_dir);
        (is_dir(&self.base), is_dir(&self.now))
    }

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
        self.entries().filter_map(Entry::content).for_each(|content| content.links(links));
    }
}
