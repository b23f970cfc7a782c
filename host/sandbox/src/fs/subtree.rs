//! Removing, moving and copying, which may concern a whole tree.
//!
//! Each first surveys the tree and checks every path, then reads what it needs from the host,
//! and only then changes records. So a refusal is quick, and leaves nothing half done.

use super::{
    Fs, Node, checks, notes,
    read::{self, special},
    records, reference,
    resolve::{self, Follow, Location},
    walk,
    write::{self, check_parent},
};
use crate::{
    Error, Result,
    metadata::{FileType, Metadata},
    path::GuestPath,
    seen::WriteKind,
    spill::SpillRef,
    tree::{Body, Entry, MAX_TEXT, Record},
    util::now_ns,
};

/// A tree's paths, each directory before what is in it.
type Survey = Vec<(GuestPath, Node)>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum SurveyPurpose {
    Remove,
    Copy,
}

pub(crate) async fn rm(fs: &mut Fs, path: &str, recursive: bool, force: bool) -> Result<()> {
    let place = match locate_name(fs, path).await {
        Ok(Location { node: None, .. }) if force => return Ok(()),
        Err(error) if force && error.is_absent() => return Ok(()),
        place => place?,
    };
    if !recursive {
        check_empty(fs, &place).await?;
    }
    let survey = survey_tree(fs, &place, SurveyPurpose::Remove).await?;
    let records = records_to_remove(fs, &survey).await?;
    remove_all(fs, &survey, records, WriteKind::Replace).await
}

pub(crate) async fn mv(fs: &mut Fs, from: &str, to: &str) -> Result<()> {
    let source = locate_name(fs, from).await?;
    let target = locate_name(fs, to).await?;
    let is_dir = source.existing()?.is_dir();
    check_parent(&target)?;
    if source.path == target.path {
        return Ok(());
    }
    check_not_inside(&source, &target)?;
    if !is_dir && to.ends_with('/') && target.node.is_none() {
        return Err(Error::NotADirectory(target.path.to_string()));
    }
    check_replaces(is_dir, &target.path, target.node.as_ref())?;
    check_empty(fs, &target).await?;

    let survey = survey_tree(fs, &source, SurveyPurpose::Remove).await?;
    let targets = plan_targets(fs, &survey, &source.path, &target.path).await?;
    let records = records_to_remove(fs, &survey).await?;
    let mut entries: Vec<_> = records.iter().map(|record| record.now.clone()).collect();
    for ((path, _), entry) in survey.iter().zip(&mut entries) {
        notes::note_taken(fs, path, entry.as_ref());
        // An apply keeps a reference valid only within the mounted directory, so a file that leaves
        // it is copied.
        if target.path.in_workspace().is_none()
            && let Some(moved) = entry.take()
        {
            *entry = Some(reference::copy_in(fs, path, moved).await?);
        }
    }
    let destinations: Vec<_> = targets.iter().map(|(path, _)| path.clone()).collect();
    remove_all(fs, &survey, records, WriteKind::Extend).await?;
    place_all(fs, targets, entries.clone()).await?;
    for (((from, _), to), entry) in survey.iter().zip(&destinations).zip(entries.iter().flatten()) {
        notes::note_move(fs, from, to, entry);
    }
    Ok(())
}

pub(crate) async fn cp(fs: &mut Fs, from: &str, to: &str, recursive: bool) -> Result<()> {
    if !recursive || SpillRef::in_path(from).is_some() {
        return copy_file(fs, from, to).await;
    }
    let source =
        resolve::locate(fs, from, if from.ends_with('/') { Follow::Yes } else { Follow::No })
            .await?;
    let follow = match source.existing()?.meta.file_type {
        FileType::File => return copy_file(fs, from, to).await,
        FileType::Directory => Follow::Yes,
        _ => Follow::No,
    };
    let mut survey = survey_tree(fs, &source, SurveyPurpose::Copy).await?;
    let target = resolve::locate(fs, to, follow).await?;
    target.links.iter().try_for_each(|link| checks::check_unprotected(fs, link))?;
    check_parent(&target)?;
    check_not_inside(&source, &target)?;
    if target.path.is_fixed() && follow == Follow::Yes {
        survey.remove(0);
    }
    let targets = plan_targets(fs, &survey, &source.path, &target.path).await?;

    let mut entries = Vec::with_capacity(survey.len());
    for ((path, node), (to, record)) in survey.into_iter().zip(&targets) {
        check_replaces(node.is_dir(), to, record.now.clone().map(Node::from).as_ref())?;
        entries.push(match (record.now.clone().filter(Entry::is_dir), node.own) {
            (Some(merged), _) => Some(merged),
            (None, Some(own)) => {
                let own = reference::copy_in(fs, &path, own).await?;
                Some(Entry { mode: own.permissions(), mtime: now_ns(), body: own.body })
            }
            (None, None) => {
                records::host_entry(fs, &path).await?.map(|copy| Entry { mtime: now_ns(), ..copy })
            }
        });
    }
    place_all(fs, targets, entries).await
}

async fn copy_file(fs: &mut Fs, from: &str, to: &str) -> Result<()> {
    let (found, source) = read::open_to_read(fs, from).await?;
    let Metadata { mode, mtime, .. } = read::stat(fs, from).await?;
    let mut edit = write::begin_edit(fs, to, WriteKind::Replace).await?;
    edit.content = read::import(fs, source).await?;
    if let Some(found) = found {
        notes::note_taken(
            fs,
            &found,
            Some(&Entry { mode, mtime, body: Body::File(edit.content.clone()) }),
        );
        if edit.is_new() {
            edit.mode = mode;
        }
    }
    write::finish_edit(fs, edit).await
}

