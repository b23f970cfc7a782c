//! Listing directories.

use std::vec;

use super::{
    Fs, checks, confine,
    host_dir::host_error,
    notes, readonly_mounts,
    resolve::{self, Follow},
    system_dirs,
};
use crate::{
    Error, Result,
    metadata::{DirEntry, FileType},
    path::GuestPath,
};

pub(crate) struct Listing {
    /// The entries are in name order.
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

pub(crate) async fn readdir(fs: &mut Fs, path: &str) -> Result<Vec<DirEntry>> {
    let dir = locate_dir(fs, path).await?;
    Ok(list(fs, &dir).await?.entries)
}

pub(crate) async fn walk(fs: &mut Fs, path: &str, depth: usize) -> Result<Walker> {
    let top = locate_dir(fs, path).await?;
    let entries = if depth == 0 { Vec::new() } else { list(fs, &top).await?.entries };
    Ok(Walker { open: vec![(top.clone(), entries.into_iter())], top, depth })
}

pub(crate) async fn walk_on(
    fs: &mut Fs,
    walker: &mut Walker,
    limit: usize,
) -> Result<Vec<DirEntry>> {
    let mut found = Vec::new();
    while found.len() < limit
        && let Some((dir, entries)) = walker.open.last_mut()
    {
        let Some(DirEntry { name, file_type }) = entries.next() else {
            walker.open.pop();
            continue;
        };
        let path = GuestPath::from_parts(dir.as_str(), &name);
        let name =
            path.below(walker.top.as_str().trim_end_matches('/')).unwrap_or_default().to_owned();
        found.push(DirEntry { name, file_type });
        let within =
            walker.open.len() < walker.depth && (path.depth() as u64) < fs.limits().path_depth;
        if file_type == FileType::Directory && within {
            match list(fs, &path).await {
                Ok(listing) => walker.open.push((path, listing.entries.into_iter())),
                Err(Error::Denied { .. }) => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(found)
}

async fn locate_dir(fs: &mut Fs, text: &str) -> Result<GuestPath> {
    if let Some(path) = resolve::plain_path(fs, text).await?
        && fs.host()?.dir(path.in_workspace().unwrap_or_default()).is_ok()
    {
        return Ok(path);
    }
    let place = resolve::locate(fs, text, Follow::Yes).await?;
    if place.existing()?.is_dir() {
        Ok(place.path)
    } else {
        Err(Error::NotADirectory(place.path.to_string()))
    }
}

pub(crate) async fn list(fs: &mut Fs, dir: &GuestPath) -> Result<Listing> {
    if dir.is_root() {
        let entry = |name: &str| DirEntry { name: name.into(), file_type: FileType::Directory };
        let mut entries = system_dirs::children(fs, dir);
        entries.extend(fs.readonly.children(dir).chain(["tmp", "workspace"].map(entry)));
        entries.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        return Ok(Listing { entries, conceals: false });
    }
    let records = fs.head.table.children(&mut fs.objects, dir).await?;
    let mut entries = system_dirs::children(fs, dir);
    entries.extend(fs.readonly.children(dir));
    if let Some((host, relative)) = readonly_mounts::host_at(fs, dir)? {
        for entry in host.list(relative).map_err(host_error(dir))? {
            let entry = entry.map_err(host_error(dir))?;
            if records.binary_search_by(|(path, _)| path.split().1.cmp(&entry.name)).is_err() {
                entries.push(entry);
            }
            fs.objects.budget.step(0).await;
        }
    }
    entries.extend(records.iter().filter_map(|(path, record)| {
        Some(DirEntry {
            file_type: record.now.as_ref()?.metadata().file_type,
            name: path.split().1.into(),
        })
    }));
    let all = entries.len();
    if let Some((filter, relative)) = checks::filter_at(fs, dir) {
        filter.retain_visible(relative, &mut entries);
    }
    if fs.confinement.is_some() || fs.touched.is_some() {
        let path = |entry: &DirEntry| GuestPath::from_parts(dir.as_str(), &entry.name);
        entries.retain(|entry| confine::may_see(fs, &path(entry)));
        for entry in &entries {
            notes::touch(fs, &path(entry), false);
        }
    }
    entries.sort_unstable_by(|one, other| one.name.cmp(&other.name));
    notes::note_listing(fs, dir, &entries);
    Ok(Listing { conceals: entries.len() < all, entries })
}
