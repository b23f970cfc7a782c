//! Removing, moving and copying, which may concern a whole tree.
//!
//! Each first surveys the tree and checks every path, then reads what it needs from the host,
//! and only then changes records. So a refusal is quick, and leaves nothing half done.

use super::{
    FileType, Fs, Metadata, Node,
    read::special,
    resolve::{Follow, Place},
    write::check_parent,
};
use crate::{
    Error, Result,
    diff::MAX_TEXT,
    path::GuestPath,
    seen::WriteKind,
    spill::SpillRef,
    time::now_ns,
    tree::{Body, Entry, Record},
};

/// A tree's paths, each directory before what is in it.
type Survey = Vec<(GuestPath, Node)>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Remove,
    Copy,
}

impl Fs {
    /// Removes a path.
    pub async fn rm(&mut self, path: &str, recursive: bool, force: bool) -> Result<()> {
        let place = match self.locate_name(path).await {
            Ok(Place { node: None, .. }) if force => return Ok(()),
            Err(error) if force && error.is_absent() => return Ok(()),
            place => place?,
        };
        if !recursive {
            self.check_empty(&place).await?;
        }
        let survey = self.survey(&place, Purpose::Remove).await?;
        let records = self.drafts(&survey).await?;
        self.remove_all(&survey, records, WriteKind::Replace).await
    }

    /// Renames a path.
    pub async fn mv(&mut self, from: &str, to: &str) -> Result<()> {
        let (source, target) = (self.locate_name(from).await?, self.locate_name(to).await?);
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
        self.check_empty(&target).await?;

        let survey = self.survey(&source, Purpose::Remove).await?;
        let targets = self.targets(&survey, &source.path, &target.path).await?;
        let records = self.drafts(&survey).await?;
        let mut entries = Vec::from_iter(records.iter().map(|record| record.now.clone()));
        for ((path, _), entry) in survey.iter().zip(&mut entries) {
            self.note_taken(path, entry.as_ref());
            // Only in the mounted directory can an apply keep a reference from dangling.
            if let Some(moved) = entry.take_if(|_| target.path.in_workspace().is_none()) {
                *entry = Some(self.copy_in(path, moved).await?);
            }
        }
        let destinations = Vec::from_iter(targets.iter().map(|(path, _)| path.clone()));
        self.remove_all(&survey, records, WriteKind::Extend).await?;
        self.place_all(targets, entries.clone()).await?;
        for (((from, _), to), entry) in
            survey.iter().zip(&destinations).zip(entries.iter().flatten())
        {
            self.note_move(from, to, entry);
        }
        Ok(())
    }

    /// Copies a file or a tree.
    pub async fn cp(&mut self, from: &str, to: &str, recursive: bool) -> Result<()> {
        if !recursive || SpillRef::in_path(from).is_some() {
            return self.copy_file(from, to).await;
        }
        let source =
            self.locate(from, if from.ends_with('/') { Follow::Yes } else { Follow::No }).await?;
        let follow = match source.existing()?.meta.file_type {
            FileType::File => return self.copy_file(from, to).await,
            FileType::Directory => Follow::Yes,
            _ => Follow::No,
        };
        let mut survey = self.survey(&source, Purpose::Copy).await?;
        let target = self.locate(to, follow).await?;
        target.links.iter().try_for_each(|link| self.check_unprotected(link))?;
        check_parent(&target)?;
        check_not_inside(&source, &target)?;
        if target.path.is_fixed() && follow == Follow::Yes {
            survey.remove(0);
        }
        let targets = self.targets(&survey, &source.path, &target.path).await?;

        let mut entries = Vec::with_capacity(survey.len());
        for ((path, node), (to, record)) in survey.into_iter().zip(&targets) {
            check_replaces(node.is_dir(), to, record.now.clone().map(Node::from).as_ref())?;
            entries.push(match (record.now.clone().filter(Entry::is_dir), node.own) {
                (Some(merged), _) => Some(merged),
                (None, Some(own)) => {
                    let own = self.copy_in(&path, own).await?;
                    Some(Entry { mode: own.permissions(), mtime: now_ns(), body: own.body })
                }
                (None, None) => {
                    self.host_entry(&path).await?.map(|copy| Entry { mtime: now_ns(), ..copy })
                }
            });
        }
        self.place_all(targets, entries).await
    }

