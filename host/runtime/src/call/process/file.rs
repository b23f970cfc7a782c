//! A file of the sandbox that is open, with the offset that its descriptors share.

use std::{io::SeekFrom, sync::Arc};

use bytes::Bytes;
use parking_lot::Mutex;
use toolcell_sandbox::{self as sandbox, Metadata};

use super::{IoFault, OpenOptions, descriptor::length_to_read};
use crate::call::transaction::{Open, SharedTransaction};

/// The least that is read from the sandbox at once, so that reading line by line is cheap.
const READ_AHEAD: usize = 16 << 10;

/// The grant was checked when the file was opened.
pub(crate) struct OpenFile {
    transaction: SharedTransaction,
    open: Arc<Open>,
    how: OpenOptions,
    position: Mutex<Position>,
}

struct Position {
    offset: u64,
    /// The bytes at the offset, and the transaction's version when they were read. No bytes mean
    /// the end of the file.
    ahead: Option<(Bytes, u64)>,
}

impl OpenFile {
    pub(crate) fn new(
        transaction: SharedTransaction,
        open: Arc<Open>,
        how: OpenOptions,
        offset: u64,
    ) -> Self {
        Self { transaction, open, how, position: Position { offset, ahead: None }.into() }
    }

    pub(super) fn path(&self) -> Arc<str> {
        self.open.path()
    }

    /// Returns `None` unless the bytes have been read ahead, and are still the file's.
    pub(super) fn try_read(&self, most: usize, delimiter: Option<u8>) -> Option<Vec<u8>> {
        let mut position = self.position.lock();
        position.ahead.take_if(|(_, version)| !self.transaction.is_unchanged(&self.open, *version));
        position.take(most, delimiter)
    }

    pub(super) async fn read(
        &self,
        most: usize,
        delimiter: Option<u8>,
    ) -> Result<Vec<u8>, IoFault> {
        if let Some(bytes) = self.try_read(most, delimiter) {
            return Ok(bytes);
        }
        loop {
            self.read_ahead(if delimiter.is_some() { 0 } else { most }).await?;
            if let Some(bytes) = self.position.lock().take(most, delimiter) {
                return Ok(bytes);
            }
        }
    }

    pub(super) async fn read_ahead(&self, length: usize) -> Result<(), IoFault> {
        if self.open.is_dir {
            return Err(sandbox::Error::IsADirectory(self.path().to_string()).into());
        }
        let (true, Some(id)) = (self.how.read, self.open.id) else {
            return Err(IoFault::BadDescriptor);
        };
        let mut transaction = self.transaction.read().await?;
        let offset = self.position.lock().offset;
        let length = length.max(READ_AHEAD) as u64;
        let bytes = transaction.fs.read_opened(id, &self.path(), offset, length).await?;
        let mut position = self.position.lock();
        // Another process may have moved the offset meanwhile.
        if position.offset == offset {
            position.ahead = Some((bytes.into(), self.transaction.version()));
        }
        Ok(())
    }

    pub(super) fn write(&self, bytes: &[u8]) -> Result<(), IoFault> {
        if !self.how.write {
            return Err(IoFault::BadDescriptor);
        }
        let mut position = self.position.lock();
        let offset = if self.how.append { None } else { Some(position.offset) };
        self.transaction.write_later(&self.open, offset, bytes)?;
        position.offset = position.offset.saturating_add(bytes.len() as u64);
        position.ahead = None;
        Ok(())
    }

    pub(super) fn has_room(&self) -> bool {
        !self.transaction.is_backlog_full()
    }

    pub(super) async fn wait_for_room(&self) -> Result<(), IoFault> {
        while !self.has_room() {
            // Taking a turn is enough.
            let _turn = self.transaction.read().await?;
        }
        Ok(())
    }

    pub(super) async fn seek(&self, to: SeekFrom) -> Result<u64, IoFault> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(by) => self.position.lock().offset.checked_add_signed(by),
            SeekFrom::End(by) => self.stat().await?.size.checked_add_signed(by),
        };
        let before_start = || sandbox::Error::Invalid("that is before the file's start".into());
        let offset = offset.ok_or_else(before_start)?;
        *self.position.lock() = Position { offset, ahead: None };
        Ok(offset)
    }

    pub(super) async fn stat(&self) -> Result<Metadata, IoFault> {
        let mut transaction = self.transaction.read().await?;
        Ok(match self.open.id {
            Some(id) => transaction.fs.stat_opened(id, &self.path()).await?,
            None => transaction.fs.stat(&self.path()).await?,
        })
    }
}

impl Position {
    fn take(&mut self, most: usize, delimiter: Option<u8>) -> Option<Vec<u8>> {
        let (ahead, _) = self.ahead.as_mut()?;
        let bytes = ahead.split_to(length_to_read(ahead, most, delimiter));
        // The end is reported once only, since the file may grow.
        if ahead.is_empty() {
            self.ahead = None;
        }
        self.offset += bytes.len() as u64;
        Some(bytes.into())
    }
}
