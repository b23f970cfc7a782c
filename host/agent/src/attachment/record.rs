//! One tenant's attachments on disk. All of this blocks, under a lock on their directory.
//!
//! `ID.json` is an attachment's record and `ID.bin` its content. `OWNER/` is what that owner's
//! calls see at `/attachments`: `index.json`, and `ID/NAME` as a second name of the content.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use toolcell::{Error, ErrorKind, Result, layers::Remote};

use super::{Attachment, AttachmentState, bucket::InBucket};
use crate::util::{create_private_dir, lock_dir, name_for, now, random_name, storage, to_json};

const FORMAT: u32 = 1;

/// How long a record outlasts its content, so that a model can be told what has happened.
const REMEMBERED: u64 = 7 * 24 * 60 * 60 * 1000;

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    format: u32,
    pub(super) attachment: Attachment,
    /// Stands for its member and conversation.
    pub(super) scope: String,
    /// Stands for its member alone.
    #[serde(default)]
    uploader: String,
    /// Stands for its member, conversation and session, once it has one.
    pub(super) owner: Option<String>,
}

impl Record {
    pub(super) fn new(attachment: Attachment, scope: String, member: Option<&str>) -> Self {
        Self { format: FORMAT, attachment, scope, uploader: name_for(member), owner: None }
    }

    /// Outside any conversation, the scope tells that too.
    pub(super) fn is_from(&self, member: Option<&str>) -> bool {
        self.uploader == name_for(member) || self.scope == name_for((member, ""))
    }

    pub(super) fn parse(id: &str, bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let unreadable =
            |why: String| Error::new(ErrorKind::Storage, format!("the attachment `{id}` {why}"));
        if let Ok(Versioned { format }) = serde_json::from_slice(bytes)
            && format > FORMAT
        {
            return Err(unreadable(format!(
                "is of format {format}, and this toolcell reads up to {FORMAT}; upgrade it"
            )));
        }
        serde_json::from_slice(bytes).map_err(|error| unreadable(format!("is damaged: {error}")))
    }

    pub(super) fn is_remembered(&self) -> bool {
        self.attachment.expires_at.saturating_add(REMEMBERED) > now()
    }

    pub(super) fn has_content(&self) -> bool {
        self.attachment.state != AttachmentState::Discarded && self.attachment.expires_at > now()
    }

    /// Its file's name, as one harmless component that no rule for dot files hides.
    pub(super) fn safe_name(&self) -> String {
        let name = self.attachment.file_name.rsplit(['/', '\\']).next().unwrap_or_default();
        let name = name.replace(|c: char| !(c.is_alphanumeric() || "._-+".contains(c)), "_");
        match name[name.ceil_char_boundary(name.len().saturating_sub(120))..]
            .trim_start_matches(['.', '-'])
        {
            "" => "file".into(),
            name => name.into(),
        }
    }
}

pub(super) struct Shelf {
    dir: PathBuf,
    bucket: Option<InBucket>,
    _lock: File,
}

pub(super) fn failed(error: io::Error) -> Error {
    storage("the attachments in the state directory")(error)
}