    async fn copy_file(&mut self, from: &str, to: &str) -> Result<()> {
        let (found, source) = self.open_to_read(from).await?;
        let Metadata { mode, mtime, .. } = self.stat(from).await?;
        let mut edit = self.edit(to, WriteKind::Replace).await?;
        edit.content = self.import(source).await?;
        if let Some(found) = found {
            self.note_taken(
                &found,
                Some(&Entry { mode, mtime, body: Body::File(edit.content.clone()) }),
            );
            if edit.is_new() {
                edit.mode = mode;
            }
        }
        self.save(edit).await
    }

    /// Locates a name that is itself to be removed or replaced.
    async fn locate_name(&mut self, text: &str) -> Result<Place> {
        let place = self.locate_to_change(text, Follow::No).await?;
        if matches!(text.trim_end_matches('/').rsplit('/').next(), Some("." | "..")) {
            return Err(Error::Invalid(format!(
                "`{text}` can't be removed or renamed; give the directory's name"
            )));
        }
        Ok(place)
    }

    async fn check_empty(&mut self, place: &Place) -> Result<()> {
        if place.node.as_ref().is_some_and(Node::is_dir) {
            let listing = self.list(&place.path).await?;
            if listing.conceals || !listing.entries.is_empty() {
                return Err(Error::NotEmpty(place.path.to_string()));
            }
        }
        Ok(())
    }

    async fn survey(&mut self, top: &Place, purpose: Purpose) -> Result<Survey> {
        let mut pending = vec![(top.path.clone(), top.existing()?.clone())];
        let (mut survey, mut bytes, mut entries) = (Vec::new(), 0u64, 0);
        while let Some((path, node)) = pending.pop() {
            if purpose == Purpose::Remove {
                self.check_writable(&path)?;
            }
            if node.meta.file_type == FileType::Other {
                return Err(special(&path));
            }
            if node.own.is_none() {
                if purpose == Purpose::Copy {
                    bytes = bytes.saturating_add(node.meta.size);
                }
                entries += 1;
                self.check_room(bytes, entries)?;
            }
            if node.is_dir() {
                let listing = self.list(&path).await?;
                if listing.conceals && purpose == Purpose::Remove {
                    return Err(self.holds_hidden(&path));
                }
                for entry in listing.entries.iter().rev() {
                    let child = path.join(&entry.name, self.limits())?;
                    pending.extend(self.node(&child).await?.map(|node| (child, node)));
                    self.objects.pace.step(0).await;
                }
            }
            survey.push((path, node));
        }
        Ok(survey)
    }

    /// Where each path of a survey goes when `from` becomes `to`, with the record to change there.
    async fn targets(
        &mut self,
        survey: &Survey,
        from: &GuestPath,
        to: &GuestPath,
    ) -> Result<Vec<(GuestPath, Record)>> {
        let mut targets = Vec::with_capacity(survey.len());
        for (path, node) in survey {
            let target = match path.below(from.as_str()) {
                Some("") | None => to.clone(),
                Some(rest) => to.join(rest, self.limits())?,
            };
            self.check_writable(&target)?;
            if node.meta.file_type == FileType::Symlink {
                let link = self.target(path, node)?;
                self.check_target(&target, &link).await?;
            }
            let record = match self.record(&target).await? {
                Some(held) => held,
                None => self.draft_to_replace(&target).await?,
            };
            targets.push((target, record));
        }
        Ok(targets)
    }

    async fn drafts(&mut self, survey: &Survey) -> Result<Vec<Record>> {
        let mut records = Vec::with_capacity(survey.len());
        for (path, _) in survey {
            records.push(self.draft_to_remove(path).await?);
        }
        Ok(records)
    }

    async fn remove_all(
        &mut self,
        survey: &Survey,
        records: Vec<Record>,
        kind: WriteKind,
    ) -> Result<()> {
        for ((path, _), mut record) in survey.iter().zip(records).rev() {
            self.note_write(path, &mut record, kind).await?;
            self.put(path, Record { now: None, ..record }).await?;
        }
        Ok(())
    }

    async fn place_all(
        &mut self,
        targets: Vec<(GuestPath, Record)>,
        entries: Vec<Option<Entry>>,
    ) -> Result<()> {
        for ((path, mut record), now) in targets.into_iter().zip(entries) {
            // Only content that the sandbox has can be merged, and so needs its base.
            if now.as_ref().is_some_and(|now| now.content().is_some())
                && let Some(base) = record.base.take()
            {
                record.base = Some(self.copy_in_if_unchanged(&path, base, MAX_TEXT).await?);
            }
            self.note_write(&path, &mut record, WriteKind::Replace).await?;
            self.put(&path, Record { now, ..record }).await?;
        }
        Ok(())
    }
}

fn check_not_inside(source: &Place, target: &Place) -> Result<()> {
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
