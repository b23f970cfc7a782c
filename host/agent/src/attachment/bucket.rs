//! One tenant's attachments in a cluster's bucket, of which its directory then has only copies.
//!
//! `attachments/SHELF/ID` is a record, and `attachment-content/SHELF/ID-SHA256` its content.

use std::{cell::RefCell, collections::HashMap, sync::Arc, time::Duration};

use futures_util::TryStreamExt;
use tokio::runtime::Handle;
use toolcell::{
    Error, ErrorKind, Result,
    layers::{Listed, Remote, Stamp},
};

use super::record::Record;
use crate::util::{millis, now, to_json};

const RECORDS: &str = "attachments";
const CONTENT: &str = "attachment-content";

/// Its methods block, as the directory's do.
pub(super) struct InBucket {
    remote: Arc<Remote>,
    shelf: String,
    /// Of the records that have been read, which are replaced only as they were.
    stamps: RefCell<HashMap<String, Stamp>>,
}

fn wait<T, E: Into<Error>>(work: impl Future<Output = Result<T, E>>) -> Result<T> {
    Handle::current().block_on(work).map_err(Into::into)
}

impl InBucket {
    pub(super) fn new(remote: Arc<Remote>, shelf: String) -> Self {
        Self { remote, shelf, stamps: RefCell::default() }
    }

    fn content_key(&self, Record { attachment, .. }: &Record) -> String {
        format!("{CONTENT}/{}/{}-{}", self.shelf, attachment.id, attachment.sha256)
    }

    pub(super) fn get(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let found = wait(self.remote.read::<String>(&format!("{RECORDS}/{}/{id}", self.shelf)))?;
        Ok(found.map(|found| {
            self.stamps.borrow_mut().insert(id.into(), found.stamp);
            found.body.into()
        }))
    }

    /// A conflict means that all is to be read again.
    pub(super) fn put(&self, record: &Record) -> Result<()> {
        let id = &record.attachment.id;
        let (key, old) =
            (format!("{RECORDS}/{}/{id}", self.shelf), self.stamps.borrow_mut().remove(id));
        if wait(self.remote.swap(&key, old.as_ref(), &to_json(record)))?.is_none() {
            return Err(Error::new(
                ErrorKind::Conflict,
                format!("the attachment `{id}` has just been changed; try again"),
            ));
        }
        if record.has_content() {
            Ok(())
        } else {
            wait(self.remote.delete(&self.content_key(record)))
        }
    }

    pub(super) fn content(&self, record: &Record) -> Result<bytes::Bytes> {
        let missing = || {
            Error::new(
                ErrorKind::NotFound,
                format!("the attachment `{}` is no longer there", record.attachment.id),
            )
        };
        wait(self.remote.get(&self.content_key(record)))?.ok_or_else(missing)
    }

    pub(super) fn put_content(&self, record: &Record, bytes: bytes::Bytes) -> Result<()> {
        wait(self.remote.put(&self.content_key(record), bytes))
    }

    pub(super) fn ids(&self) -> Result<Vec<String>> {
        wait(
            self.remote
                .list(format!("{RECORDS}/{}", self.shelf))
                .map_ok(|found| found.name)
                .try_collect(),
        )
    }

    pub(super) fn remove(&self) -> Result<()> {
        [CONTENT, RECORDS]
            .iter()
            .try_for_each(|dir| wait(self.remote.clear(&format!("{dir}/{}", self.shelf))))
    }
}

/// Deletes what has expired, and what a crash has left, of all tenants.
pub(super) async fn sweep(remote: &Remote) -> Result<()> {
    let read = async |name: &str| match remote.read::<String>(&format!("{RECORDS}/{name}")).await? {
        Some(found) => Record::parse(name, found.body.as_bytes()).map(Some),
        None => Ok(None),
    };
    let content = async |Listed { name, written_at, .. }| {
        let (record, sha256) = name.rsplit_once('-').unwrap_or_default();
        let is_unused =
            match read(record).await?.filter(|record| record.attachment.sha256 == sha256) {
                Some(record) if record.has_content() => false,
                Some(record) if written_at.unsigned_abs() < record.attachment.expires_at => true,
                // Its record may be about to be written.
                _ => written_at.unsigned_abs() + millis(Duration::from_hours(1)) < now(),
            };
        if is_unused { Ok(remote.delete(&format!("{CONTENT}/{name}")).await?) } else { Ok(()) }
    };
    remote
        .list(CONTENT.into())
        .map_err(Error::from)
        .try_for_each_concurrent(16, |found| content(found))
        .await?;
    let record = async |Listed { name, .. }| match read(&name).await? {
        Some(record) if !record.is_remembered() => {
            Ok(remote.delete(&format!("{RECORDS}/{name}")).await?)
        }
        _ => Ok(()),
    };
    remote
        .list(RECORDS.into())
        .map_err(Error::from)
        .try_for_each_concurrent(16, |found| record(found))
        .await
}
