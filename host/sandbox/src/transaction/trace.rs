//! What a transaction has looked at and changed, so that it can be made again elsewhere.

use std::{collections::BTreeMap, mem};

use crate::{
    Error, Result,
    error::Exceeded,
    fs::Fs,
    kv::{Entries, Stores},
    metadata::FileType,
    path::{GuestPath, TMP},
    storage::StoreEntry,
    tree::Head,
};

/// What is at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Item {
    /// A file. It has no bytes if it was only seen in a listing.
    File {
        bytes: Vec<u8>,
        mode: u32,
    },
    Directory,
    Symlink(String),
}

/// What a transaction has used and changed. Paths are as an agent would write them.
#[derive(Debug, Default)]
pub struct Trace {
    /// What was at the start at each path that it came across.
    pub files: BTreeMap<String, Item>,
    /// What is there now, where that differs.
    pub written: BTreeMap<String, Option<Item>>,
    /// The committed entries that it came across.
    pub entries: Entries<StoreEntry>,
    /// The values that it has put, and the keys that it has deleted.
    pub stored: Entries<Option<String>>,
}

/// Reads each path that was touched as it was at `start` and as it is now.
pub(super) async fn collect_trace(
    fs: &mut Fs,
    stores: &mut Stores,
    start: &Head,
    limit: u64,
) -> Result<Trace> {
    let (entries, stored) = stores.end_trace();
    let mut trace = Trace { entries, stored, ..Trace::default() };
    let touched = fs.touched.take().unwrap_or_default();
    fs.confine(None);
    // These reads are not the call's, so they must not add to its stale reads.
    let held_reads = mem::take(&mut fs.held_reads);
    let too_large =
        || Error::TooLarge(Exceeded::bytes("the size of the files that it used", limit, "fixed"));
    let mut room = limit;
    for (path, is_used) in touched {
        if path.is_fixed() || path.in_workspace().or(path.below(TMP)).is_none() {
            continue;
        }
        let now = mem::replace(&mut fs.head, start.clone());
        let before = item_at(fs, &path, is_used, room).await;
        fs.head = now;
        let before = before?.ok_or_else(too_large)?;
        let after = item_at(fs, &path, is_used, room).await?.ok_or_else(too_large)?;
        room = room.saturating_sub(size_of_item(before.as_ref()));
        if after != before {
            room = room.saturating_sub(size_of_item(after.as_ref()));
            trace.written.insert(path.to_string(), after);
        }
        if let Some(item) = before {
            trace.files.insert(path.to_string(), item);
        }
    }
    fs.held_reads = held_reads;
    Ok(trace)
}

fn size_of_item(item: Option<&Item>) -> u64 {
    match item {
        Some(Item::File { bytes, .. }) => bytes.len() as u64,
        _ => 0,
    }
}

/// What is at a path, if anything. The outer `None` means that it has more than `room` bytes.
async fn item_at(
    fs: &mut Fs,
    path: &GuestPath,
    with_bytes: bool,
    room: u64,
) -> Result<Option<Option<Item>>> {
    let meta = match fs.lstat(path.as_str()).await {
        Err(error) if error.is_absent() => return Ok(Some(None)),
        found => found?,
    };
    let item = match meta.file_type {
        FileType::File if with_bytes => match fs.read(path.as_str(), 0, u64::MAX, room).await? {
            Some(range) => Item::File { bytes: range.bytes, mode: meta.mode },
            None => return Ok(None),
        },
        FileType::File | FileType::Other => Item::File { bytes: Vec::new(), mode: meta.mode },
        FileType::Directory => Item::Directory,
        FileType::Symlink => Item::Symlink(fs.readlink(path.as_str()).await?),
    };
    Ok(Some(Some(item)))
}
