//! Reading files and asking about paths.

use std::{fs::File, io};

use super::{FileType, Fs, Metadata, Range, host_error, resolve::Follow};
use crate::{
    Error, Result,
    error::name_some,
    path::GuestPath,
    spill::{OpenSpill, SpillRef},
    tree::{CHUNK, Content, Entry, Record},
};

/// The most that is read between two chances to stop.
pub(crate) const BLOCK: u64 = 8 * CHUNK as u64;

/// An open file.
pub(crate) enum Source {
    Own(Content),
    Host(GuestPath, File, Metadata),
    Spill(OpenSpill),
}

impl Source {
    pub(crate) fn size(&self) -> u64 {
        match self {
            Self::Own(content) => content.size(),
            Self::Host(_, _, meta) => meta.size,
            Self::Spill(spill) => spill.size,
        }
    }
}

impl Fs {
    /// Reads `len` bytes from `offset`. If there are more than `most` of them, it reads none.
    pub async fn read(
        &mut self,
        path: &str,
        offset: u64,
        len: u64,
        most: u64,
    ) -> Result<Option<Range>> {
        let (found, source) = self.open_to_read(path).await?;
        let size = source.size();
        let len = len.min(size.saturating_sub(offset));
        if len > most {
            return Ok(None);
        }
        let bytes = self.read_from(&source, offset, len).await.map_err(Error::in_file(path))?;
        if let Some(found) = &found {
            self.note_read(found, &source, offset, &bytes);
        }
        Ok(Some(Range { bytes, size }))
    }

    /// Describes what `path` leads to.
    pub async fn stat(&mut self, path: &str) -> Result<Metadata> {
        self.metadata(path, Follow::Yes).await
    }

    /// Describes `path` itself.
    pub async fn lstat(&mut self, path: &str) -> Result<Metadata> {
        self.metadata(path, if path.ends_with('/') { Follow::Yes } else { Follow::No }).await
    }

