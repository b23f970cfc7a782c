//! Reading files and asking about paths.

use std::{fs::File, io};

use super::{
    Fs,
    host_dir::host_error,
    notes, readonly_mounts, records, reference,
    resolve::{self, Follow},
};
use crate::{
    Error, Result,
    error::name_some,
    metadata::{FileType, Metadata, Range},
    path::GuestPath,
    spill::{SpillRef, read_within},
    storage::SpillSource,
    tree::{CHUNK, Content, Entry, Record},
};

/// The most that is read before the task can yield or be cancelled.
pub(crate) const BLOCK: u64 = 8 * CHUNK as u64;

/// An open file.
pub(crate) enum Source {
    Own(Content),
    Host(GuestPath, File, Metadata),
    Spill(Box<dyn SpillSource>),
}

impl Source {
    pub(crate) fn size(&self) -> u64 {
        match self {
            Self::Own(content) => content.size(),
            Self::Host(_, _, meta) => meta.size,
            Self::Spill(spill) => spill.size(),
        }
    }
}

pub(crate) async fn read(
    fs: &mut Fs,
    path: &str,
    offset: u64,
    len: u64,
    most: u64,
) -> Result<Option<Range>> {
    let (found, source) = open_to_read(fs, path).await?;
    let size = source.size();
    let len = len.min(size.saturating_sub(offset));
    if len > most {
        return Ok(None);
    }
    let bytes = read_from(fs, &source, offset, len).await.map_err(Error::in_file(path))?;
    if let Some(found) = &found {
        notes::note_read(fs, found, &source, offset, &bytes);
    }
    Ok(Some(Range { bytes, size }))
}

pub(crate) async fn stat(fs: &mut Fs, path: &str) -> Result<Metadata> {
    metadata(fs, path, Follow::Yes).await
}

pub(crate) async fn lstat(fs: &mut Fs, path: &str) -> Result<Metadata> {
    metadata(fs, path, if path.ends_with('/') { Follow::Yes } else { Follow::No }).await
}

pub(crate) async fn exists(fs: &mut Fs, path: &str) -> Result<bool> {
    match stat(fs, path).await {
        Ok(_) => Ok(true),
        Err(Error::Denied { .. } | Error::SymlinkLoop(_) | Error::ExpiredRef(_)) => Ok(false),
        Err(error) if error.is_absent() => Ok(false),
        Err(error) => Err(error),
    }
}

pub(crate) async fn readlink(fs: &mut Fs, path: &str) -> Result<String> {
    let place = resolve::locate(fs, path, Follow::No).await?;
    resolve::link_target(fs, &place.path, place.existing()?)
}

async fn metadata(fs: &mut Fs, text: &str, follow: Follow) -> Result<Metadata> {
    if let Some(spill) = SpillRef::in_path(text) {
        let size = fs.spills.open(&spill?).await?.size();
        return Ok(Metadata { file_type: FileType::File, size, mode: 0o444, mtime: 0 });
    }
    if let Some(path) = resolve::plain_path(fs, text).await?
        && let Ok(Some(meta)) = fs.host()?.stat(path.in_workspace().unwrap_or_default())
        && (meta.file_type != FileType::Symlink || follow == Follow::No)
    {
        return Ok(meta);
    }
    let place = resolve::locate(fs, text, follow).await?;
    if place.node.is_none() {
        notes::note_absent(fs, &place.path, false);
    }
    let node = place.existing()?;
    // The user may have edited a moved file where it still lies.
    if let Some(file) = node.own.as_ref().and_then(Entry::host_file)
        && let Some(live) = reference::follow_reference(fs, &place.path, file)?
    {
        return Ok(live.metadata());
    }
    Ok(node.meta)
}

/// Opens a file or a spill. Returns the file's path too, which for a spill is `None`.
pub(super) async fn open_to_read(fs: &mut Fs, text: &str) -> Result<(Option<GuestPath>, Source)> {
    if let Some(spill) = SpillRef::in_path(text) {
        return Ok((None, Source::Spill(fs.spills.open(&spill?).await?)));
    }
    if let Some(path) = resolve::plain_path(fs, text).await? {
        #[cfg(target_os = "linux")]
        if fs.host.is_none()
            && let Some(mounted) = &fs.mounted
            && let Some(Ok((file, meta))) =
                path.in_workspace().map(|path| mounted.open_directly(path))
        {
            return Ok((Some(path.clone()), Source::Host(path, file, meta)));
        }
        if let Ok(source) = open_on_host(fs, path.clone()) {
            return Ok((Some(path), source));
        }
    }
    let (path, source) = Box::pin(locate_and_open(fs, text)).await?;
    Ok((Some(path), source))
}

