//! What a transaction has looked at and changed, so that it can be made again elsewhere.

use std::{collections::BTreeMap, mem};

use crate::{
    Error, Exceeded, FileType, Fs, Result, StoreEntry, Transaction,
    path::{GuestPath, TMP},
};

/// What is at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Item {
    /// With no bytes if it was only seen in a listing.
    File {
        bytes: Vec<u8>,
        mode: u32,
    },
    Directory,
    Symlink(String),
}

/// By store and key.
pub type Entries<T> = BTreeMap<(String, String), T>;

/// Paths are as an agent would write them.
#[derive(Debug, Default)]
pub struct Trace {
    /// What was there at the start, of all that it came across.
    pub files: BTreeMap<String, Item>,
    /// What is there now, where that differs.
    pub written: BTreeMap<String, Option<Item>>,
    /// The committed entries that it came across.
    pub entries: Entries<StoreEntry>,
    /// The values that it has put, and the keys that it has deleted.
    pub stored: Entries<Option<String>>,
}

impl Transaction {
    /// Starts to note what is used. Store writes get `now` as their time, and versions that
    /// follow from `seed`.
    pub fn start_trace(&mut self, now: u64, seed: u64) {
        self.fs.touched = Some(BTreeMap::new());
        self.stores.start_trace(now, seed);
    }

    /// Reads at most `limit` bytes.
    pub async fn end_trace(&mut self, limit: u64) -> Result<Trace> {
        let ((entries, stored), mut room) = (self.stores.end_trace(), limit);
        let mut trace = Trace { entries, stored, ..Trace::default() };
        let touched = self.fs.touched.take().unwrap_or_default();
        self.fs.confine(None);
        let held_reads = mem::take(&mut self.fs.held_reads);
        for (path, is_used) in touched {
            if path.is_fixed() || path.in_workspace().or(path.below(TMP)).is_none() {
                continue;
            }
            let too_large = || {
                Error::TooLarge(Exceeded::bytes(
                    "the size of the files that it used",
                    limit,
                    "fixed",
                ))
            };
            let now = mem::replace(&mut self.fs.head, self.start.head.clone());
            let before = self.fs.item(&path, is_used, room).await;
            self.fs.head = now;
            let (before, after) = (
                before?.ok_or_else(too_large)?,
                self.fs.item(&path, is_used, room).await?.ok_or_else(too_large)?,
            );
            let written = (after != before).then_some(after);
            for item in before.iter().chain(written.iter().flatten()) {
                let size = if let Item::File { bytes, .. } = item { bytes.len() } else { 0 };
                room = room.saturating_sub(size as u64);
            }
            trace.written.extend(written.map(|item| (path.to_string(), item)));
            trace.files.extend(before.map(|item| (path.to_string(), item)));
        }
        self.fs.held_reads = held_reads;
        Ok(trace)
    }
}

impl Fs {
    /// `is_used` is false for what a listing has shown.
    pub(crate) fn touch(&mut self, path: &GuestPath, is_used: bool) {
        if let Some(touched) = &mut self.touched {
            *touched.entry(path.clone()).or_default() |= is_used;
        }
    }

    /// None if it has more than `room` bytes.
    async fn item(
        &mut self,
        path: &GuestPath,
        with_bytes: bool,
        room: u64,
    ) -> Result<Option<Option<Item>>> {
        let meta = match self.lstat(path.as_str()).await {
            Err(error) if error.is_absent() => return Ok(Some(None)),
            found => found?,
        };
        let item = match meta.file_type {
            FileType::File if with_bytes => {
                match self.read(path.as_str(), 0, u64::MAX, room).await? {
                    Some(range) => Item::File { bytes: range.bytes, mode: meta.mode },
                    None => return Ok(None),
                }
            }
            FileType::File | FileType::Other => Item::File { bytes: Vec::new(), mode: meta.mode },
            FileType::Directory => Item::Directory,
            FileType::Symlink => Item::Symlink(self.readlink(path.as_str()).await?),
        };
        Ok(Some(Some(item)))
    }
}
