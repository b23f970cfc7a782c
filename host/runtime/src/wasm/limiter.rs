//! Bounds what a guest's memories and tables take, summed over all of them.

use toolcell_sandbox::Exceeded;
use wasmtime::{ResourceLimiter, Result};

use super::setup::{CORE_INSTANCES, MEMORIES, TABLE_ELEMENTS, TABLES};
use crate::{Error, policy::Limit};

/// Growth past the limit ends the call, rather than failing in the guest, which would only abort
/// without saying why.
pub(crate) struct Limiter {
    memory: Limit<u64>,
    used: u64,
    /// Set for a call inside another. It has the limit of the outermost call, and the bytes that the
    /// calls around this one use.
    outer: Option<(Limit<u64>, u64)>,
}

impl Limiter {
    pub(crate) fn new(memory: Limit<u64>) -> Self {
        Self { memory, used: 0, outer: None }
    }

    /// For a call inside this one: a tool, with its `own` limit too, or a command.
    pub(crate) fn nested(&self, own: Option<&Limit<u64>>) -> Self {
        let (limit, used) = self.outer.clone().unwrap_or_else(|| (self.memory.clone(), 0));
        let memory = own.unwrap_or(&self.memory).clone();
        Self { memory, used: 0, outer: Some((limit, used + self.used)) }
    }

    pub(crate) fn exceeded(&self, what: impl Into<String>) -> Exceeded {
        Exceeded::bytes(what, self.memory.limit, &self.memory.key)
    }

    /// The most bytes that it makes sense to hand to the guest at once.
    pub(crate) fn capacity(&self) -> u64 {
        self.memory.limit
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
        if let Some((Limit { limit, key }, around)) = &self.outer
            && used + around > *limit
        {
            return Err(Error::limit(Exceeded::bytes(
                "its memory, with its callers',",
                *limit,
                key,
            ))
            .into());
        }
        let allowed = maximum.is_none_or(|maximum| desired <= maximum);
        if allowed {
            self.used = used;
        }
        Ok(allowed)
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
