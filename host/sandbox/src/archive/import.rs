//! Copying files into a new sandbox.

use std::{io::Read, path::PathBuf};

use super::TreeWalk;
use crate::{
    Error, Result,
    fs::{Fs, Node, read, records, resolve},
    metadata::FileType,
    path::GuestPath,
    tree::{Body, Entry, Record},
};

/// What a sandbox is imported from.
pub enum Import {
    /// An export or any other tar, perhaps gzipped.
    Tar(Box<dyn Read + Send>),
    /// A directory of the host, as a mount would show it.
    Dir(PathBuf),
}

/// Copies the workspace of `from` into a sandbox that has no mount.
pub(crate) async fn copy_workspace(from: &mut Fs, to: &mut Fs) -> Result<()> {
    let mut all = TreeWalk(vec![GuestPath::workspace()]);
    while let Some((path, node)) = all.next(from).await? {
        let body = match node.meta.file_type {
            FileType::Directory => Body::Dir,
            FileType::Symlink => Body::Symlink(portable_target(from, &path, &node)?.into()),
            _ => Body::File(read::import(to, read::open_on_host(from, path.clone())?).await?),
        };
        place_entry(to, &path, Entry { mode: node.meta.mode, mtime: node.meta.mtime, body })
            .await?;
    }
    Ok(())
}

/// A symlink's target. If it starts with the mounted directory's host path, that becomes
/// `/workspace`.
pub(super) fn portable_target(fs: &mut Fs, path: &GuestPath, node: &Node) -> Result<String> {
    let target = resolve::link_target(fs, path, node)?;
    Ok(resolve::dealias(fs, &target)
        .map_or_else(|| target.clone(), |rest| format!("/workspace/{rest}")))
}

/// Puts an entry in a sandbox that has no mount, with the directories above it. A symlink on
/// the way is never followed.
pub(super) async fn place_entry(fs: &mut Fs, path: &GuestPath, entry: Entry) -> Result<()> {
    let own = |entry| Some(Record { base: None, now: Some(entry) });
    let mut above = path.parent();
    while !above.is_fixed() {
        match resolve::node_at(fs, &above).await? {
            Some(node) if node.is_dir() => break,
            Some(_) => return Err(Error::NotADirectory(above.to_string())),
            None => {
                records::replace(fs, &above, own(Entry { mtime: entry.mtime, ..Entry::DIR }))
                    .await?
            }
        }
        above = above.parent();
    }
    match resolve::node_at(fs, path).await? {
        Some(there) if there.is_dir() && !entry.is_dir() => {
            Err(Error::IsADirectory(path.to_string()))
        }
        _ if path.is_fixed() => Ok(()),
        _ => records::replace(fs, path, own(entry)).await,
    }
}
