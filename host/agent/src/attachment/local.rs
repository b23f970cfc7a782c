//! Keeps attachments in the tenant's directory: the record as `ID.json`, the content as `ID.bin`.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use bytes::Bytes;
use toolcell::Result;

use super::{
    Attachment, AttachmentRecord, AttachmentStorage, TenantAttachments,
    dir::{io_error, write_atomically},
};
use crate::util::ignore_missing;

pub(crate) struct LocalStorage {
    /// A host that lives in memory has none.
    pub(crate) state_dir: Option<PathBuf>,
}

impl AttachmentStorage for LocalStorage {
    fn local_dir(&self) -> Option<&Path> {
        self.state_dir.as_deref()
    }

    fn detects_conflicts(&self) -> bool {
        false
    }

    fn open(&self, dir: &Path) -> Box<dyn TenantAttachments> {
        Box::new(Files { dir: dir.into() })
    }
}

struct Files {
    dir: PathBuf,
}

impl Files {
    fn record_file(&self, id: &str) -> PathBuf {
        self.dir.join(format!("{id}.json"))
    }
}

impl TenantAttachments for Files {
    fn record(&self, id: &str) -> Result<Option<AttachmentRecord>> {
        match fs::read(self.record_file(id)) {
            Ok(json) => AttachmentRecord::parse(id, &json).map(Some),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(io_error(error)),
        }
    }

    fn put_record(&self, record: &AttachmentRecord) -> Result<()> {
        write_atomically(&self.record_file(&record.attachment.id), record.to_json().as_bytes())
    }

    fn ids(&self) -> Result<Vec<String>> {
        let entries = fs::read_dir(&self.dir).map_err(io_error)?;
        let names = entries.flatten().map(|entry| entry.file_name());
        Ok(names.filter_map(|name| Some(name.to_str()?.strip_suffix(".json")?.into())).collect())
    }

    fn content_file(&self, attachment: &Attachment) -> PathBuf {
        self.dir.join(format!("{}.bin", attachment.id))
    }

    fn content(&self, attachment: &Attachment) -> Result<Bytes> {
        fs::read(self.content_file(attachment)).map(Bytes::from).map_err(io_error)
    }

    fn put_content(&self, attachment: &Attachment, content: Bytes) -> Result<()> {
        write_atomically(&self.content_file(attachment), &content)
    }

    fn remove_content(&self, attachment: &Attachment) -> Result<()> {
        ignore_missing(fs::remove_file(self.content_file(attachment))).map_err(io_error)
    }

    /// There is nothing outside the tenant's directory.
    fn clear(&self) -> Result<()> {
        Ok(())
    }
}
