//! One thread in its storage.

use std::{ops::Range, sync::Arc};

use toolcell::{Error, ErrorKind, Result};

use super::{Entry, Header, Thread, Threads, Timed, entry::damaged};
use crate::util::{now, to_json};

/// How many entries are read at once.
const PAGE: u64 = 128;

#[derive(Clone)]
pub(crate) struct Log {
    pub(crate) threads: Arc<dyn Threads>,
    pub(crate) tenant: Arc<str>,
    pub(crate) id: Arc<str>,
}

impl Log {
    pub(crate) async fn header(&self) -> Result<Header> {
        let first = self.threads.read(&self.tenant, &self.id, 0..1).await?;
        Header::parse(&self.id, first.first().ok_or_else(|| self.missing())?)
    }

    fn missing(&self) -> Error {
        let why = format!(
            "there is no session `{:.200}`; `toolcell session list` shows those that there are",
            self.id
        );
        Error::new(ErrorKind::NotFound, why)
    }

    pub(crate) async fn create(&self, header: &Header, entries: &[Timed]) -> Result<()> {
        let all = [to_json(header)].into_iter().chain(entries.iter().map(to_json));
        match self.threads.append(&self.tenant, &self.id, 0, all.collect()).await? {
            true => Ok(()),
            false => Err(self.taken()),
        }
    }

    pub(crate) fn taken(&self) -> Error {
        Error::new(
            ErrorKind::AlreadyExists,
            format!("there is a session `{}` already; choose another id", self.id),
        )
    }

    pub(crate) async fn length(&self) -> Result<u64> {
        match self.threads.length(&self.tenant, &self.id).await? {
            0 => Err(self.missing()),
            length => Ok(length),
        }
    }

    /// `range` starts after the header.
    pub(crate) async fn read(&self, range: Range<u64>) -> Result<Vec<Timed>> {
        let texts = self.threads.read(&self.tenant, &self.id, range.clone()).await?;
        let parse = |(number, text): (u64, String)| {
            serde_json::from_str(&text).map_err(damaged(&self.id, number))
        };
        range.zip(texts).map(parse).collect()
    }

    /// The last entry of a thread of `length`, unless that is its header.
    pub(crate) async fn last(&self, length: u64) -> Result<Option<Timed>> {
        Ok(self.read((length - 1).max(1)..length).await?.pop())
    }

    /// Returns the entries with their time, or none if someone else has added one first.
    pub(crate) async fn append(
        &self,
        at: u64,
        entries: &mut Vec<Entry>,
    ) -> Result<Option<Vec<Timed>>> {
        let time = now();
        let timed = Vec::from_iter(entries.drain(..).map(|entry| Timed { time, entry }));
        if self
            .threads
            .append(&self.tenant, &self.id, at, timed.iter().map(to_json).collect())
            .await?
        {
            return Ok(Some(timed));
        }
        entries.extend(timed.into_iter().map(|timed| timed.entry));
        Ok(None)
    }

    /// The thread and its length.
    pub(crate) async fn load(&self, header: &Header) -> Result<(Thread, u64)> {
        let length = self.length().await?;
        Ok((self.load_up_to(header, length).await?, length))
    }

    /// The thread when it had `end` entries. It reads back to the last checkpoint, and no further.
    pub(crate) async fn load_up_to(&self, header: &Header, mut end: u64) -> Result<Thread> {
        let (mut thread, mut later) = (Thread::new(header), Vec::new());
        'pages: while end > 1 {
            let start = end.saturating_sub(PAGE).max(1);
            for timed in self.read(start..end).await?.into_iter().rev() {
                match timed.entry {
                    Entry::Checkpoint(saved) => {
                        if let Ok(saved) = serde_json::from_value(saved) {
                            thread = saved;
                            break 'pages;
                        }
                    }
                    _ => later.push(timed),
                }
            }
            end = start;
        }
        later.into_iter().rev().for_each(|timed| thread.apply(timed));
        Ok(thread)
    }
}

impl Thread {
    pub(crate) fn new(header: &Header) -> Self {
        Self { state: header.state.clone(), updated: header.time, ..Self::default() }
    }
}
