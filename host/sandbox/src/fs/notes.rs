//! Noting what a call reads and writes of a mounted directory, in its [`Accesses`].

use super::{Fs, read::Source, records};
use crate::{
    Result,
    metadata::DirEntry,
    path::GuestPath,
    seen::{
        Accesses, FirstRead, MAX_LOOKUPS, MAX_REMEMBERED, Purpose, Version, WriteKind, Written,
        hash_name,
    },
    tree::{Entry, Record},
};

/// The bytes of content and listings that one call notes. Beyond that, it notes only sizes and
/// times.
const MAX_CONTENT: usize = 8 << 20;

/// The call's accesses, if a read of `path` is to be noted.
fn noting_reads_of<'a>(fs: &'a mut Fs, path: &GuestPath) -> Option<&'a mut Accesses> {
    let accesses = fs.accesses.as_deref_mut()?;
    let counts = accesses.purpose != Purpose::Inspect
        && path.in_workspace().is_some()
        && !accesses.writes.contains_key(path);
    counts.then_some(accesses)
}

/// Notes that `piece` was read at `offset` of the file at `path`.
pub(crate) fn note_read(fs: &mut Fs, path: &GuestPath, source: &Source, offset: u64, piece: &[u8]) {
    let Some(accesses) = noting_reads_of(fs, path) else { return };
    let version = match source {
        Source::Own(content) => Version::Stored(content.clone()),
        Source::Host(_, _, meta) => {
            Version::Host { size: meta.size, mtime: meta.mtime, bytes: Vec::new() }
        }
        _ => return,
    };
    let absent = || Box::new(FirstRead { version: Version::Absent, is_opened: true });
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
pub(crate) fn note_taken(fs: &mut Fs, path: &GuestPath, entry: Option<&Entry>) {
    if let Some(accesses) = noting_reads_of(fs, path)
        && let Some(version) = Version::of(entry)
    {
        accesses
            .reads
            .entry(path.clone())
            .or_insert(FirstRead { version, is_opened: false }.into());
    }
}

/// Notes that the call has found nothing at `path`.
pub(crate) fn note_absent(fs: &mut Fs, path: &GuestPath, is_opened: bool) {
    let Some(accesses) = noting_reads_of(fs, path) else { return };
    if let Some(read) = accesses.reads.get_mut(path) {
        read.is_opened |= is_opened;
    } else if accesses.absences < MAX_LOOKUPS {
        accesses.absences += 1;
        accesses
            .reads
            .insert(path.clone(), FirstRead { version: Version::Absent, is_opened }.into());
    }
}

/// Notes which names a directory has, and so which it has not.
pub(crate) fn note_listing(fs: &mut Fs, dir: &GuestPath, entries: &[DirEntry]) {
    if let Some(read_set) = &mut fs.read_set {
        read_set.note_listing(dir);
    }
    let Some(accesses) = noting_reads_of(fs, dir) else { return };
    let weight = entries.len() * size_of::<u64>();
    if accesses.listings.len() < MAX_LOOKUPS
        && !accesses.listings.contains_key(dir)
        && accesses.content + weight <= MAX_CONTENT
    {
        let mut names: Vec<_> = entries.iter().map(|entry| hash_name(&entry.name)).collect();
        names.sort_unstable();
        accesses.listings.insert(dir.clone(), names);
        accesses.content += weight;
    }
}

/// Notes a write that is about to change `record`.
pub(crate) async fn note_write(
    fs: &mut Fs,
    path: &GuestPath,
    record: &mut Record,
    kind: WriteKind,
) -> Result<()> {
    let Some(accesses) = &mut fs.accesses else { return Ok(()) };
    if let Some(written) = accesses.writes.get_mut(path) {
        written.kind = written.kind.max(kind);
    } else if path.in_workspace().is_some() {
        // If the user has made the held change themselves, this write is based on that version.
        if record.dirs() == (false, false) && records::host_has_caught_up(fs, path, record).await? {
            record.base = record.now.clone();
        }
        let written = Written { kind, found: record.clone(), moved: None };
        if let Some(accesses) = &mut fs.accesses {
            accesses.writes.insert(path.clone(), written);
        }
    }
    Ok(())
}

/// Notes that the file which was just written at `to` is the one that was at `from`.
pub(crate) fn note_move(fs: &mut Fs, from: &GuestPath, to: &GuestPath, entry: &Entry) {
    let Some(Accesses { writes, .. }) = fs.accesses.as_deref_mut() else { return };
    let is_as_found = writes.get(from).is_some_and(|from| from.found.now.as_ref() == Some(entry));
    if let Some(written) = writes.get_mut(to)
        && written.found.now.is_none()
        && is_as_found
    {
        written.moved = Some((from.clone(), entry.clone()));
    }
}

/// Whether the call has changed `path` only in ways that hold for any content.
pub(crate) fn only_extended(fs: &Fs, path: &GuestPath) -> bool {
    let written = fs.accesses.as_ref().and_then(|accesses| accesses.writes.get(path));
    written.is_some_and(|written| {
        written.kind == WriteKind::Extend && written.found.base == written.found.now
    })
}

/// Notes a path for the trace. `is_used` is false if only a listing has shown it.
pub(crate) fn touch(fs: &mut Fs, path: &GuestPath, is_used: bool) {
    if let Some(touched) = &mut fs.touched {
        *touched.entry(path.clone()).or_default() |= is_used;
    }
}

/// Notes that an optimistic transaction depends on what is at `path`.
pub(crate) fn note_lookup(fs: &mut Fs, path: &GuestPath) {
    if let Some(read_set) = &mut fs.read_set {
        read_set.note_path(path);
    }
}
