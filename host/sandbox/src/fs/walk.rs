//! Listing directories.

use std::vec;

use super::{DirEntry, FileType, Fs, host_error, resolve::Follow};
use crate::{Error, Result, path::GuestPath};

pub(crate) struct Listing {
    /// In name order.
    pub(crate) entries: Vec<DirEntry>,
    /// Whether the host has more there, which the sandbox may not see.
    pub(crate) conceals: bool,
}

/// How far a walk has come. It lists each directory when it gets there.
pub struct Walker {
    top: GuestPath,
    depth: usize,
    open: Vec<(GuestPath, vec::IntoIter<DirEntry>)>,
}

impl Fs {
    /// Lists a directory.
    pub async fn readdir(&mut self, path: &str) -> Result<Vec<DirEntry>> {
        let dir = self.locate_dir(path).await?;
        Ok(self.list(&dir).await?.entries)
    }

    /// Starts a walk of at most `depth` levels.
    pub async fn walk(&mut self, path: &str, depth: usize) -> Result<Walker> {
        let top = self.locate_dir(path).await?;
        let entries = if depth == 0 { Vec::new() } else { self.list(&top).await?.entries };
        Ok(Walker { open: vec![(top.clone(), entries.into_iter())], top, depth })
    }

    /// Up to `limit` further entries of a walk.
    pub async fn walk_on(&mut self, walker: &mut Walker, limit: usize) -> Result<Vec<DirEntry>> {
        let mut found = Vec::new();
        while found.len() < limit
            && let Some((dir, entries)) = walker.open.last_mut()
        {
            let Some(DirEntry { name, file_type }) = entries.next() else {
                walker.open.pop();
                continue;
            };
            let path = GuestPath::from_parts(dir.as_str(), &name);
            let name = path
                .below(walker.top.as_str().trim_end_matches('/'))
                .unwrap_or_default()
                .to_owned();
            found.push(DirEntry { name, file_type });
            let within = walker.open.len() < walker.depth
                && (path.depth() as u64) < self.limits().path_depth;
            if file_type == FileType::Directory && within {
                match self.list(&path).await {
                    Ok(listing) => walker.open.push((path, listing.entries.into_iter())),
                    Err(Error::Denied { .. }) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(found)
    }

    async fn locate_dir(&mut self, text: &str) -> Result<GuestPath> {
        if let Some(path) = self.shortcut(text).await?
            && self.host()?.dir(path.in_workspace().unwrap_or_default()).is_ok()
        {
            return Ok(path);
        }
        let place = self.locate(text, Follow::Yes).await?;
        if place.existing()?.is_dir() {
            Ok(place.path)
        } else {
            Err(Error::NotADirectory(place.path.to_string()))
        }
    }

    pub(crate) async fn list(&mut self, dir: &GuestPath) -> Result<Listing> {
        if dir.is_root() {
            let entry = |name: &str| DirEntry { name: name.into(), file_type: FileType::Directory };
            let entries = self.shelves.children(dir).chain(["tmp", "workspace"].map(entry));
            return Ok(Listing { entries: entries.collect(), conceals: false });
        }
        let records = self.head.table.children(&mut self.objects, dir).await?;
        let mut entries = Vec::from_iter(self.shelves.children(dir));
        if let Some((host, relative)) = self.host_at(dir)? {
            for entry in host.list(relative).map_err(host_error(dir))? {
                let entry = entry.map_err(host_error(dir))?;
                if records.binary_search_by(|(path, _)| path.split().1.cmp(&entry.name)).is_err() {
                    entries.push(entry);
                }
                self.objects.pace.step(0).await;
            }
        }
        entries.extend(records.iter().filter_map(|(path, record)| {
            Some(DirEntry {
                file_type: record.now.as_ref()?.metadata().file_type,
                name: path.split().1.into(),
            })
        }));
        let all = entries.len();
        if let Some((guard, relative)) = self.guarded(dir) {
            guard.retain_visible(relative, &mut entries);
        }
        if self.confinement.is_some() || self.touched.is_some() {
            let path = |entry: &DirEntry| GuestPath::from_parts(dir.as_str(), &entry.name);
            entries.retain(|entry| self.may_see(&path(entry)));
            entries.iter().for_each(|entry| self.touch(&path(entry), false));
        }
        entries.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        self.note_listing(dir, &entries);
        Ok(Listing { conceals: entries.len() < all, entries })
    }
}
