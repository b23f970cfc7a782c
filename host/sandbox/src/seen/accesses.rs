//! What one call has read and written of a mounted directory.

use std::{collections::BTreeMap, sync::Arc};

use super::{MAX_REMEMBERED, Memory, Version, hash_name};
use crate::{
    DirEntry, Fs, Result,
    fs::Source,
    path::GuestPath,
    tree::{Entry, Record},
};

/// The bytes of content and listings that one call notes. Past that it notes sizes and times.
const MAX_CONTENT: usize = 8 << 20;

/// The most paths that one call notes as absent or as listed.
pub(super) const MAX_LOOKUPS: usize = 256;

/// What a call reads files for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To show them to its client, which has then seen them.
    Show,
    /// To work on them. Its client has seen only those that the result holds whole.
    Work,
    /// To search them, or to learn their encoding. Nobody has seen them.
    Inspect,
}

/// How much of a write depends on what its writer believed the file to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WriteKind {
    /// Nothing: it appends, or sets a mode or a time.
    Extend,
    /// The offsets that it writes at.
    Patch,
    /// All: it replaces or removes the file.
    Replace,
}

pub(super) struct Read {
    pub(super) version: Version,
    /// False if the call only copied or moved the file, or asked whether it exists, as a shell does
    /// before it writes. Such a read is a write's base only where the client knows no version.
    pub(super) is_opened: bool,
}

pub(super) struct Written {
    pub(super) kind: WriteKind,
    /// The path's record before the call's first write to it.
    pub(super) found: Record,
    /// For the target of a move: where the file came from, and what it was there.
    pub(super) moved: Option<(GuestPath, Entry)>,
}

pub(crate) struct Accesses {
    pub(super) memory: Arc<Memory>,
    pub(super) purpose: Purpose,
    /// The first version that the call read of each path, unless it had written there by then.
    /// Boxed, so that the map's first node is a small allocation.
    pub(super) reads: BTreeMap<GuestPath, Box<Read>>,
    pub(super) listings: BTreeMap<GuestPath, Vec<u64>>,
    pub(super) writes: BTreeMap<GuestPath, Written>,
    content: usize,
    absences: usize,
}

impl Accesses {
    pub(crate) fn new(memory: Arc<Memory>, purpose: Purpose) -> Self {
        Self {
            memory,
            purpose,
            reads: BTreeMap::new(),
            listings: BTreeMap::new(),
            writes: BTreeMap::new(),
            content: 0,
            absences: 0,
        }
    }
}

impl Fs {
    /// The call's accesses, if a read of `path` is to be noted.
    fn noting_reads_of(&mut self, path: &GuestPath) -> Option<&mut Accesses> {
        let accesses = self.accesses.as_deref_mut()?;
        let counts = accesses.purpose != Purpose::Inspect
            && path.in_workspace().is_some()
            && !accesses.writes.contains_key(path);
        counts.then_some(accesses)
    }

    /// Notes that `piece` was read at `offset` of the file at `path`.
    pub(crate) fn note_read(
        &mut self,
        path: &GuestPath,
        source: &Source,
        offset: u64,
        piece: &[u8],
    ) {
        let Some(accesses) = self.noting_reads_of(path) else { return };
        let version = match source {
            Source::Own(content) => Version::Stored(content.clone()),
            Source::Host(_, _, meta) => {
                Version::Host { size: meta.size, mtime: meta.mtime, bytes: Vec::new() }
            }
            _ => return,
        };
        let absent = || Box::new(Read { version: Version::Absent, is_opened: true });
        let first = accesses.reads.entry(path.clone()).or_insert_with(absent);
        if first.version == Version::Absent {
            first.version = version;
        }
        first.is_opened = true;
        if let (Version::Host { size, mtime, bytes }, Source::Host(_, _, meta)) =
            (&mut first.version, source)
            && (*size, *mtime) == (meta.size, meta.mtime)
            && *size <= MAX_REMEMBERED as u64
            && offset == bytes.len() as u64
            && accesses.content + piece.len() <= MAX_CONTENT
        {
            bytes.extend_from_slice(piece);
            accesses.content += piece.len();
        }
    }

    /// Notes that the call has taken a file as it is, to copy or move it.
    pub(crate) fn note_taken(&mut self, path: &GuestPath, entry: Option<&Entry>) {
        if let Some(accesses) = self.noting_reads_of(path)
            && let Some(version) = Version::of(entry)
        {
            accesses.reads.entry(path.clone()).or_insert(Read { version, is_opened: false }.into());
        }
    }

    /// Notes that the call has found nothing at `path`.
    pub(crate) fn note_absent(&mut self, path: &GuestPath, is_opened: bool) {
        let Some(accesses) = self.noting_reads_of(path) else { return };
        if let Some(read) = accesses.reads.get_mut(path) {
            read.is_opened |= is_opened;
        } else if accesses.absences < MAX_LOOKUPS {
            accesses.absences += 1;
            accesses
                .reads
                .insert(path.clone(), Read { version: Version::Absent, is_opened }.into());
        }
    }

    /// Notes which names a directory has, and so which it has not.
    pub(crate) fn note_listing(&mut self, dir: &GuestPath, entries: &[DirEntry]) {
        let Some(accesses) = self.noting_reads_of(dir) else { return };
        let weight = entries.len() * size_of::<u64>();
        if accesses.listings.len() < MAX_LOOKUPS
            && !accesses.listings.contains_key(dir)
            && accesses.content + weight <= MAX_CONTENT
        {
            let mut names = Vec::from_iter(entries.iter().map(|entry| hash_name(&entry.name)));
            names.sort_unstable();
            accesses.listings.insert(dir.clone(), names);
            accesses.content += weight;
        }
    }

    /// Notes a write that is about to change `record`.
    pub(crate) async fn note_write(
        &mut self,
        path: &GuestPath,
        record: &mut Record,
        kind: WriteKind,
    ) -> Result<()> {
        let Some(accesses) = &mut self.accesses else { return Ok(()) };
        if let Some(written) = accesses.writes.get_mut(path) {
            written.kind = written.kind.max(kind);
        } else if path.in_workspace().is_some() {
            // The user may have made the held change themselves, and then this one starts there.
            if record.dirs() == (false, false) && self.host_has_caught_up(path, record).await? {
                record.base = record.now.clone();
            }
            let written = Written { kind, found: record.clone(), moved: None };
            if let Some(accesses) = &mut self.accesses {
                accesses.writes.insert(path.clone(), written);
            }
        }
        Ok(())
    }

    /// Notes that the file which was just written at `to` is the one that was at `from`.
    pub(crate) fn note_move(&mut self, from: &GuestPath, to: &GuestPath, entry: &Entry) {
        let Some(Accesses { writes, .. }) = self.accesses.as_deref_mut() else { return };
        let is_as_found =
            writes.get(from).is_some_and(|from| from.found.now.as_ref() == Some(entry));
        if let Some(written) = writes.get_mut(to)
            && written.found.now.is_none()
            && is_as_found
        {
            written.moved = Some((from.clone(), entry.clone()));
        }
    }

    /// Whether the call has changed `path` only in ways that hold for any content.
    pub(crate) fn only_extended(&self, path: &GuestPath) -> bool {
        let written = self.accesses.as_ref().and_then(|accesses| accesses.writes.get(path));
        written.is_some_and(|written| {
            written.kind == WriteKind::Extend && written.found.base == written.found.now
        })
    }
}
