//! What revisions did to the host's directory.

use serde::{Deserialize, Serialize};

use crate::{
    Result,
    merge::merge,
    path::GuestPath,
    tree::{Body, Content, Entry, HostFile, Link, Objects, Record, Table},
};

/// What one revision, or several in a row, replaced and wrote in a mounted directory.
#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    /// For each path, `base` is what the host would have without these writes, and `now` is what
    /// the last of them wrote. So `base` is what the host had before them, merged with the user's
    /// edits between them.
    pub(crate) writes: Table,
    /// The paths where an edit of the user's can't be told apart from the writes. Their records are
    /// blank.
    edited: Table,
}

impl Journal {
    /// The objects that it refers to directly.
    pub fn links(&self) -> Vec<Link> {
        [self.writes.links(), self.edited.links()].concat()
    }

    /// Joins the journals of consecutive revisions, oldest first, into one.
    pub(crate) async fn join(objects: &mut Objects, journals: Vec<Self>) -> Result<Self> {
        let mut journals = journals.into_iter();
        let mut all = journals.next().unwrap_or_default();
        for next in journals {
            all.extend(objects, next).await?;
        }
        Ok(all)
    }

    async fn extend(&mut self, objects: &mut Objects, next: Self) -> Result<()> {
        for (path, mut write) in next.records(objects).await? {
            let mut edited = next.was_edited(objects, &path).await?;
            if let Some(earlier) = self.writes.get(objects, &path).await? {
                let written = earlier.now.as_ref();
                let found = write.base.as_ref();
                let without = if is_reference_to(written, found) || is_reference_to(found, written)
                {
                    Some(earlier.base.clone())
                } else {
                    merge(objects, written, earlier.base.as_ref(), found).await?
                };
                edited |= without.is_none();
                write.base = without.unwrap_or(earlier.base);
            }
            if edited {
                self.edited.set(objects, &path, Some(Record::default())).await?;
            }
            self.writes.set(objects, &path, Some(write)).await?;
        }
        Ok(())
    }

    /// The writes by path. Each directory comes before what is in it.
    pub(crate) async fn records(&self, objects: &mut Objects) -> Result<Vec<(GuestPath, Record)>> {
        self.writes.descendants(objects, &GuestPath::workspace()).await
    }

    /// Where a record refers to a host's file that these writes have changed, replaces the
    /// reference with the version from before the writes.
    pub(crate) async fn resolve(&self, objects: &mut Objects, record: &mut Record) -> Result<()> {
        for entry in record.base.iter_mut().chain(&mut record.now) {
            if let Some(file) = entry.host_file()
                && let Some(Record { base: Some(base), .. }) =
                    self.writes.get(objects, &file.path).await?
                && base.is_file()
            {
                *entry = base;
            }
        }
        Ok(())
    }

    /// Drops the content of the largest files, until at most `most` bytes are left. A rewind then
    /// finds that they are not kept.
    pub(crate) async fn shrink_to(&mut self, objects: &mut Objects, most: u64) -> Result<()> {
        let mut writes = self.records(objects).await?;
        writes.sort_by_key(|(_, write)| write.size());
        let mut bytes = 0u64;
        for (path, mut write) in writes {
            bytes = bytes.saturating_add(write.size());
            if bytes <= most {
                continue;
            }
            for entry in write.base.iter_mut().chain(&mut write.now) {
                if let Some(size) = entry.content().map(Content::size) {
                    // No file has the inode 0.
                    let gone = HostFile { path: path.clone(), inode: 0, size, mtime: entry.mtime };
                    entry.body = Body::OnHost(gone);
                }
            }
            self.writes.set(objects, &path, Some(write)).await?;
        }
        Ok(())
    }

    pub(crate) async fn was_edited(&self, objects: &mut Objects, path: &GuestPath) -> Result<bool> {
        Ok(self.edited.get(objects, path).await?.is_some())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    pub(crate) fn tables_mut(&mut self) -> [&mut Table; 2] {
        [&mut self.writes, &mut self.edited]
    }
}

/// Whether one entry refers to the host's file of which the other is a copy, as far as size and
/// time tell.
fn is_reference_to(reference: Option<&Entry>, copy: Option<&Entry>) -> bool {
    reference.zip(copy).is_some_and(|(reference, copy)| {
        reference.host_file().is_some() && reference.metadata() == copy.metadata()
    })
}
