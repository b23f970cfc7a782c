//! Merging a call's writes with the changes that their writer had not seen, or refusing them.

mod refusal;

use self::refusal::{DESCRIBED, refusal};
use crate::{
    Result,
    error::name_some,
    fs::{Fs, Source, read, records, reference},
    merge::{excerpt, merge_bytes},
    path::GuestPath,
    seen::{
        Accesses, MAX_LOOKUPS, Updates, Version, WriteKind, Written, belief_after, is_shown,
        unless_collected,
    },
    tree::{Body, Content, Entry, Record, same_body},
    util::now_ns,
};

/// A path whose content the call has changed.
pub(super) struct ChangedFile<'a> {
    pub(super) path: &'a GuestPath,
    pub(super) written: &'a Written,
    now: Option<Entry>,
}

/// Rebases the call's writes. Returns what the client knows once the call has committed, and the
/// notes for the client.
pub(crate) async fn rebase(
    fs: &mut Fs,
    accesses: &Accesses,
    result: &[&[u8]],
) -> Result<(Updates, Vec<String>)> {
    let mut updates = Updates::new();
    let mut merged = Vec::new();
    let mut refused = Vec::new();
    let mut notes = Vec::new();
    let sources = accesses.writes.iter().map(|(path, written)| match &written.moved {
        Some((from, _)) => from,
        None => path,
    });
    let beliefs = accesses.memory.beliefs(sources);
    let is_bulk = accesses.writes.len() > MAX_LOOKUPS;
    for ((path, written), belief) in accesses.writes.iter().zip(beliefs) {
        let now = records::get(fs, path)
            .await?
            .map_or_else(|| written.found.base.clone(), |held| held.now);
        if now == written.found.now {
            continue;
        }
        let change = ChangedFile { path, written, now };
        let base = match base_of(fs, accesses, &change, belief.as_ref()).await? {
            Some(base) if !was_found(fs, &change, &base).await? => base,
            // Remembering so many writes would evict the files that the client has read.
            _ if is_bulk && belief.as_ref().and_then(Version::size).is_none() => {
                updates.extend([(path.clone(), None), (path.parent(), None)]);
                continue;
            }
            _ => {
                if notes.len() < DESCRIBED && accesses.reads.contains_key(path) {
                    notes.extend(note_on_undoing(fs, &change, belief.as_ref()).await?);
                }
                updates.push((path.clone(), known_after(fs, &change, belief, result).await?));
                continue;
            }
        };
        match merge_write(fs, &change, &base).await? {
            Merge::Needless => updates.push((path.clone(), Version::of(change.now.as_ref()))),
            Merge::Done(own) => {
                updates.push((path.clone(), Some(Version::of_bytes(own))));
                merged.push(path.clone());
            }
            Merge::Impossible => refused.push((change, base)),
        }
    }
    if !refused.is_empty() {
        return Err(refusal(fs, accesses, refused).await?);
    }
    if !merged.is_empty() {
        notes.push(format!(
            "{} had changed since you read it. Your write is merged with that change; read it again before you rewrite it.",
            name_some(&merged)
        ));
    }
    Ok((updates, notes))
}

/// The version that a write was made from, if its outcome depends on that.
async fn base_of(
    fs: &mut Fs,
    accesses: &Accesses,
    ChangedFile { path, written, now }: &ChangedFile<'_>,
    belief: Option<&Version>,
) -> Result<Option<Version>> {
    let found = written.found.now.as_ref();
    if written.kind == WriteKind::Extend || found.is_some_and(|found| !found.is_file()) {
        return Ok(None);
    }
    let belief = if written.moved.is_some() { None } else { belief };
    let base = match accesses.reads.get(*path) {
        Some(read) if read.is_opened || belief.is_none() => Some(&read.version),
        _ if written.kind == WriteKind::Replace => belief,
        _ => None,
    };
    // Whoever removes a file by its name knows that it is there, and whoever removes a whole
    // directory means all that is in it.
    let is_meant = now.is_none()
        && (base == Some(&Version::Absent)
            || records::get(fs, &path.parent()).await?.is_some_and(|dir| !dir.dirs().1));
    // A script's output may be cleaned away between its runs.
    let is_made_again = found.is_none() && matches!(base, Some(Version::Made(_)));
    Ok(if is_meant || is_made_again { None } else { base.cloned() })
}

