//! Keeps attachments in the bucket. Each machine's directory has only copies of their content.
//!
//! `attachments/TENANT/ID` is a record, and `attachment-content/TENANT/ID-SHA256` is its content.
//! `TENANT` is the name of the tenant's directory, which is a hash.

use std::{
    cell::RefCell,
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use futures::TryStreamExt;
use tokio::runtime::Handle;
use toolcell::{Error, ErrorKind, Result};
use toolcell_agent::{
    Attachment,
    backend::{AttachmentRecord, AttachmentStorage, TenantAttachments},
};

use crate::{
    bucket::{Bucket, Etag, Listed},
    time::{millis, now},
};

const RECORDS: &str = "attachments";
const CONTENT: &str = "attachment-content";

/// How many keys a sweep looks at side by side.
const CONCURRENCY: usize = 16;

/// Content without a record is kept this long, since its record may be about to be written.
const ORPHAN_TIMEOUT: Duration = Duration::from_hours(1);

pub(crate) struct BucketAttachments(pub(crate) Arc<Bucket>);

impl AttachmentStorage for BucketAttachments {
    fn local_dir(&self) -> Option<&Path> {
        self.0.dir()
    }

    fn detects_conflicts(&self) -> bool {
        true
    }

    fn open(&self, dir: &Path) -> Box<dyn TenantAttachments> {
        Box::new(TenantKeys {
            bucket: Arc::clone(&self.0),
            dir: dir.into(),
            tenant: dir.file_name().unwrap_or_default().to_string_lossy().into(),
            etags: RefCell::default(),
        })
    }
}

struct TenantKeys {
    bucket: Arc<Bucket>,
    dir: PathBuf,
    tenant: String,
    /// The etags of the records that have been read. A record is replaced only if it still has its
    /// etag.
    etags: RefCell<HashMap<String, Etag>>,
}

impl TenantKeys {
    fn record_key(&self, id: &str) -> String {
        format!("{RECORDS}/{}/{id}", self.tenant)
    }

    fn content_key(&self, Attachment { id, sha256, .. }: &Attachment) -> String {
        format!("{CONTENT}/{}/{id}-{sha256}", self.tenant)
    }
}

/// Waits for a request. The caller is on a blocking thread, because it holds a lock on the tenant's
/// directory and works on the files there.
fn wait<T, E: Into<Error>>(request: impl Future<Output = Result<T, E>>) -> Result<T> {
    Handle::current().block_on(request).map_err(Into::into)
}

impl TenantAttachments for TenantKeys {
    fn record(&self, id: &str) -> Result<Option<AttachmentRecord>> {
        let Some(found) = wait(self.bucket.read::<String>(&self.record_key(id)))? else {
            return Ok(None);
        };
        self.etags.borrow_mut().insert(id.into(), found.etag);
        AttachmentRecord::parse(id, found.body.as_bytes()).map(Some)
    }

    fn put_record(&self, record: &AttachmentRecord) -> Result<()> {
        let id = &record.attachment().id;
        let etag = self.etags.borrow_mut().remove(id);
        if wait(self.bucket.swap(&self.record_key(id), etag.as_ref(), &record.to_json()))?.is_none()
        {
            let why = format!("the attachment `{id}` has just been changed; try again");
            return Err(Error::new(ErrorKind::Conflict, why));
        }
        Ok(())
    }

    fn ids(&self) -> Result<Vec<String>> {
        let listed = self.bucket.list(format!("{RECORDS}/{}", self.tenant));
        wait(listed.map_ok(|found| found.name).try_collect())
    }

    /// Another machine can give an id new content, so a copy is also named by its hash.
    fn content_file(&self, Attachment { id, sha256, .. }: &Attachment) -> PathBuf {
        self.dir.join(format!("{id}.{sha256:.32}.bin"))
    }

    fn content(&self, attachment: &Attachment) -> Result<Bytes> {
        wait(self.bucket.get(&self.content_key(attachment)))?.ok_or_else(|| {
            let why = format!("the attachment `{}` is no longer there", attachment.id);
            Error::new(ErrorKind::NotFound, why)
        })
    }

    fn put_content(&self, attachment: &Attachment, content: Bytes) -> Result<()> {
        wait(self.bucket.put(&self.content_key(attachment), content))
    }

    fn remove_content(&self, attachment: &Attachment) -> Result<()> {
        wait(self.bucket.delete(&self.content_key(attachment)))
    }

    fn clear(&self) -> Result<()> {
        for dir in [CONTENT, RECORDS] {
            wait(self.bucket.clear(&format!("{dir}/{}", self.tenant)))?;
        }
        Ok(())
    }
}

/// Deletes, for all tenants, what has expired and what a crash has left.
pub(crate) async fn sweep(bucket: &Bucket) -> Result<()> {
    let contents = bucket.list(CONTENT.into()).map_err(Error::from);
    contents.try_for_each_concurrent(CONCURRENCY, |found| sweep_content(bucket, found)).await?;
    let records = bucket.list(RECORDS.into()).map_err(Error::from);
    records.try_for_each_concurrent(CONCURRENCY, |found| sweep_record(bucket, found)).await
}

async fn sweep_content(bucket: &Bucket, Listed { name, written_at, .. }: Listed) -> Result<()> {
    let written_at = written_at.unsigned_abs();
    let (record_name, sha256) = name.rsplit_once('-').unwrap_or_default();
    let record = read_record(bucket, record_name).await?;
    let is_unused = match record.filter(|record| record.attachment().sha256 == sha256) {
        Some(record) if record.has_content() => false,
        Some(record) if written_at < record.attachment().expires_at => true,
        _ => written_at + millis(ORPHAN_TIMEOUT) < now(),
    };
    if is_unused {
        bucket.delete(&format!("{CONTENT}/{name}")).await?;
    }
    Ok(())
}

async fn sweep_record(bucket: &Bucket, Listed { name, .. }: Listed) -> Result<()> {
    if read_record(bucket, &name).await?.is_some_and(|record| !record.is_remembered()) {
        bucket.delete(&format!("{RECORDS}/{name}")).await?;
    }
    Ok(())
}

/// `name` is `TENANT/ID`.
async fn read_record(bucket: &Bucket, name: &str) -> Result<Option<AttachmentRecord>> {
    let found = bucket.read::<String>(&format!("{RECORDS}/{name}")).await?;
    found.map(|found| AttachmentRecord::parse(name, found.body.as_bytes())).transpose()
}
