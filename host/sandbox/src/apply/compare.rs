//! Comparing one held path with what the host has there.

use super::plan::{Step, StepState};
use crate::{
    Result,
    fs::{BLOCK, Fs, notes, records, reference},
    merge::merge,
    metadata::FileType,
    path::GuestPath,
    tree::{Body, Entry, Record},
};

pub(super) async fn compare_with_host(fs: &mut Fs, path: GuestPath, held: Record) -> Result<Step> {
    let seen = records::host_stat(fs, &path)?;
    let base = held.base.as_ref();
    let now = held.now.as_ref();
    let (was_dir, is_dir) = held.dirs();
    let (state, change) = if held.is_parent_only()
        && seen.is_none_or(|meta| meta.file_type == FileType::Directory)
    {
        (StepState::ParentOnly, held)
    } else if let Some(moved) = now.and_then(Entry::host_file)
        && reference::follow_reference(fs, &path, moved)?.is_none()
    {
        // If the host has a file of the same size here, the user is taken to have made the same
        // move.
        let is_done =
            seen.is_some_and(|meta| (meta.file_type, meta.size) == (FileType::File, moved.size));
        let host = reference::host_reference(fs, &path)?;
        (
            if is_done { StepState::Done } else { StepState::SourceGone },
            Record { now: host, ..held },
        )
    } else if records::host_has(fs, &path, base).await? {
        (StepState::Clean, held)
    } else if let Some(change) = append_to_host(fs, &path, &held).await? {
        (StepState::Appended, change)
    } else if records::host_has(fs, &path, now).await? {
        // A directory may still need its mode.
        (if is_dir { StepState::Clean } else { StepState::Done }, held)
    } else if seen.is_none() && was_dir != is_dir {
        // A crash came between removing the one and making the other.
        (StepState::Clean, held)
    } else {
        let host = reference::host_entry_to_merge(fs, &path).await?;
        let are_files =
            [base, now, host.as_ref()].iter().all(|entry| entry.is_some_and(Entry::is_file));
        let merged =
            if are_files { merge(&mut fs.objects, base, now, host.as_ref()).await? } else { None };
        match merged {
            Some(merged) => (StepState::Merged, Record { base: host, now: merged }),
            None => (StepState::Conflict, Record { base: host, now: held.now }),
        }
    };
    Ok(Step { path, change, state, seen, is_moved_away: false })
}

/// If the running call has only appended to a file, returns that same append made to the host's
/// file.
async fn append_to_host(fs: &mut Fs, path: &GuestPath, held: &Record) -> Result<Option<Record>> {
    let Some(now) = &held.now else { return Ok(None) };
    if !notes::only_extended(fs, path) {
        return Ok(None);
    }
    let start = held.base.as_ref().map_or(0, |base| base.metadata().size);
    let keeps_mode = held.base.as_ref().is_none_or(|base| base.mode == now.mode);
    let Some(appended) = now.content().filter(|now| keeps_mode && now.size() > start) else {
        return Ok(None);
    };
    let Some(host) = records::host_entry(fs, path).await? else { return Ok(None) };
    let Some(mut content) = host.content().cloned() else { return Ok(None) };
    for offset in (start..appended.size()).step_by(BLOCK as usize) {
        let block = appended.read(&mut fs.objects, offset, BLOCK).await?;
        content.write(&mut fs.objects, content.size(), block.into()).await?;
    }
    let now = Entry { mode: host.mode, mtime: now.mtime, body: Body::File(content) };
    Ok(Some(Record { base: Some(host), now: Some(now) }))
}