async fn locate_and_open(fs: &mut Fs, text: &str) -> Result<(GuestPath, Source)> {
    let place = resolve::locate(fs, text, Follow::Yes).await?;
    if place.node.is_none() {
        notes::note_absent(fs, &place.path, true);
    }
    let node = place.existing()?;
    match node.meta.file_type {
        FileType::File => {}
        FileType::Directory => return Err(Error::IsADirectory(place.path.to_string())),
        _ => return Err(special(&place.path)),
    }
    if node.own.is_some() {
        check_host_copy(fs, &place.path).await?;
    }
    let source = reference::open_node(fs, &place.path, node)?;
    Ok((place.path, source))
}

pub(crate) fn stale_reads(fs: &Fs) -> Option<String> {
    let stale = fs.held_reads.iter().filter_map(|(path, stale)| stale.then_some(path));
    let stale: Vec<_> = stale.collect();
    (!stale.is_empty()).then(|| name_some(&stale))
}

async fn check_host_copy(fs: &mut Fs, path: &GuestPath) -> Result<()> {
    if fs.on_host(path).is_none() || fs.held_reads.contains_key(path) {
        return Ok(());
    }
    let Record { base, now } = records::get(fs, path).await?.unwrap_or_default();
    let unchanged = async {
        Ok::<_, Error>(
            records::host_stat(fs, path)? == base.as_ref().map(Entry::metadata)
                || records::host_has(fs, path, base.as_ref()).await?
                || records::host_has(fs, path, now.as_ref()).await?,
        )
    };
    // The sandbox's own copy can be read even if the host's can't.
    let stale = !unchanged.await.unwrap_or(false);
    fs.held_reads.insert(path.clone(), stale);
    Ok(())
}

pub(crate) fn open_on_host(fs: &mut Fs, path: GuestPath) -> Result<Source> {
    let (host, relative) =
        readonly_mounts::host_at(fs, &path)?.ok_or_else(|| Error::NotFound(path.to_string()))?;
    let (file, meta) = host.open(relative).map_err(host_error(&path))?;
    Ok(Source::Host(path, file, meta))
}

pub(crate) async fn read_from(
    fs: &mut Fs,
    source: &Source,
    offset: u64,
    len: u64,
) -> Result<Vec<u8>> {
    let len = len.min(source.size().saturating_sub(offset));
    let bytes = match source {
        Source::Own(content) => content.read(&mut fs.objects, offset, len).await?,
        Source::Host(path, file, _) => {
            read_at(file, offset, len as usize).map_err(host_error(path))?
        }
        Source::Spill(spill) => read_within(&**spill, offset, len).await?,
    };
    fs.objects.budget.step(bytes.len()).await;
    Ok(bytes)
}

/// Copies a file into the sandbox's objects, unless it is there already.
pub(crate) async fn import(fs: &mut Fs, source: Source) -> Result<Content> {
    if let Source::Own(content) = source {
        return Ok(content);
    }
    records::check_room(fs, source.size(), 0)?;
    let mut content = Content::default();
    loop {
        let offset = content.size();
        let block = read_from(fs, &source, offset, BLOCK).await?;
        if block.is_empty() {
            return Ok(content);
        }
        content.write(&mut fs.objects, offset, block.into()).await?;
    }
}

pub(crate) async fn starts_with(fs: &mut Fs, whole: &Source, start: &Source) -> Result<bool> {
    if whole.size() < start.size() {
        return Ok(false);
    }
    for offset in (0..start.size()).step_by(BLOCK as usize) {
        let len = BLOCK.min(start.size() - offset);
        if read_from(fs, whole, offset, len).await? != read_from(fs, start, offset, len).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Reads `len` bytes, or fewer if the file has shrunk.
fn read_at(file: &File, offset: u64, len: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(len);
    while bytes.len() < len {
        let at = offset + bytes.len() as u64;
        match rustix::io::pread(file, rustix::buffer::spare_capacity(&mut bytes), at) {
            Ok(0) => break,
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
    bytes.truncate(len);
    Ok(bytes)
}

pub(super) fn special(path: &GuestPath) -> Error {
    Error::Invalid(format!("`{path}` is a FIFO, socket or device, which a sandbox can't use"))
}
