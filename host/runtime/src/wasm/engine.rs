//! One host's wasmtime engine, and the admission of calls to its pool of instances.

use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Semaphore, SemaphorePermit};
use toolcell_sandbox::{Exceeded, Tenant};

use super::{
    Cache, Compilation, OnCompile,
    setup::{Runtime, SHARED_INSTANCES},
    shared_slots::{SharedSlot, SharedSlots},
    ticker::Running,
};
use crate::{Error, ErrorKind, Result, policy::Limits};

/// Cheap to make and to clone: wasmtime is set up when the first plugin is needed.
#[derive(Clone)]
pub(crate) struct Engine(Arc<Shared>);

struct Shared {
    limits: Arc<Limits>,
    cache: Cache,
    on_compile: Option<OnCompile>,
    /// One permit for each call that the pool has room for, together with the calls inside it.
    permits: Semaphore,
    shared_slots: SharedSlots,
    /// Each compilation uses every core, so only one small and one large component compile at once.
    compilers: [Mutex<()>; 2],
    runtime: OnceLock<Result<Runtime>>,
}

impl Engine {
    pub(crate) fn new(limits: Limits, cache: Cache, on_compile: Option<OnCompile>) -> Self {
        Self(Arc::new(Shared {
            permits: Semaphore::new(limits.concurrent_calls as usize),
            shared_slots: SharedSlots::new(SHARED_INSTANCES),
            limits: Arc::new(limits),
            cache,
            on_compile,
            compilers: Default::default(),
            runtime: OnceLock::new(),
        }))
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.0.limits
    }

    pub(crate) fn shared_limits(&self) -> Arc<Limits> {
        Arc::clone(&self.0.limits)
    }

    pub(crate) fn cache(&self) -> &Cache {
        &self.0.cache
    }

    pub(crate) fn wasmtime(&self) -> Result<&wasmtime::Engine> {
        Ok(&self.runtime()?.engine)
    }

    /// Why instances are allocated on demand, if there is no pool.
    pub(crate) fn why_on_demand(&self) -> Result<Option<String>> {
        Ok(self.runtime()?.on_demand.clone())
    }

    /// Interrupts running guests every tick for as long as the result lives.
    pub(crate) fn keep_ticking(&self) -> Result<Running<'_>> {
        Ok(self.runtime()?.ticker.run())
    }

    /// Waits until the pool has room for one more call.
    pub(crate) async fn admit(&self) -> Result<SemaphorePermit<'_>> {
        self.acquire(&self.0.permits).await
    }

    /// Waits until the pool has room for one more instance of a call that has used up its own share.
    pub(crate) async fn admit_process<'a>(&'a self, tenant: &'a Tenant) -> Result<SharedSlot<'a>> {
        let slot = self.0.shared_slots.take(tenant);
        tokio::time::timeout(self.limits().queue_wait.0, slot).await.map_err(|_| self.busy())
    }

    /// Takes one of `permits`, waiting no longer than `limits.queue_wait`.
    pub(crate) async fn acquire<'a>(&self, permits: &'a Semaphore) -> Result<SemaphorePermit<'a>> {
        // This jumps no queue, since a permit that comes back goes straight to whoever waits.
        if let Ok(permit) = permits.try_acquire() {
            return Ok(permit);
        }
        match tokio::time::timeout(self.limits().queue_wait.0, permits.acquire()).await {
            Ok(Ok(permit)) => Ok(permit),
            _ => Err(self.busy()),
        }
    }

    fn busy(&self) -> Error {
        let limit = self.limits().queue_wait.0;
        let wait = Exceeded::time("the wait for other calls to end", limit, "limits.queue_wait");
        Error::exceeded(ErrorKind::Busy, &wait)
    }

    pub(super) fn lock_compiler(&self, is_large: bool) -> MutexGuard<'_, ()> {
        self.0.compilers[usize::from(is_large)].lock()
    }

    pub(super) fn report(&self, event: Compilation<'_>) {
        if let Some(report) = &self.0.on_compile {
            report(event);
        }
    }

    fn runtime(&self) -> Result<&Runtime> {
        self.0.runtime.get_or_init(|| Runtime::new(self.limits())).as_ref().map_err(Clone::clone)
    }
}
