//! One tenant's directory of attachments on this machine. Everything here blocks.
//!
//! Beside the files of the storage, the directory has a *view* for each reader: a subdirectory that
//! the reader's calls see at `/attachments`. It has `index.json`, and each attachment's content
//! hard-linked as `ID/NAME`.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use bytes::Bytes;
use toolcell::{Error, Result, names::is_name_char};

use super::{AttachmentRecord, AttachmentState, AttachmentStorage, TenantAttachments};
use crate::util::{create_private_dir, ignore_missing, lock_dir, open_dir, random_name, storage};

/// A tenant's attachments, under a lock on their directory.
pub(super) struct AttachmentDir {
    dir: PathBuf,
    stored: Box<dyn TenantAttachments>,
    _lock: File,
}

impl AttachmentDir {
    /// Takes the lock for an operation. It is shared if the storage itself detects conflicts.
    pub(super) fn lock(storage: &dyn AttachmentStorage, dir: &Path) -> Result<Self> {
        if !storage.detects_conflicts() {
            return Self::lock_exclusively(storage, dir);
        }
        let lock = open_dir(dir).map_err(io_error)?;
        lock.lock_shared().map_err(io_error)?;
        Ok(Self { dir: dir.into(), stored: storage.open(dir), _lock: lock })
    }

    pub(super) fn lock_exclusively(storage: &dyn AttachmentStorage, dir: &Path) -> Result<Self> {
        let lock = lock_dir(dir).map_err(io_error)?;
        Ok(Self { dir: dir.into(), stored: storage.open(dir), _lock: lock })
    }

    /// Reads a record. If its time is up, this marks it as expired and deletes its files here.
    pub(super) fn get(&self, id: &str) -> Result<Option<AttachmentRecord>> {
        if !(1..=64).contains(&id.len()) || !id.chars().all(is_name_char) {
            return Ok(None);
        }
        let Some(mut record) = self.stored.record(id)? else { return Ok(None) };
        if !record.has_content() {
            self.remove_files(&record)?;
            let state = &mut record.attachment.state;
            if matches!(state, AttachmentState::Received | AttachmentState::Ready) {
                *state = AttachmentState::Expired;
            }
        }
        Ok(Some(record))
    }

    pub(super) fn put(&self, record: &AttachmentRecord) -> Result<()> {
        self.stored.put_record(record)?;
        if !record.has_content() {
            self.stored.remove_content(&record.attachment)?;
            self.remove_files(record)?;
        }
        Ok(())
    }

    pub(super) fn add(&self, record: &AttachmentRecord, content: Bytes) -> Result<()> {
        self.stored.put_content(&record.attachment, content)?;
        self.put(record)
    }

    pub(super) fn ids(&self) -> Result<Vec<String>> {
        self.stored.ids()
    }

    /// Returns the file with an attachment's content, which it fetches if this machine lacks it.
    pub(super) fn content(&self, record: &AttachmentRecord) -> Result<PathBuf> {
        let file = self.stored.content_file(&record.attachment);
        if !file.exists() {
            write_atomically(&file, &self.stored.content(&record.attachment)?)?;
        }
        Ok(file)
    }

    pub(super) fn view(&self, reader: &str) -> PathBuf {
        self.dir.join(reader)
    }

    /// Links the content into a reader's view, and returns its path there.
    pub(super) fn link(&self, record: &AttachmentRecord, reader: &str) -> Result<String> {
        let content = self.content(record)?;
        let name = record.safe_name();
        let dir = self.view(reader).join(&record.attachment.id);
        let link = dir.join(&name);
        let inode = |path: &Path| path.metadata().map(|meta| meta.ino()).ok();
        if inode(&link).is_some_and(|linked| Some(linked) != inode(&content)) {
            ignore_missing(fs::remove_file(&link)).map_err(io_error)?;
        }
        match create_private_dir(&dir).and_then(|()| fs::hard_link(content, link)) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(io_error(error)),
            _ => Ok(format!("{}/{name}", record.attachment.id)),
        }
    }

    /// Deletes an attachment's content from this directory, and from its reader's view.
    fn remove_files(&self, record: &AttachmentRecord) -> Result<()> {
        if let Some(reader) = &record.reader {
            let linked = self.view(reader).join(&record.attachment.id);
            ignore_missing(fs::remove_dir_all(linked)).map_err(io_error)?;
        }
        let file = self.stored.content_file(&record.attachment);
        ignore_missing(fs::remove_file(file)).map_err(io_error)
    }

    /// Deletes all of the tenant's attachments.
    pub(super) fn remove(self) -> Result<()> {
        self.stored.clear()?;
        fs::remove_dir_all(&self.dir).map_err(io_error)
    }

    /// Deletes the files and views that have expired, and those that a crash has left behind.
    pub(super) fn sweep(&self) -> Result<()> {
        let entries = match fs::read_dir(&self.dir) {
            // The tenant has just been removed.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            entries => entries.map_err(io_error)?,
        };
        let paths = entries.flatten().map(|entry| entry.path());
        let (files, views): (Vec<_>, Vec<_>) = paths.partition(|path| path.extension().is_some());
        let mut used_views = Vec::new();
        for file in &files {
            match self.get(&file.file_prefix().unwrap_or_default().to_string_lossy()) {
                Ok(Some(record)) if record.is_remembered() && self.belongs_to(&record, file) => {
                    used_views.extend(record.reader.map(|reader| self.view(&reader)));
                }
                Ok(_) => {
                    // A file that can't be removed is tried again by the next sweep.
                    let _ = fs::remove_file(file);
                }
                // The record may be that of a newer toolcell, and may then use any of the views.
                Err(_) => used_views.extend(views.iter().cloned()),
            }
        }
        used_views.sort();
        for view in views.iter().filter(|view| used_views.binary_search(view).is_err()) {
            fs::remove_dir_all(view).map_err(io_error)?;
        }
        Ok(())
    }

    fn belongs_to(&self, record: &AttachmentRecord, file: &Path) -> bool {
        file.extension() == Some("json".as_ref())
            || file == self.stored.content_file(&record.attachment)
    }
}

pub(super) fn io_error(error: io::Error) -> Error {
    storage("the attachments in the state directory")(error)
}

/// Replaces a file by renaming, so that readers never find half of one.
pub(super) fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let temporary = path.with_extension(format!("{}.draft", random_name()));
    fs::write(&temporary, bytes).and_then(|()| fs::rename(temporary, path)).map_err(io_error)
}
