//! A sandbox as one tar, and a new sandbox from a tar or a directory.
//!
//! An export is a plain tar: [`MANIFEST`], then `workspace/` and `tmp/`, then [`CHECKSUMS`], which
//! has a line for each member before it.

mod export;
mod import;
mod unpack;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::import::Import;
pub(crate) use self::{
    export::{file_identity, write_archive},
    import::copy_workspace,
    unpack::unpack,
};
use crate::{
    Result,
    fs::{Fs, Node, resolve, walk},
    metadata::{FileType, Metadata},
    path::GuestPath,
    tree::encode,
};

const MANIFEST: &str = "toolcell-export.json";
const CHECKSUMS: &str = "toolcell-export.sums";
const FORMAT: u32 = 1;

const NANOS: i64 = 1_000_000_000;

#[derive(Serialize, Deserialize)]
struct ExportManifest {
    format: u32,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

/// Starts a member's checksum. A file's bytes, or a symlink's target, follow.
fn checksum(name: &[u8], meta: &Metadata) -> blake3::Hasher {
    let kind = match meta.file_type {
        FileType::Directory => b'd',
        FileType::Symlink => b'l',
        FileType::File | FileType::Other => b'f',
    };
    let name = name.strip_suffix(b"/").unwrap_or(name);
    let mut hasher = blake3::Hasher::new();
    hasher.update(&encode(&(name, kind, meta.mode, meta.mtime)));
    hasher
}

/// Visits all that is in sight beneath a directory, each directory before what is in it. Unlike
/// a guest's walk, it fails on a directory that can't be listed.
struct TreeWalk(Vec<GuestPath>);

impl TreeWalk {
    async fn next(&mut self, fs: &mut Fs) -> Result<Option<(GuestPath, Node)>> {
        while let Some(path) = self.0.pop() {
            let Some(node) = resolve::node_at(fs, &path).await? else { continue };
            if node.is_dir() {
                let listing = walk::list(fs, &path).await?;
                if listing.conceals {
                    tracing::warn!("the hidden files in {:?} are left out", path.to_string());
                }
                for entry in listing.entries.iter().rev() {
                    self.0.push(path.join(&entry.name, fs.limits())?);
                }
            }
            if node.meta.file_type == FileType::Other {
                left_out(&path);
            } else if !path.is_root() {
                return Ok(Some((path, node)));
            }
        }
        Ok(None)
    }
}

fn left_out(path: &GuestPath) {
    tracing::warn!("{:?} is left out: it is a FIFO, socket or device", path.to_string());
}
