//! The interface to where attachments are kept.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use toolcell::Result;

use super::{Attachment, AttachmentRecord};

/// Keeps attachments' records and content. By default they are files in the host's state directory.
///
/// Tools read an attachment as a file, so each tenant also has a directory on this machine,
/// whatever the storage is. Content that is kept elsewhere is copied there when it is needed.
pub trait AttachmentStorage: Send + Sync + 'static {
    /// The directory in which to make `attachments/`. With `None`, a temporary one is used.
    fn local_dir(&self) -> Option<&Path>;

    /// Whether [`put_record`](TenantAttachments::put_record) notices concurrent changes. If it does
    /// not, each operation holds an exclusive lock on the tenant's directory.
    fn detects_conflicts(&self) -> bool;

    /// Opens one tenant's attachments for one operation. `dir` is the tenant's directory, whose
    /// name is the same on every machine.
    fn open(&self, dir: &Path) -> Box<dyn TenantAttachments>;
}

/// One tenant's part of an [`AttachmentStorage`].
///
/// Its methods may block. They are called on tokio's blocking threads. An id has 1 to 64 letters,
/// digits, `_` and `-`.
pub trait TenantAttachments {
    /// Reads a record, if there is one.
    fn record(&self, id: &str) -> Result<Option<AttachmentRecord>>;

    /// Writes a record.
    ///
    /// # Errors
    ///
    /// [`Conflict`](toolcell::ErrorKind::Conflict) if the stored record has changed since this
    /// handle last read it. The whole operation is then repeated.
    fn put_record(&self, record: &AttachmentRecord) -> Result<()>;

    /// Lists the ids of all records.
    fn ids(&self) -> Result<Vec<String>>;

    /// Returns the path of the file that has an attachment's content, or a copy of it. The file is
    /// in the tenant's directory, and its name is the id, a dot, and an ending other than `json`.
    fn content_file(&self, attachment: &Attachment) -> PathBuf;

    /// Reads the content. It is called when the [content's file](Self::content_file) is missing.
    fn content(&self, attachment: &Attachment) -> Result<Bytes>;

    /// Writes the content. It is called before the record is written.
    fn put_content(&self, attachment: &Attachment, content: Bytes) -> Result<()>;

    /// Deletes the content, if it is there.
    fn remove_content(&self, attachment: &Attachment) -> Result<()>;

    /// Deletes all records and all content. The caller then removes the tenant's directory.
    fn clear(&self) -> Result<()>;
}
