//! Bounds what a guest's memories and tables take, summed over all of them.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use toolcell_sandbox::Exceeded;
use wasmtime::{ResourceLimiter, Result};

use super::setup::{CORE_INSTANCES, MEMORIES, TABLE_ELEMENTS, TABLES};
use crate::{Error, policy::Limit};

/// Growth past the limit ends the call, rather than failing in the guest, which would only abort
/// without saying why.
pub(crate) struct Limiter {
    memory: Limit<u64>,
    used: u64,
    /// It is made once the call has more than this one instance.
    total: OnceLock<Arc<Total>>,
}

/// The memory of all of a call's instances and pipes, which the outermost call's limit bounds.
struct Total {
    limit: Limit<u64>,
    used: AtomicU64,
}

impl Total {
    fn add(&self, bytes: u64) -> crate::Result<()> {
        let Limit { limit, key } = &self.limit;
        let grow = |used: u64| used.checked_add(bytes).filter(|sum| sum <= limit);
        let what = "its memory, with that of the rest of the call,";
        match self.used.fetch_update(Relaxed, Relaxed, grow) {
            Ok(_) => Ok(()),
            Err(_) => Err(Error::limit(Exceeded::bytes(what, *limit, key))),
        }
    }
}

/// Memory that the host keeps for a guest. It counts as the call's until this is dropped.
pub(crate) struct Reservation {
    total: Arc<Total>,
    bytes: u64,
}

impl Reservation {
    /// Makes it at least `bytes` large.
    pub(crate) fn raise_to(&mut self, bytes: usize) -> crate::Result<()> {
        let more = (bytes as u64).saturating_sub(self.bytes);
        self.total.add(more)?;
        self.bytes += more;
        Ok(())
    }

    pub(crate) fn release(&mut self) {
        self.total.used.fetch_sub(std::mem::take(&mut self.bytes), Relaxed);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.release();
    }
}

impl Limiter {
    pub(crate) fn new(memory: Limit<u64>) -> Self {
        Self { memory, used: 0, total: OnceLock::new() }
    }

    /// For another instance of the same call: a tool, with its `own` limit too, or a command.
    pub(crate) fn nested(&self, own: Option<&Limit<u64>>) -> Self {
        let memory = own.unwrap_or(&self.memory).clone();
        Self { memory, used: 0, total: self.total().into() }
    }

    /// An empty reservation.
    pub(crate) fn reservation(&self) -> Reservation {
        Reservation { total: self.total(), bytes: 0 }
    }

    fn total(&self) -> Arc<Total> {
        let new = || Total { limit: self.memory.clone(), used: self.used.into() }.into();
        Arc::clone(self.total.get_or_init(new))
    }

    pub(crate) fn exceeded(&self, what: impl Into<String>) -> Exceeded {
        Exceeded::bytes(what, self.memory.limit, &self.memory.key)
    }

    /// The most bytes that it makes sense to hand to the guest at once.
    pub(crate) fn capacity(&self) -> u64 {
        self.memory.limit
    }
}

impl Drop for Limiter {
    fn drop(&mut self) {
        if let Some(total) = self.total.get() {
            total.used.fetch_sub(self.used, Relaxed);
        }
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> Result<bool> {
        let used = self.used.saturating_add(desired.saturating_sub(current) as u64);
        if used > self.memory.limit {
            return Err(Error::limit(self.exceeded("its memory")).into());
        }
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        if let Some(total) = self.total.get() {
            total.add(used - self.used)?;
        }
        self.used = used;
        Ok(true)
    }

    fn table_growing(
        &mut self,
        _current: usize,
        desired: usize,
        _maximum: Option<usize>,
    ) -> Result<bool> {
        if desired > TABLE_ELEMENTS {
            return Err(Error::limit(Exceeded::count(
                "the size of a table",
                TABLE_ELEMENTS,
                "fixed",
            ))
            .into());
        }
        Ok(true)
    }

    fn instances(&self) -> usize {
        CORE_INSTANCES as usize
    }

    fn memories(&self) -> usize {
        MEMORIES as usize
    }

    fn tables(&self) -> usize {
        TABLES as usize
    }
}
