//! Working out, after a crash, what a landing had done to the directory.

use std::collections::BTreeSet;

use super::{
    exchange::Renamer,
    land::give_up,
    manifest::{Manifest, ManifestStep, Method, Outcome},
    plan::release,
};
use crate::{
    Result,
    fs::{Fs, Source, read, records, reference},
    path::GuestPath,
    tree::{Body, Entry, Record},
    writer::Writer,
};

/// Removes a landing's temporary files, and drops the records of what it has written. So the
/// user's edits since then are to the new files, and conflict with nothing.
///
/// If the user has restored one of those files, they don't want the rest written unasked: a
/// `:rw` sandbox drops it, and any other goes on holding it all until the next `apply`.
pub(crate) async fn recover(writer: &mut Writer<'_>) -> Result<()> {
    recover_from(writer, &mut Manifest::of(writer.lock)?).await
}

pub(super) async fn recover_from(writer: &mut Writer<'_>, manifest: &mut Manifest) -> Result<()> {
    let Some((header, outcomes)) = manifest.read()? else { return manifest.clear() };
    let is_committed = writer.start.number > header.after;
    let mut host = Renamer::new(writer.fs)?;
    let mut landed = Vec::new();
    let mut unwritten = BTreeSet::new();
    let mut restored = None;
    for (step, outcome) in header.steps.iter().zip(outcomes) {
        if !is_committed {
            break;
        }
        let fs = &mut *writer.fs;
        let Some(record) = records::get(fs, &step.path).await? else { continue };
        let outcome = match outcome {
            Some(known) => known,
            None => find_outcome(fs, &mut host, step, &record).await?,
        };
        if outcome == Outcome::Left {
            unwritten.insert(step.path.clone());
        } else if is_restored(fs, &step.path, &record).await? {
            restored = Some(step.path.clone());
            unwritten.insert(step.path.clone());
        } else {
            landed.push(step.path.clone());
        }
    }
    if is_committed {
        for path in landed.iter().rev() {
            release(writer.fs, path).await?;
        }
        writer.amend(&unwritten).await?;
    }
    if let Some(path) = restored
        && writer.fs.head.unapplied
    {
        let revision = writer.start.number;
        give_up(writer, &[GuestPath::workspace()]).await?;
        tracing::warn!(
            "a write to the directory was cut short, and `{path}` has been restored since, so the rest is not written; revision {revision} has it"
        );
    }
    // The temporary files go last. If this recovery is cut short too, they still tell how far the
    // landing came.
    for name in header.steps.iter().filter_map(|step| step.method.temporary()) {
        host.unlink(name);
    }
    writer.fs.close_host();
    manifest.clear()
}

/// Finds the outcome of a step that has none in the manifest, because it was under way at the crash
/// or had not begun.
async fn find_outcome(
    fs: &mut Fs,
    host: &mut Renamer,
    step: &ManifestStep,
    record: &Record,
) -> Result<Outcome> {
    let ManifestStep { path, method } = step;
    let has_landed = match method {
        Method::Directory => false,
        Method::Append => return find_appended(fs, path, record).await,
        Method::Create(temporary) => {
            records::host_stat(fs, temporary)?.is_none() && records::host_stat(fs, path)?.is_some()
        }
        Method::Replace(temporary) | Method::Remove(temporary) => {
            let ours = record.now.as_ref().filter(|now| !now.is_dir());
            if records::host_stat(fs, temporary)?.is_none()
                || is_temp_file_of(fs, temporary, ours).await?
            {
                false
            } else if records::host_has(fs, temporary, record.base.as_ref()).await? {
                // A directory that takes the file's place is yet to be made.
                !record.dirs().1
            } else {
                if let Some(note) = host.put_back(fs, temporary, path, ours).await? {
                    tracing::warn!("{note}");
                }
                false
            }
        }
    };
    Ok(if has_landed { Outcome::Landed } else { Outcome::Left })
}

async fn is_temp_file_of(
    fs: &mut Fs,
    temporary: &GuestPath,
    entry: Option<&Entry>,
) -> Result<bool> {
    match entry.map(|entry| &entry.body) {
        Some(Body::OnHost(moved)) => {
            let found = reference::host_reference(fs, temporary)?;
            Ok(found
                .as_ref()
                .and_then(Entry::host_file)
                .is_some_and(|found| found.inode == moved.inode))
        }
        Some(_) => records::host_has(fs, temporary, entry).await,
        None => Ok(false),
    }
}

/// An append may have been cut off in the middle. The record's base then becomes what the host has.
async fn find_appended(fs: &mut Fs, path: &GuestPath, record: &Record) -> Result<Outcome> {
    let [Some(old), Some(new)] = [&record.base, &record.now].map(|entry| entry.as_ref()?.content())
    else {
        return Ok(Outcome::Left);
    };
    let Ok(found) = read::open_on_host(fs, path.clone()) else { return Ok(Outcome::Left) };
    let whole = Source::Own(new.clone());
    if read::starts_with(fs, &found, &whole).await? {
        return Ok(Outcome::Landed);
    }
    if found.size() > old.size() && read::starts_with(fs, &whole, &found).await? {
        let base = records::host_entry(fs, path).await?;
        records::replace(fs, path, Some(Record { base, now: record.now.clone() })).await?;
    }
    Ok(Outcome::Left)
}

/// Whether a file that was written is again what it was before.
async fn is_restored(fs: &mut Fs, path: &GuestPath, record: &Record) -> Result<bool> {
    Ok(record.dirs() == (false, false)
        && records::host_has(fs, path, record.base.as_ref()).await?
        && !records::host_has(fs, path, record.now.as_ref()).await?)
}
