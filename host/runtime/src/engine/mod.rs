//! Wasmtime: compiling plugins, and running them in fresh instances.

mod backend;
mod backtrace;
mod cache;
mod clock;
mod compile;
mod instance;
mod limiter;
mod setup;
mod ticker;

use std::sync::{Arc, OnceLock};

pub(crate) use backend::{BackendInstance, Operation};
pub(crate) use cache::Cache;
pub(crate) use clock::Clock;
pub(crate) use compile::Code;
pub use compile::Compilation;
pub(crate) use limiter::Limiter;
use parking_lot::Mutex;
pub(crate) use setup::DEPTH;
use tokio::sync::Semaphore;

use crate::{Result, config::Limits};

pub(crate) type OnCompile = Arc<dyn Fn(Compilation<'_>) + Send + Sync>;

/// Cheap to make: wasmtime is set up when the first plugin is needed.
#[derive(Clone)]
pub(crate) struct Engine(Arc<Shared>);

struct Shared {
    limits: Arc<Limits>,
    cache: Cache,
    on_compile: Option<OnCompile>,
    /// One for each call that the pool has room for, with the calls inside it.
    permits: Semaphore,
    /// Each compilation uses every core, so there is one of a small component at a time, and one
    /// of a large.
    compilers: [Mutex<()>; 2],
    runtime: OnceLock<Result<setup::Runtime>>,
}

impl Engine {
    pub(crate) fn new(limits: Limits, cache: Cache, on_compile: Option<OnCompile>) -> Self {
        let permits = Semaphore::new(limits.concurrent_calls as usize);
        Self(Arc::new(Shared {
            limits: Arc::new(limits),
            cache,
            on_compile,
            permits,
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

    pub(crate) fn why_on_demand(&self) -> Result<Option<String>> {
        Ok(self.runtime()?.on_demand.clone())
    }

    fn runtime(&self) -> Result<&setup::Runtime> {
        self.0
            .runtime
            .get_or_init(|| setup::Runtime::new(self.limits()))
            .as_ref()
            .map_err(Clone::clone)
    }
}