/// Locates a name that is itself to be removed or replaced.
async fn locate_name(fs: &mut Fs, text: &str) -> Result<Location> {
    let place = write::locate_to_change(fs, text, Follow::No).await?;
    if matches!(text.trim_end_matches('/').rsplit('/').next(), Some("." | "..")) {
        return Err(Error::Invalid(format!(
            "`{text}` can't be removed or renamed; give the directory's name"
        )));
    }
    Ok(place)
}

async fn check_empty(fs: &mut Fs, place: &Location) -> Result<()> {
    if place.node.as_ref().is_some_and(Node::is_dir) {
        let listing = walk::list(fs, &place.path).await?;
        if listing.conceals || !listing.entries.is_empty() {
            return Err(Error::NotEmpty(place.path.to_string()));
        }
    }
    Ok(())
}

async fn survey_tree(fs: &mut Fs, top: &Location, purpose: SurveyPurpose) -> Result<Survey> {
    let mut pending = vec![(top.path.clone(), top.existing()?.clone())];
    let mut survey = Vec::new();
    let mut bytes = 0u64;
    let mut entries = 0;
    while let Some((path, node)) = pending.pop() {
        if purpose == SurveyPurpose::Remove {
            checks::check_writable(fs, &path)?;
        }
        if node.meta.file_type == FileType::Other {
            return Err(special(&path));
        }
        if node.own.is_none() {
            if purpose == SurveyPurpose::Copy {
                bytes = bytes.saturating_add(node.meta.size);
            }
            entries += 1;
            records::check_room(fs, bytes, entries)?;
        }
        if node.is_dir() {
            let listing = walk::list(fs, &path).await?;
            if listing.conceals && purpose == SurveyPurpose::Remove {
                return Err(checks::hidden_entry_error(fs, &path));
            }
            for entry in listing.entries.iter().rev() {
                let child = path.join(&entry.name, fs.limits())?;
                pending.extend(resolve::node_at(fs, &child).await?.map(|node| (child, node)));
                fs.objects.budget.step(0).await;
            }
        }
        survey.push((path, node));
    }
    Ok(survey)
}

/// Where each path of a survey goes when `from` becomes `to`, with the record to change there.
async fn plan_targets(
    fs: &mut Fs,
    survey: &Survey,
    from: &GuestPath,
    to: &GuestPath,
) -> Result<Vec<(GuestPath, Record)>> {
    let mut targets = Vec::with_capacity(survey.len());
    for (path, node) in survey {
        let target = match path.below(from.as_str()) {
            Some("") | None => to.clone(),
            Some(rest) => to.join(rest, fs.limits())?,
        };
        checks::check_writable(fs, &target)?;
        if node.meta.file_type == FileType::Symlink {
            let link = resolve::link_target(fs, path, node)?;
            resolve::check_target(fs, &target, &link).await?;
        }
        let record = match records::get(fs, &target).await? {
            Some(held) => held,
            None => records::to_replace(fs, &target).await?,
        };
        targets.push((target, record));
    }
    Ok(targets)
}

async fn records_to_remove(fs: &mut Fs, survey: &Survey) -> Result<Vec<Record>> {
    let mut records = Vec::with_capacity(survey.len());
    for (path, _) in survey {
        records.push(reference::to_remove(fs, path).await?);
    }
    Ok(records)
}

async fn remove_all(
    fs: &mut Fs,
    survey: &Survey,
    records: Vec<Record>,
    kind: WriteKind,
) -> Result<()> {
    for ((path, _), mut record) in survey.iter().zip(records).rev() {
        notes::note_write(fs, path, &mut record, kind).await?;
        records::put(fs, path, Record { now: None, ..record }).await?;
    }
    Ok(())
}

async fn place_all(
    fs: &mut Fs,
    targets: Vec<(GuestPath, Record)>,
    entries: Vec<Option<Entry>>,
) -> Result<()> {
    for ((path, mut record), now) in targets.into_iter().zip(entries) {
        // Only content that the sandbox has can be merged, and so needs its base.
        if now.as_ref().is_some_and(|now| now.content().is_some())
            && let Some(base) = record.base.take()
        {
            record.base = Some(reference::copy_in_if_unchanged(fs, &path, base, MAX_TEXT).await?);
        }
        notes::note_write(fs, &path, &mut record, WriteKind::Replace).await?;
        records::put(fs, &path, Record { now, ..record }).await?;
    }
    Ok(())
}

fn check_not_inside(source: &Location, target: &Location) -> Result<()> {
    if source.path.is_root() || target.path.below(source.path.as_str()).is_some() {
        return Err(Error::Invalid(format!("can't put `{}` inside itself", source.path)));
    }
    Ok(())
}

/// A directory replaces only a directory, and nothing else does.
fn check_replaces(is_dir: bool, path: &GuestPath, there: Option<&Node>) -> Result<()> {
    match there.map(Node::is_dir) {
        Some(true) if !is_dir => Err(Error::IsADirectory(path.to_string())),
        Some(false) if is_dir => Err(Error::NotADirectory(path.to_string())),
        _ => Ok(()),
    }
}