impl Shelf {
    /// Where a bucket keeps the records in order, only a sweep needs to be alone.
    pub(super) fn lock(
        dir: PathBuf,
        remote: Option<Arc<Remote>>,
        is_to_sweep: bool,
    ) -> Result<Self> {
        let share = || {
            create_private_dir(&dir)
                .and_then(|()| File::open(&dir))
                .and_then(|file| file.lock_shared().map(|()| file))
        };
        let _lock = if remote.is_some() && !is_to_sweep { share() } else { lock_dir(&dir) }
            .map_err(failed)?;
        let name = dir.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { dir, bucket: remote.map(|remote| InBucket::new(remote, name)), _lock })
    }

    /// An id can be given new content elsewhere, so a copy is named by its hash too.
    fn file(&self, Attachment { id, sha256, .. }: &Attachment) -> PathBuf {
        self.dir.join(if self.bucket.is_some() {
            format!("{id}.{sha256:.32}.bin")
        } else {
            format!("{id}.bin")
        })
    }

    /// The file of one that has content.
    pub(super) fn content(&self, record: &Record) -> Result<PathBuf> {
        let file = self.file(&record.attachment);
        if let Some(bucket) = self.bucket.as_ref().filter(|_| !file.exists()) {
            replace(&file, &bucket.content(record)?)?;
        }
        Ok(file)
    }

    pub(super) fn add(&self, record: &Record, content: Bytes) -> Result<()> {
        match &self.bucket {
            Some(bucket) => bucket.put_content(record, content)?,
            None => replace(&self.file(&record.attachment), &content)?,
        }
        self.put(record)
    }

    pub(super) fn view(&self, owner: &str) -> PathBuf {
        self.dir.join(owner)
    }

    /// A record as it is now: one whose time is up has lost its content by the time this returns.
    pub(super) fn get(&self, id: &str) -> Result<Option<Record>> {
        let is_id = (1..=64).contains(&id.len()) && id.chars().all(toolcell::layers::is_plain);
        let bytes = match &self.bucket {
            _ if !is_id => None,
            Some(bucket) => bucket.get(id)?,
            None => match fs::read(self.dir.join(format!("{id}.json"))) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                read => Some(read.map_err(failed)?),
            },
        };
        let Some(mut record) = bytes.map(|bytes| Record::parse(id, &bytes)).transpose()? else {
            return Ok(None);
        };
        if !record.has_content() {
            self.drop_content(&record)?;
            if matches!(record.attachment.state, AttachmentState::Received | AttachmentState::Ready)
            {
                record.attachment.state = AttachmentState::Expired;
            }
        }
        Ok(Some(record))
    }

    pub(super) fn put(&self, record: &Record) -> Result<()> {
        match &self.bucket {
            Some(bucket) => bucket.put(record)?,
            None => replace(
                &self.dir.join(format!("{}.json", record.attachment.id)),
                to_json(record).as_bytes(),
            )?,
        }
        if record.has_content() { Ok(()) } else { self.drop_content(record) }
    }

    /// Gives the content its name in the owner's view, and returns that.
    pub(super) fn link(&self, record: &Record, owner: &str) -> Result<String> {
        let (id, name) = (&record.attachment.id, record.safe_name());
        let (dir, content) = (self.view(owner).join(id), self.content(record)?);
        let inode = |path: &Path| path.metadata().map(|meta| meta.ino()).ok();
        if inode(&dir.join(&name)).is_some_and(|linked| Some(linked) != inode(&content)) {
            drop(fs::remove_file(dir.join(&name)));
        }
        match create_private_dir(&dir).and_then(|()| fs::hard_link(content, dir.join(&name))) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(failed(error)),
            _ => Ok(format!("{id}/{name}")),
        }
    }

    fn drop_content(&self, Record { attachment, owner, .. }: &Record) -> Result<()> {
        let of_view =
            owner.iter().map(|owner| fs::remove_dir_all(self.view(owner).join(&attachment.id)));
        let mut errors =
            of_view.chain([fs::remove_file(self.file(attachment))]).filter_map(io::Result::err);
        errors
            .find(|error| error.kind() != io::ErrorKind::NotFound)
            .map_or(Ok(()), |error| Err(failed(error)))
    }

    pub(super) fn ids(&self) -> Result<Vec<String>> {
        if let Some(bucket) = &self.bucket {
            return bucket.ids();
        }
        let names =
            fs::read_dir(&self.dir).map_err(failed)?.flatten().map(|entry| entry.file_name());
        Ok(names.filter_map(|name| Some(name.to_str()?.strip_suffix(".json")?.into())).collect())
    }

    pub(super) fn remove(self) -> Result<()> {
        self.bucket.iter().try_for_each(InBucket::remove)?;
        fs::remove_dir_all(&self.dir).map_err(failed)
    }

    /// Deletes what has expired, and what a crash has left.
    pub(super) fn sweep(&self) -> Result<()> {
        let mut views = Vec::new();
        let entries = match fs::read_dir(&self.dir) {
            // Its tenant has just been removed.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            entries => entries.map_err(failed)?,
        };
        let paths = Vec::from_iter(entries.flatten().map(|entry| entry.path()));
        for path in paths.iter().filter(|path| path.extension().is_some()) {
            match self.get(&path.file_prefix().unwrap_or_default().to_string_lossy()) {
                Ok(Some(record))
                    if record.is_remembered()
                        && (path.extension() == Some("json".as_ref())
                            || *path == self.file(&record.attachment)) =>
                {
                    views.extend(record.owner.map(|owner| self.view(&owner)));
                }
                Ok(_) => drop(fs::remove_file(path)),
                // It may be a newer toolcell's, and then any view may be.
                Err(_) => views.extend(paths.iter().cloned()),
            }
        }
        views.sort();
        let unused = paths
            .iter()
            .filter(|path| path.extension().is_none() && views.binary_search(path).is_err());
        unused.map(fs::remove_dir_all).try_for_each(|removed| removed.map_err(failed))
    }
}

/// Readers find the old file or the new, and never half of one.
pub(super) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = path.with_extension(format!("{}.draft", random_name()));
    fs::write(&draft, bytes).and_then(|()| fs::rename(draft, path)).map_err(failed)
}
