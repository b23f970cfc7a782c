//! Reads and appends the entries of one thread.

use std::{ops::Range, sync::Arc};

use toolcell::{Error, ErrorKind, Result};

use super::{Entry, Header, Threads, TimedEntry, entry::damaged};
use crate::{
    error::SessionError,
    util::{now, to_json},
};

/// The address of a thread in its storage. The thread need not exist.
#[derive(Clone)]
pub(crate) struct Log {
    pub(crate) threads: Arc<dyn Threads>,
    pub(crate) tenant: Arc<str>,
    pub(crate) id: Arc<str>,
}

impl Log {
    pub(crate) async fn create(&self, header: &Header, entries: &[TimedEntry]) -> Result<()> {
        let mut texts = vec![to_json(header)];
        texts.extend(entries.iter().map(to_json));
        if !self.threads.append(&self.tenant, &self.id, 0, texts).await? {
            return Err(self.already_exists());
        }
        Ok(())
    }

    pub(crate) async fn header(&self) -> Result<Header> {
        let first = self.threads.read(&self.tenant, &self.id, 0..1).await?;
        Header::parse(&self.id, first.first().ok_or_else(|| self.not_found())?)
    }

    /// Returns the number of entries, including the header.
    pub(crate) async fn length(&self) -> Result<u64> {
        match self.threads.length(&self.tenant, &self.id).await? {
            0 => Err(self.not_found()),
            length => Ok(length),
        }
    }

    /// Reads entries. `range` must not include the header, which is entry 0.
    pub(crate) async fn read(&self, range: Range<u64>) -> Result<Vec<TimedEntry>> {
        let texts = self.threads.read(&self.tenant, &self.id, range.clone()).await?;
        let parse = |(number, text): (u64, String)| {
            serde_json::from_str(&text).map_err(damaged(&self.id, number))
        };
        range.zip(texts).map(parse).collect()
    }

    /// Reads the entries from `start` to the current end.
    pub(crate) async fn read_from(&self, start: u64) -> Result<Vec<TimedEntry>> {
        let length = self.length().await?;
        if length <= start {
            return Ok(Vec::new());
        }
        self.read(start..length).await
    }

    /// Reads the last entry of a thread of this `length`, unless that is the header.
    pub(crate) async fn last(&self, length: u64) -> Result<Option<TimedEntry>> {
        Ok(self.read((length - 1).max(1)..length).await?.pop())
    }

    /// Appends entries if the thread has exactly `length` so far, and returns the time that they
    /// were given. Returns `None` if someone else has appended first.
    pub(crate) async fn append(&self, length: u64, entries: &[Entry]) -> Result<Option<u64>> {
        let time = now();
        let texts = entries.iter().map(|entry| to_json(&TimedEntry { time, entry })).collect();
        let is_added = self.threads.append(&self.tenant, &self.id, length, texts).await?;
        Ok(is_added.then_some(time))
    }

    pub(crate) async fn remove(&self) -> Result<()> {
        self.threads.remove(&self.tenant, &self.id).await
    }

    pub(crate) fn not_found(&self) -> Error {
        SessionError::NotFound { session: self.id.to_string() }.into()
    }

    pub(crate) fn already_exists(&self) -> Error {
        let why = format!("there is a session `{}` already; choose another id", self.id);
        Error::new(ErrorKind::AlreadyExists, why)
    }
}