    /// Whether `path` leads to something in sight.
    pub async fn exists(&mut self, path: &str) -> Result<bool> {
        match self.stat(path).await {
            Ok(_) => Ok(true),
            Err(Error::Denied { .. } | Error::SymlinkLoop(_) | Error::ExpiredRef(_)) => Ok(false),
            Err(error) if error.is_absent() => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// A symlink's target.
    pub async fn readlink(&mut self, path: &str) -> Result<String> {
        let place = self.locate(path, Follow::No).await?;
        self.target(&place.path, place.existing()?)
    }

    async fn metadata(&mut self, text: &str, follow: Follow) -> Result<Metadata> {
        if let Some(spill) = SpillRef::in_path(text) {
            let size = self.spills.open(&spill?).await?.size;
            return Ok(Metadata { file_type: FileType::File, size, mode: 0o444, mtime: 0 });
        }
        if let Some(path) = self.shortcut(text).await?
            && let Ok(Some(meta)) = self.host()?.stat(path.in_workspace().unwrap_or_default())
            && (meta.file_type != FileType::Symlink || follow == Follow::No)
        {
            return Ok(meta);
        }
        let place = self.locate(text, follow).await?;
        if place.node.is_none() {
            self.note_absent(&place.path, false);
        }
        let node = place.existing()?;
        // The user may have edited a moved file where it still lies.
        if let Some(file) = node.own.as_ref().and_then(Entry::host_file)
            && let Some(live) = self.follow_reference(&place.path, file)?
        {
            return Ok(live.metadata());
        }
        Ok(node.meta)
    }

    /// Returns the file's path too, which a spill has not.
    pub(super) async fn open_to_read(&mut self, text: &str) -> Result<(Option<GuestPath>, Source)> {
        if let Some(spill) = SpillRef::in_path(text) {
            return Ok((None, Source::Spill(self.spills.open(&spill?).await?)));
        }
        if let Some(path) = self.shortcut(text).await? {
            #[cfg(target_os = "linux")]
            if let (None, Some(mounted)) = (&self.host, &self.mounted)
                && let Some(Ok((file, meta))) =
                    path.in_workspace().map(|path| mounted.open_directly(path))
            {
                return Ok((Some(path.clone()), Source::Host(path, file, meta)));
            }
            if let Ok(source) = self.open_on_host(path.clone()) {
                return Ok((Some(path), source));
            }
        }
        let (path, source) = Box::pin(self.locate_and_open(text)).await?;
        Ok((Some(path), source))
    }

    async fn locate_and_open(&mut self, text: &str) -> Result<(GuestPath, Source)> {
        let place = self.locate(text, Follow::Yes).await?;
        if place.node.is_none() {
            self.note_absent(&place.path, true);
        }
        let node = place.existing()?;
        match node.meta.file_type {
            FileType::File => {}
            FileType::Directory => return Err(Error::IsADirectory(place.path.to_string())),
            _ => return Err(special(&place.path)),
        }
        if node.own.is_some() {
            self.check_host_copy(&place.path).await?;
        }
        let source = self.open_node(&place.path, node)?;
        Ok((place.path, source))
    }

    /// Names the held files that this transaction has read and the user has changed on the host.
    pub fn stale_reads(&self) -> Option<String> {
        let stale = self.held_reads.iter().filter_map(|(path, stale)| stale.then_some(path));
        Some(name_some(&Vec::from_iter(stale))).filter(|names| !names.is_empty())
    }

    async fn check_host_copy(&mut self, path: &GuestPath) -> Result<()> {
        if self.on_host(path).is_none() || self.held_reads.contains_key(path) {
            return Ok(());
        }
        let Record { base, now } = self.record(path).await?.unwrap_or_default();
        let unchanged = async {
            Ok::<_, Error>(
                self.host_stat(path)? == base.as_ref().map(Entry::metadata)
                    || self.host_has(path, base.as_ref()).await?
                    || self.host_has(path, now.as_ref()).await?,
            )
        };
        // The sandbox's own copy can be read even if the host's can't.
        let stale = !unchanged.await.unwrap_or(false);
        self.held_reads.insert(path.clone(), stale);
        Ok(())
    }

    pub(crate) fn open_on_host(&mut self, path: GuestPath) -> Result<Source> {
        let (host, relative) =
            self.host_at(&path)?.ok_or_else(|| Error::NotFound(path.to_string()))?;
        let (file, meta) = host.open(relative).map_err(host_error(&path))?;
        Ok(Source::Host(path, file, meta))
    }

    pub(crate) async fn read_from(
        &mut self,
        source: &Source,
        offset: u64,
        len: u64,
    ) -> Result<Vec<u8>> {
        let len = len.min(source.size().saturating_sub(offset));
        let bytes = match source {
            Source::Own(content) => content.read(&mut self.objects, offset, len).await?,
            Source::Host(path, file, _) => {
                read_at(file, offset, len as usize).map_err(host_error(path))?
            }
            Source::Spill(spill) => spill.read(offset, len).await?,
        };
        self.objects.pace.step(bytes.len()).await;
        Ok(bytes)
    }

    /// Copies a file into the sandbox's objects, unless it is there already.
    pub(crate) async fn import(&mut self, source: Source) -> Result<Content> {
        if let Source::Own(content) = source {
            return Ok(content);
        }
        self.check_room(source.size(), 0)?;
        let mut content = Content::default();
        loop {
            let offset = content.size();
            let block = self.read_from(&source, offset, BLOCK).await?;
            if block.is_empty() {
                return Ok(content);
            }
            content.write(&mut self.objects, offset, block.into()).await?;
        }
    }

    pub(crate) async fn starts_with(&mut self, whole: &Source, start: &Source) -> Result<bool> {
        if whole.size() < start.size() {
            return Ok(false);
        }
        for offset in (0..start.size()).step_by(BLOCK as usize) {
            let len = BLOCK.min(start.size() - offset);
            if self.read_from(whole, offset, len).await?
                != self.read_from(start, offset, len).await?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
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
