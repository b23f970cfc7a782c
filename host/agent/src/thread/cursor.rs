//! The one place where a thread's entries are folded into its state.

use std::sync::Arc;

use toolcell::Result;

use super::{Entry, Header, Log, Thread, TimedEntry};
use crate::{event::EventSink, machine::Signals};

/// How many entries are read at once while looking for a checkpoint.
const PAGE: u64 = 128;

/// A position in a thread, with the state that the entries before it add up to.
#[derive(Clone)]
pub(crate) struct Cursor {
    log: Log,
    /// Gets the event of each entry that is folded after loading.
    pub(crate) events: Option<Arc<EventSink>>,
    pub(crate) thread: Thread,
    /// How many entries have been folded, including the header.
    pub(crate) length: u64,
}

impl Cursor {
    /// Loads the thread as it was when it had `length` entries. It reads back to the last
    /// checkpoint and no further.
    pub(crate) async fn load(log: &Log, header: &Header, length: u64) -> Result<Self> {
        let mut thread = Thread::new(header);
        let mut later = Vec::new();
        let mut end = length;
        'pages: while end > 1 {
            let start = end.saturating_sub(PAGE).max(1);
            for timed in log.read(start..end).await?.into_iter().rev() {
                let Entry::Checkpoint(saved) = timed.entry else {
                    later.push(timed);
                    continue;
                };
                if let Ok(saved) = serde_json::from_value(saved) {
                    thread = saved;
                    break 'pages;
                }
            }
            end = start;
        }
        for timed in later.into_iter().rev() {
            thread.apply(timed);
        }
        Ok(Self { log: log.clone(), events: None, thread, length })
    }

    /// Reads the entries that follow the cursor, without folding them.
    pub(crate) async fn read_new(&self) -> Result<Vec<TimedEntry>> {
        self.log.read_from(self.length).await
    }

    /// Moves past the next entry.
    pub(crate) fn fold(&mut self, timed: TimedEntry) -> Signals {
        if let Some(events) = &self.events {
            events.emit(Some(self.length), timed.time, || timed.entry.clone().into_event());
        }
        self.length += 1;
        self.thread.apply(timed)
    }

    /// Moves to the end of the thread.
    pub(crate) async fn catch_up(&mut self) -> Result<()> {
        for timed in self.read_new().await? {
            self.fold(timed);
        }
        Ok(())
    }

    /// Appends `entries` at the cursor, moves past them, and returns the signals of each entry that
    /// was added. A compaction is followed by a checkpoint.
    ///
    /// Returns `None` if someone else has appended first. Then, and after an error, neither the
    /// cursor nor `entries` has changed.
    pub(crate) async fn append(
        &mut self,
        entries: &mut Vec<Entry>,
    ) -> Result<Option<Vec<Signals>>> {
        let Some(time) = self.log.append(self.length, entries).await? else { return Ok(None) };
        let has_compacted =
            entries.iter().any(|entry| matches!(entry, Entry::Compacted { replaces: 1.., .. }));
        let mut signals: Vec<_> =
            entries.drain(..).map(|entry| self.fold(TimedEntry { time, entry })).collect();
        if has_compacted && self.add_checkpoint().await {
            signals.push(Signals::default());
        }
        Ok(Some(signals))
    }

    /// Returns whether the checkpoint was added. It is only a cache, so a failure is just logged.
    async fn add_checkpoint(&mut self) -> bool {
        let Ok(state) = serde_json::to_value(&self.thread) else { return false };
        match self.log.append(self.length, &[Entry::Checkpoint(state)]).await {
            Ok(Some(_)) => {
                self.length += 1;
                true
            }
            Ok(None) => false,
            Err(error) => {
                tracing::warn!(session = &*self.log.id, "can't save a checkpoint: {error}");
                false
            }
        }
    }
}
