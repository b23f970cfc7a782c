//! Keeping a client's memory in step with what it is shown, and with what it does.

use super::{
    MAX_REMEMBERED, Version,
    accesses::{Accesses, Purpose},
    memory::Memory,
};
use crate::{
    Result,
    merge::merge_bytes,
    path::GuestPath,
    tree::{Entry, Objects, Record},
};

/// A call that reads more files than this is searching them.
const MAX_WORKED_ON: usize = 32;

/// The most bytes that are searched for the files that a result contains. Each file costs the
/// result's length.
const MAX_SCANNED: usize = 256 << 20;

/// Versions to remember, and paths to forget.
pub(crate) type Updates = Vec<(GuestPath, Option<Version>)>;

/// Remembers what a call has read. `result` is the text that its client gets.
///
/// A version that the client is shown replaces the one that it knew. Any other version counts only
/// where the client knew none, since the call may have passed over what the user wrote.
pub(crate) async fn remember_reads(
    accesses: &mut Accesses,
    objects: &mut Objects,
    result: &[&[u8]],
) -> Result<()> {
    let newer = remember_first_reads(accesses);
    let length: usize = result.iter().map(|text| text.len()).sum();
    let mut shown = Updates::new();
    for (path, version) in newer.into_iter().take(MAX_SCANNED / length.max(1)) {
        if Box::pin(is_shown(objects, &version, result)).await? {
            shown.push((path, Some(version)));
        }
    }
    accesses.memory.update(shown);
    Ok(())
}

/// Remembers what counts whatever the result is. Returns the versions that count only if the result
/// shows them.
fn remember_first_reads(accesses: &mut Accesses) -> Vec<(GuestPath, Version)> {
    if accesses.reads.is_empty() && accesses.listings.is_empty() {
        return Vec::new();
    }
    let mut versions = accesses.memory.lock();
    let mut updates = Updates::new();
    let mut newer = Vec::new();
    while let Some((dir, names)) = accesses.listings.pop_first() {
        if !matches!(versions.get(&dir), Some(Version::Listed(_))) {
            updates.push((dir, Some(Version::Listed(names))));
        }
    }
    let files = accesses.reads.values().filter(|read| read.version != Version::Absent).count();
    let writes = &accesses.writes;
    for (path, read) in accesses.reads.extract_if(.., |path, _| !writes.contains_key(path)) {
        let has_more = versions.refresh(&path).and_then(|known| read.version.has_more_of(known));
        if has_more == Some(false) {
            continue;
        }
        if has_more == Some(true) || (accesses.purpose == Purpose::Show && read.is_opened) {
            updates.push((path, Some(read.version)));
        } else {
            match versions.belief(&path) {
                None if files <= MAX_WORKED_ON => updates.push((path, Some(read.version))),
                Some(known) if known == read.version => {}
                _ => newer.push((path, read.version)),
            }
        }
    }
    if !updates.is_empty() {
        versions.update(updates);
    }
    newer
}

/// Makes some changes to the versions that a client knows, as if the client had made them.
pub(crate) async fn follow_changes(
    memory: &Memory,
    objects: &mut Objects,
    changes: Vec<(GuestPath, Record)>,
) -> Result<()> {
    let beliefs = memory.beliefs(changes.iter().map(|(path, _)| path));
    let mut updates = Updates::new();
    for ((path, change), belief) in changes.into_iter().zip(beliefs) {
        if belief.is_some() {
            let after =
                belief_after(objects, belief, change.base.as_ref(), change.now.as_ref()).await?;
            updates.push((path, after));
        }
    }
    memory.update(updates);
    Ok(())
}

/// What a client believes once it has changed a file from `before` to `after`: the same change,
/// made to the version that it believed. If that can't be worked out, it goes on believing the old
/// version, so its next rewrite is merged or refused.
pub(crate) async fn belief_after(
    objects: &mut Objects,
    belief: Option<Version>,
    before: Option<&Entry>,
    after: Option<&Entry>,
) -> Result<Option<Version>> {
    let (Some(belief), Some(before), Some(after)) = (belief, before, after) else {
        return Ok(Version::of(after));
    };
    if !before.is_file() || !after.is_file() || belief.is(objects, Some(before)).await? {
        return Ok(Version::of(Some(after)));
    }
    if let Some(believed) = belief.bytes(objects).await?
        && let Some(before) = before.mergeable(objects).await?
        && let Some(after) = after.mergeable(objects).await?
        && let Some(changed) = merge_bytes(&before, &after, &believed)
    {
        return Ok(Some(Version::of_bytes(changed)));
    }
    Ok(Some(belief))
}

/// Whether a result contains the whole of a file, as the result of `cat` does.
pub(crate) async fn is_shown(
    objects: &mut Objects,
    version: &Version,
    result: &[&[u8]],
) -> Result<bool> {
    let longest = result.iter().map(|text| text.len()).max().unwrap_or(0).min(MAX_REMEMBERED);
    if !version.size().is_some_and(|size| (1..=longest as u64).contains(&size)) {
        return Ok(false);
    }
    let Some(bytes) = version.bytes(objects).await? else { return Ok(false) };
    Ok(result.iter().any(|text| memchr::memmem::find(text, &bytes).is_some()))
}
