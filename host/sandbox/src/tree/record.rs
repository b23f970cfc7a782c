//! What a sandbox knows about one path.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    btree::Value,
    content::{CHUNK, Content, MAX_TEXT},
    hash::{Hash, Link},
    objects::Objects,
};
use crate::{
    Result,
    metadata::{FileType, Metadata},
    path::GuestPath,
};

/// A file, directory or symlink.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// The permission bits, and for a directory that is moved or removed, setgid and sticky.
    pub(crate) mode: u32,
    pub(crate) mtime: i64,
    pub(crate) body: Body,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Body {
    File(Content),
    Dir,
    Symlink(Arc<str>),
    /// A file that was removed or moved without being copied.
    OnHost(HostFile),
}

/// A regular file of the mounted directory, as it was at one moment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct HostFile {
    pub(crate) path: GuestPath,
    pub(crate) inode: u64,
    pub(crate) size: u64,
    pub(crate) mtime: i64,
}

impl HostFile {
    /// Whether the two are one file, unchanged, wherever it lies.
    pub(crate) fn is(&self, other: &Self) -> bool {
        (self.inode, self.size, self.mtime) == (other.inode, other.size, other.mtime)
    }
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

    pub(crate) fn host_file(&self) -> Option<&HostFile> {
        match &self.body {
            Body::OnHost(file) => Some(file),
            _ => None,
        }
    }

    /// The bytes of a file that the sandbox has, unless there are too many to merge.
    pub(crate) async fn mergeable(&self, objects: &mut Objects) -> Result<Option<Vec<u8>>> {
        match self.content() {
            Some(content) if content.size() <= MAX_TEXT => {
                content.read(objects, 0, MAX_TEXT).await.map(Some)
            }
            _ => Ok(None),
        }
    }

    pub(crate) fn is_dir(&self) -> bool {
        self.body == Body::Dir
    }

    pub(crate) fn is_file(&self) -> bool {
        matches!(self.body, Body::File(_) | Body::OnHost(_))
    }

    pub(crate) fn permissions(&self) -> u32 {
        self.mode & 0o777
    }

    pub(crate) fn metadata(&self) -> Metadata {
        let (file_type, size) = match &self.body {
            Body::File(content) => (FileType::File, content.size()),
            Body::OnHost(file) => (FileType::File, file.size),
            Body::Dir => (FileType::Directory, 0),
            Body::Symlink(target) => (FileType::Symlink, target.len() as u64),
        };
        Metadata { file_type, size, mode: self.permissions(), mtime: self.mtime }
    }
}

/// Whether two entries, or their absences, are the same but for their times.
pub(crate) async fn same(
    objects: &mut Objects,
    one: Option<&Entry>,
    other: Option<&Entry>,
) -> Result<bool> {
    match one.zip(other) {
        Some((one, other)) => {
            Ok(one.permissions() == other.permissions() && same_body(objects, one, other).await?)
        }
        None => Ok(one == other),
    }
}

pub(crate) async fn same_body(objects: &mut Objects, one: &Entry, other: &Entry) -> Result<bool> {
    match (&one.body, &other.body) {
        (Body::File(one), Body::File(other)) => same_bytes(objects, one, other).await,
        (Body::OnHost(one), Body::OnHost(other)) => Ok(one.is(other)),
        (one, other) => Ok(one == other),
    }
}

/// Whether two files have the same bytes, which may be cut into different chunks.
pub(crate) async fn same_bytes(
    objects: &mut Objects,
    one: &Content,
    other: &Content,
) -> Result<bool> {
    if one == other || one.size() != other.size() {
        return Ok(one == other);
    }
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
    /// What the sandbox has there. `None` hides what the host has.
    pub(crate) now: Option<Entry>,
}

impl Record {
    pub(crate) fn parent_only(dir: Entry) -> Self {
        Self { base: Some(dir.clone()), now: Some(dir) }
    }

    /// Whether there is a directory before the change, and whether after it.
    pub(crate) fn dirs(&self) -> (bool, bool) {
        let is_dir = |entry: &Option<Entry>| entry.as_ref().is_some_and(Entry::is_dir);
        (is_dir(&self.base), is_dir(&self.now))
    }

    /// Whether this is an unchanged directory of the host, recorded only for what lies beneath.
    pub(crate) fn is_parent_only(&self) -> bool {
        self.base == self.now && self.now.as_ref().is_some_and(Entry::is_dir)
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.base.iter().chain(&self.now)
    }

    /// The bytes that this counts toward the quota.
    pub(crate) fn size(&self) -> u64 {
        let stored = self.entries().filter(|entry| entry.host_file().is_none());
        stored.fold(0, |sum, entry| sum.saturating_add(entry.metadata().size))
    }
}

impl Value for Record {
    const NODE: fn(Hash) -> Link = Link::Records;

    fn links(&self, links: &mut Vec<Link>) {
        for content in self.entries().filter_map(Entry::content) {
            content.links(links);
        }
    }
}
