//! The stores' part of a [`Trace`](crate::Trace).

use parking_lot::Mutex;

use super::{Expected, StoreEntry, Stores};
use crate::{Result, trace::Entries};

pub(super) struct Tracing {
    pub(super) now: u64,
    last_version: u64,
    seen: Mutex<Entries<StoreEntry>>,
}

impl Tracing {
    pub(super) fn next_version(&mut self) -> u64 {
        self.last_version = self.last_version.wrapping_add(1);
        self.last_version
    }
}

impl Stores {
    /// Puts an entry as it is, with its version, task and time.
    pub fn restore(&mut self, store: &str, entry: StoreEntry) -> Result<()> {
        self.check_key(store, &entry.key)?;
        self.check_value(&entry.value)?;
        self.write(store, &entry.key.clone(), Some(entry), Expected::Anything)
    }

    pub(crate) fn start_trace(&mut self, now: u64, seed: u64) {
        self.tracing = Some(Box::new(Tracing { now, last_version: seed, seen: Mutex::default() }));
    }

    /// What was read, and what is to be written.
    pub(crate) fn end_trace(&mut self) -> (Entries<StoreEntry>, Entries<Option<String>>) {
        let written = self.buffer.stores().flat_map(|store| {
            self.buffer.batch(store).into_iter().map(move |(key, write)| {
                ((store.into(), key.into()), write.entry.as_ref().map(|entry| entry.value.clone()))
            })
        });
        let written = written.collect();
        (self.tracing.take().map(|tracing| tracing.seen.into_inner()).unwrap_or_default(), written)
    }

    pub(super) fn saw(&self, store: &str, entries: &[StoreEntry]) {
        let Some(tracing) = &self.tracing else { return };
        let mut seen = tracing.seen.lock();
        for entry in entries.iter().filter(|entry| self.is_live(store, entry)) {
            seen.entry((store.into(), entry.key.clone())).or_insert_with(|| entry.clone());
        }
    }
}