/// Whether `version` is what the call found at the path. If the call only referred to the host's
/// file, and size and time don't tell, that file is read.
async fn was_found(fs: &mut Fs, change: &ChangedFile<'_>, version: &Version) -> Result<bool> {
    let found = change.written.found.now.as_ref();
    if version.is(&mut fs.objects, found).await? {
        return Ok(true);
    }
    let Some(referred) = found.filter(|found| found.host_file().is_some()) else {
        return Ok(false);
    };
    let Ok(on_host) = reference::open_node(fs, change.path, &referred.clone().into()) else {
        return Ok(false);
    };
    Ok(version.size() == Some(on_host.size())
        && match version {
            Version::Stored(content) | Version::Made(content) => {
                let same = read::starts_with(fs, &on_host, &Source::Own(content.clone())).await;
                unless_collected(same)? == Some(true)
            }
            Version::Host { size, bytes, .. } if bytes.len() as u64 == *size => {
                read::read_from(fs, &on_host, 0, *size).await? == *bytes
            }
            _ => false,
        })
}

/// What the client knows of a file after a write that needed no merging. The call may have worked
/// on lines that the client has never seen.
async fn known_after(
    fs: &mut Fs,
    ChangedFile { written, now, .. }: &ChangedFile<'_>,
    belief: Option<Version>,
    result: &[&[u8]],
) -> Result<Option<Version>> {
    let before = written.moved.as_ref().map(|(_, entry)| entry).or(written.found.now.as_ref());
    let is_unread = matches!(belief, None | Some(Version::Absent | Version::Made(_)));
    let known = belief_after(&mut fs.objects, belief, before, now.as_ref()).await?;
    let actual = Version::of(now.as_ref());
    if let Some(actual) = actual.filter(|actual| known.as_ref() != Some(actual))
        && is_shown(&mut fs.objects, &actual, result).await?
    {
        return Ok(Some(actual));
    }
    Ok(match known {
        Some(Version::Stored(content)) if is_unread => Some(Version::Made(content)),
        known => known,
    })
}

/// A call that has read a file may rewrite it as it likes. If it thereby undoes a change that its
/// client has never seen, this returns a note that says so.
async fn note_on_undoing(
    fs: &mut Fs,
    change: &ChangedFile<'_>,
    belief: Option<&Version>,
) -> Result<Option<String>> {
    let ChangedFile { path, written, now } = change;
    let objects = &mut fs.objects;
    if written.kind == WriteKind::Replace
        && let (Some(belief), Some(found), Some(now)) = (belief, &written.found.now, now)
        && !belief.is(objects, Some(found)).await?
        && let Some(believed) = belief.bytes(objects).await?
        && let Some(found) = found.mergeable(objects).await?
        && let Some(now) = now.mergeable(objects).await?
        && let Some(merged) = merge_bytes(&believed, &now, &found).filter(|merged| *merged != now)
    {
        return Ok(Some(format!(
            "`{path}` had changed since you last saw it, and your write has undone that. Unless you meant to, make this change again:\n{}",
            excerpt(&now, &merged)
        )));
    }
    Ok(None)
}

enum Merge {
    /// The file has what the call wrote already.
    Needless,
    /// The merge succeeded. These are the bytes that the call itself wrote.
    Done(Vec<u8>),
    Impossible,
}

async fn merge_write(fs: &mut Fs, change: &ChangedFile<'_>, base: &Version) -> Result<Merge> {
    let Some((now, found)) = change.now.as_ref().zip(change.written.found.now.as_ref()) else {
        return Ok(Merge::Impossible);
    };
    let objects = &mut fs.objects;
    if same_body(objects, now, found).await? {
        return Ok(Merge::Needless);
    }
    if let Some(base) = base.bytes(objects).await?
        && let Some(ours) = now.mergeable(objects).await?
        // Writing the old version again can only be meant to undo the change.
        && ours != base
        && let Some(theirs) = found.mergeable(objects).await?
        && let Some(merged) = merge_bytes(&base, &ours, &theirs)
    {
        let body = Body::File(Content::new(objects, merged.into()).await?);
        let now = Some(Entry { mode: now.mode, mtime: now_ns(), body });
        records::put(fs, change.path, Record { base: change.written.found.base.clone(), now })
            .await?;
        return Ok(Merge::Done(ours));
    }
    Ok(Merge::Impossible)
}
