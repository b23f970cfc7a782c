//! Changing one file, directory or symlink.

use bytes::Bytes;

use super::{
    Fs, checks,
    host_dir::Mounted,
    notes, read, records,
    reference::DIRECTORY_BITS,
    resolve::{self, Follow, Location},
};
use crate::{
    Error, Result,
    path::GuestPath,
    seen::WriteKind,
    tree::{Body, Content, Entry, Record},
    util::now_ns,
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

pub(crate) async fn write(fs: &mut Fs, path: &str, bytes: Bytes) -> Result<()> {
    let mut edit = begin_edit(fs, path, WriteKind::Replace).await?;
    edit.content = Content::new(&mut fs.objects, bytes).await?;
    finish_edit(fs, edit).await
}

/// Like [`write`], making the directories above the file first.
pub(crate) async fn write_with_parents(fs: &mut Fs, path: &str, bytes: Bytes) -> Result<()> {
    let place = locate_to_change(fs, path, Follow::Yes).await?;
    make_dirs(fs, place.path.parent()).await?;
    write(fs, path, bytes).await
}

pub(crate) async fn write_at(
    fs: &mut Fs,
    path: &str,
    offset: Option<u64>,
    bytes: Bytes,
) -> Result<()> {
    let place = locate_file(fs, path).await?;
    write_at_place(fs, place, offset, bytes).await
}

pub(crate) async fn write_opened(
    fs: &mut Fs,
    path: &str,
    offset: Option<u64>,
    bytes: Bytes,
) -> Result<()> {
    let place = locate_file_of_any_mode(fs, path).await?;
    write_at_place(fs, place, offset, bytes).await
}

async fn write_at_place(
    fs: &mut Fs,
    place: Location,
    offset: Option<u64>,
    bytes: Bytes,
) -> Result<()> {
    let kind = if offset.is_some() { WriteKind::Patch } else { WriteKind::Extend };
    let mut edit = begin_edit_at(fs, place, kind).await?;
    let size = edit.content.size();
    let len = bytes.len() as u64;
    let offset = offset.unwrap_or(size);
    if len > 0 {
        records::check_room(
            fs,
            offset.checked_add(len).map_or(u64::MAX, |end| end.saturating_sub(size)),
            0,
        )?;
    }
    edit.content.write(&mut fs.objects, offset, bytes).await?;
    finish_edit(fs, edit).await
}

pub(crate) async fn truncate(fs: &mut Fs, path: &str, size: u64) -> Result<()> {
    let kind = if size == 0 { WriteKind::Replace } else { WriteKind::Patch };
    let mut edit = begin_edit(fs, path, kind).await?;
    if edit.is_new() {
        return Err(Error::NotFound(edit.path.to_string()));
    }
    edit.content.resize(&mut fs.objects, size).await?;
    finish_edit(fs, edit).await
}

pub(crate) async fn mkdir(fs: &mut Fs, path: &str, recursive: bool) -> Result<()> {
    let place = resolve::locate(fs, path, Follow::No).await?;
    if place.node.is_some() {
        let is_dir = recursive
            && read::stat(fs, path)
                .await
                .is_ok_and(|meta| meta.file_type == super::FileType::Directory);
        return if is_dir { Ok(()) } else { Err(Error::AlreadyExists(place.path.to_string())) };
    }
    check_place(fs, &place)?;
    if !recursive {
        check_parent(&place)?;
    }
    make_dirs(fs, place.path).await
}

pub(crate) async fn symlink(fs: &mut Fs, target: &str, path: &str) -> Result<()> {
    let place = locate_to_change(fs, path, Follow::No).await?;
    if place.node.is_some() {
        return Err(Error::AlreadyExists(place.path.to_string()));
    }
    check_parent(&place)?;
    resolve::check_target(fs, &place.path, target).await?;
    let link = Entry { mode: 0o777, mtime: now_ns(), body: Body::Symlink(target.into()) };
    create(fs, &place.path, link).await
}

pub(crate) async fn chmod(fs: &mut Fs, path: &str, mode: u32) -> Result<()> {
    amend(fs, path, |entry| entry.mode = entry.mode & DIRECTORY_BITS | mode & 0o777).await
}

pub(crate) async fn set_mtime(fs: &mut Fs, path: &str, mtime: i64) -> Result<()> {
    amend(fs, path, |entry| entry.mtime = mtime).await
}

async fn amend(fs: &mut Fs, text: &str, change: impl FnOnce(&mut Entry)) -> Result<()> {
    let place = locate_to_change(fs, text, Follow::Yes).await?;
    place.existing()?;
    let mut record = records::to_change(fs, &place.path).await?;
    notes::note_write(fs, &place.path, &mut record, WriteKind::Extend).await?;
    if let Some(entry) = &mut record.now {
        change(entry);
    }
    records::put(fs, &place.path, record).await
}

pub(super) async fn locate_to_change(fs: &mut Fs, text: &str, follow: Follow) -> Result<Location> {
    let place = resolve::locate(fs, text, follow).await?;
    check_place(fs, &place)?;
    Ok(place)
}

fn check_place(fs: &Fs, place: &Location) -> Result<()> {
    // A protected name that is a symlink protects what is reached through it.
    place.links.iter().try_for_each(|link| checks::check_unprotected(fs, link))?;
    checks::check_writable(fs, &place.path)
}

pub(crate) async fn check_file_writable(fs: &mut Fs, path: &str) -> Result<()> {
    locate_file(fs, path).await?;
    Ok(())
}

async fn locate_file_of_any_mode(fs: &mut Fs, text: &str) -> Result<Location> {
    let place = resolve::locate(fs, text, Follow::Yes).await?;
    if place.node.as_ref().map_or(text.ends_with('/'), super::Node::is_dir) {
        return Err(Error::IsADirectory(place.path.to_string()));
    }
    check_place(fs, &place)?;
    check_parent(&place)?;
    Ok(place)
}

async fn locate_file(fs: &mut Fs, text: &str) -> Result<Location> {
    let place = locate_file_of_any_mode(fs, text).await?;
    if place.node.as_ref().is_some_and(|node| node.meta.mode & 0o200 == 0) {
        return Err(Error::ReadOnly {
            path: place.path.to_string(),
            why: "its mode has no write permission".into(),
        });
    }
    Ok(place)
}

/// Begins to change a file. If the file is to be replaced, its content is not loaded.
pub(super) async fn begin_edit(fs: &mut Fs, text: &str, kind: WriteKind) -> Result<Edit> {
    let place = locate_file(fs, text).await?;
    begin_edit_at(fs, place, kind).await
}

async fn begin_edit_at(fs: &mut Fs, place: Location, kind: WriteKind) -> Result<Edit> {
    let mut record = match kind {
        WriteKind::Replace => records::to_replace(fs, &place.path).await?,
        _ => records::to_change(fs, &place.path).await?,
    };
    notes::note_write(fs, &place.path, &mut record, kind).await?;
    let file = record.now.as_ref().filter(|now| now.is_file());
    let mode = file.map_or_else(|| 0o666 & permitted_bits(fs, &place.path), |file| file.mode);
    let content = match file.and_then(Entry::content) {
        Some(content) if kind != WriteKind::Replace => content.clone(),
        _ => Content::default(),
    };
    Ok(Edit { path: place.path, record, mode, content })
}

pub(super) async fn finish_edit(
    fs: &mut Fs,
    Edit { path, record, mode, content }: Edit,
) -> Result<()> {
    let body = Body::File(content);
    let same = |entry: &&Entry| entry.mode == mode && entry.body == body;
    if record.now.as_ref().filter(same).is_some() {
        return Ok(());
    }
    let reverted = record.base.as_ref().filter(same).cloned();
    let now = reverted.or(Some(Entry { mode, mtime: now_ns(), body }));
    records::put(fs, &path, Record { now, ..record }).await
}

async fn create(fs: &mut Fs, path: &GuestPath, entry: Entry) -> Result<()> {
    let mut record = records::to_change(fs, path).await?;
    notes::note_write(fs, path, &mut record, WriteKind::Extend).await?;
    records::put(fs, path, Record { now: Some(entry), ..record }).await
}

/// Makes `dir` and whatever is missing above it. The caller has checked the deepest path.
async fn make_dirs(fs: &mut Fs, dir: GuestPath) -> Result<()> {
    let mut path = GuestPath::root();
    let mut exists = true;
    for name in dir.as_str().split('/').filter(|name| !name.is_empty()) {
        path = GuestPath::from_parts(path.as_str(), name);
        exists = exists && resolve::node_at(fs, &path).await?.is_some();
        if !exists {
            let mode = permitted_bits(fs, &path);
            create(fs, &path, Entry { mode, mtime: now_ns(), body: Body::Dir }).await?;
        }
    }
    Ok(())
}

fn permitted_bits(fs: &Fs, path: &GuestPath) -> u32 {
    fs.on_host(path).map_or(0o755, |_| Mounted::permitted_bits())
}

pub(super) fn check_parent(place: &Location) -> Result<()> {
    if place.has_parent { Ok(()) } else { Err(Error::NotFound(place.path.parent().to_string())) }
}
