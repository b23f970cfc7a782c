//! Changing one file, directory or symlink.

use bytes::Bytes;

use super::{
    DIRECTORY_BITS, Fs, Mounted,
    resolve::{Follow, Place},
};
use crate::{
    Error, Result,
    path::GuestPath,
    seen::WriteKind,
    time::now_ns,
    tree::{Body, Content, Entry, Record},
};

/// A file about to be changed.
pub(super) struct Edit {
    path: GuestPath,
    record: Record,
    pub(super) mode: u32,
    pub(super) content: Content,
}

impl Edit {
    pub(super) fn is_new(&self) -> bool {
        self.record.now.is_none()
    }
}

impl Fs {
    /// Creates a file, or replaces its content.
    pub async fn write(&mut self, path: &str, bytes: Bytes) -> Result<()> {
        let mut edit = self.edit(path, WriteKind::Replace).await?;
        edit.content = Content::new(&mut self.objects, bytes).await?;
        self.save(edit).await
    }

    /// As [`Self::write`], making the directories above the file first.
    pub async fn write_with_parents(&mut self, path: &str, bytes: Bytes) -> Result<()> {
        let place = self.locate_to_change(path, Follow::Yes).await?;
        self.make_dirs(place.path.parent()).await?;
        self.write(path, bytes).await
    }

    /// Overwrites a file from `offset`, or from its end.
    pub async fn write_at(&mut self, path: &str, offset: Option<u64>, bytes: Bytes) -> Result<()> {
        let kind = if offset.is_some() { WriteKind::Patch } else { WriteKind::Extend };
        let mut edit = self.edit(path, kind).await?;
        let (size, len) = (edit.content.size(), bytes.len() as u64);
        let offset = offset.unwrap_or(size);
        if len > 0 {
            self.check_room(
                offset.checked_add(len).map_or(u64::MAX, |end| end.saturating_sub(size)),
                0,
            )?;
        }
        edit.content.write(&mut self.objects, offset, bytes).await?;
        self.save(edit).await
    }

    /// Cuts a file to `size`, or extends it with zeros.
    pub async fn truncate(&mut self, path: &str, size: u64) -> Result<()> {
        let kind = if size == 0 { WriteKind::Replace } else { WriteKind::Patch };
        let mut edit = self.edit(path, kind).await?;
        if edit.is_new() {
            return Err(Error::NotFound(edit.path.to_string()));
        }
        edit.content.resize(&mut self.objects, size).await?;
        self.save(edit).await
    }

    /// Makes a directory.
    pub async fn mkdir(&mut self, path: &str, recursive: bool) -> Result<()> {
        let place = self.locate(path, Follow::No).await?;
        if place.node.is_some() {
            let is_dir = recursive
                && self
                    .stat(path)
                    .await
                    .is_ok_and(|meta| meta.file_type == super::FileType::Directory);
            return if is_dir { Ok(()) } else { Err(Error::AlreadyExists(place.path.to_string())) };
        }
        self.check_place(&place)?;
        if !recursive {
            check_parent(&place)?;
        }
        self.make_dirs(place.path).await
    }

    /// Makes `path` a symlink to `target`.
    pub async fn symlink(&mut self, target: &str, path: &str) -> Result<()> {
        let place = self.locate_to_change(path, Follow::No).await?;
        if place.node.is_some() {
            return Err(Error::AlreadyExists(place.path.to_string()));
        }
        check_parent(&place)?;
        self.check_target(&place.path, target).await?;
        let link = Entry { mode: 0o777, mtime: now_ns(), body: Body::Symlink(target.into()) };
        self.create(&place.path, link).await
    }

    /// Sets the permission bits.
    pub async fn chmod(&mut self, path: &str, mode: u32) -> Result<()> {
        self.amend(path, |entry| entry.mode = entry.mode & DIRECTORY_BITS | mode & 0o777).await
    }

    /// Sets the modification time.
    pub async fn set_mtime(&mut self, path: &str, mtime: i64) -> Result<()> {
        self.amend(path, |entry| entry.mtime = mtime).await
    }

    async fn amend(&mut self, text: &str, change: impl FnOnce(&mut Entry)) -> Result<()> {
        let place = self.locate_to_change(text, Follow::Yes).await?;
        place.existing()?;
        let mut record = self.draft(&place.path).await?;
        self.note_write(&place.path, &mut record, WriteKind::Extend).await?;
        record.now.as_mut().map(change);
        self.put(&place.path, record).await
    }

    pub(super) async fn locate_to_change(&mut self, text: &str, follow: Follow) -> Result<Place> {
        let place = self.locate(text, follow).await?;
        self.check_place(&place)?;
        Ok(place)
    }

    fn check_place(&self, place: &Place) -> Result<()> {
        // A protected name that is a symlink protects what is reached through it.
        place.links.iter().try_for_each(|link| self.check_unprotected(link))?;
        self.check_writable(&place.path)
    }

    /// Fails if a write to the file would.
    pub async fn check_file_writable(&mut self, path: &str) -> Result<()> {
        self.locate_file(path).await.map(drop)
    }

    async fn locate_file(&mut self, text: &str) -> Result<Place> {
        let place = self.locate(text, Follow::Yes).await?;
        if place.node.as_ref().map_or(text.ends_with('/'), super::Node::is_dir) {
            return Err(Error::IsADirectory(place.path.to_string()));
        }
        self.check_place(&place)?;
        check_parent(&place)?;
        if place.node.as_ref().is_some_and(|node| node.meta.mode & 0o200 == 0) {
            return Err(Error::ReadOnly {
                path: place.path.to_string(),
                why: "its mode has no write permission".into(),
            });
        }
        Ok(place)
    }

    /// A file that is to be replaced comes without its content.
    pub(super) async fn edit(&mut self, text: &str, kind: WriteKind) -> Result<Edit> {
        let place = self.locate_file(text).await?;
        let mut record = match kind {
            WriteKind::Replace => self.draft_to_replace(&place.path).await?,
            _ => self.draft(&place.path).await?,
        };
        self.note_write(&place.path, &mut record, kind).await?;
        let file = record.now.as_ref().filter(|now| now.is_file());
        let mode = file.map_or_else(|| 0o666 & self.permitted_bits(&place.path), |file| file.mode);
        let content = match file.and_then(Entry::content) {
            Some(content) if kind != WriteKind::Replace => content.clone(),
            _ => Content::default(),
        };
        Ok(Edit { path: place.path, record, mode, content })
    }

    pub(super) async fn save(&mut self, Edit { path, record, mode, content }: Edit) -> Result<()> {
        let body = Body::File(content);
        let same = |entry: &&Entry| entry.mode == mode && entry.body == body;
        if record.now.as_ref().filter(same).is_some() {
            return Ok(());
        }
        let reverted = record.base.as_ref().filter(same).cloned();
        let now = reverted.or(Some(Entry { mode, mtime: now_ns(), body }));
        self.put(&path, Record { now, ..record }).await
    }

    async fn create(&mut self, path: &GuestPath, entry: Entry) -> Result<()> {
        let mut record = self.draft(path).await?;
        self.note_write(path, &mut record, WriteKind::Extend).await?;
        self.put(path, Record { now: Some(entry), ..record }).await
    }

    /// Makes `dir` and whatever is missing above it. The caller has checked the deepest path.
    async fn make_dirs(&mut self, dir: GuestPath) -> Result<()> {
        let mut path = GuestPath::root();
        let mut exists = true;
        for name in dir.as_str().split('/').filter(|name| !name.is_empty()) {
            path = GuestPath::from_parts(path.as_str(), name);
            exists = exists && self.node(&path).await?.is_some();
            if !exists {
                let mode = self.permitted_bits(&path);
                self.create(&path, Entry { mode, mtime: now_ns(), body: Body::Dir }).await?;
            }
        }
        Ok(())
    }

    fn permitted_bits(&self, path: &GuestPath) -> u32 {
        self.on_host(path).map_or(0o755, |_| Mounted::permitted_bits())
    }
}

pub(super) fn check_parent(place: &Place) -> Result<()> {
    if place.has_parent { Ok(()) } else { Err(Error::NotFound(place.path.parent().to_string())) }
}
