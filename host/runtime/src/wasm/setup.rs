//! How wasmtime is configured.

use std::num::NonZeroUsize;

use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

use super::ticker::Ticker;
use crate::{Error, ErrorKind, Result, policy::Limits};

/// How deeply calls nest.
pub(crate) const MAX_DEPTH: u32 = 6;

/// How many instances the pool has room for in every call, whatever the other calls do. It is
/// enough for the deepest nesting, and for the tool `bash` with a pipeline of six commands.
pub(crate) const OWN_INSTANCES: u32 = 8;

/// How many more instances the pool has room for, which all calls share for their processes.
pub(super) const SHARED_INSTANCES: u32 = 256;

/// How many operations of store backends may run at once.
pub(crate) const MAX_RUNNING_BACKENDS: u32 = 32;

/// How many instances of store backends are kept between operations.
pub(crate) const MAX_IDLE_BACKENDS: u32 = 64;

/// The most that one component may have of each. The pool holds this much for every instance
/// that is admitted, so it is never full.
pub(super) const CORE_INSTANCES: u32 = 64;
pub(super) const MEMORIES: u32 = 4;
pub(super) const TABLES: u32 = 8;

/// Room for an interpreter such as CPython.
pub(super) const TABLE_ELEMENTS: usize = 100_000;

/// Up to this many dirty bytes of a slot are reset by copying, which saves the next instance
/// its page faults. The rest goes back to the kernel.
const KEEP_RESIDENT: usize = 1 << 20;

/// The stack for a guest's own frames. It is large because interpreters recurse deeply.
const STACK: usize = 4 << 20;

pub(super) struct Runtime {
    pub(super) engine: Engine,
    pub(super) ticker: Ticker,
    /// Why there is no pool, if there is none.
    pub(super) on_demand: Option<String>,
}

impl Runtime {
    pub(super) fn new(limits: &Limits) -> Result<Self> {
        let set_up = || {
            let calls = limits.concurrent_calls + MAX_RUNNING_BACKENDS;
            let instances = calls * OWN_INSTANCES + SHARED_INSTANCES + MAX_IDLE_BACKENDS;
            let mut why = None;
            let engine = Engine::new(&pooled(instances)).or_else(|error| {
                why = Some(format!("{error:#}"));
                tracing::info!(
                    "no room for the instance pool, so calls will start more slowly: {error:#}"
                );
                Engine::new(&on_demand())
            })?;
            wasmtime::Result::Ok(Self {
                ticker: Ticker::start(engine.clone())?,
                engine,
                on_demand: why,
            })
        };
        set_up().map_err(|error: wasmtime::Error| {
            Error::new(ErrorKind::Plugin, format!("can't set up WebAssembly: {error:#}"))
        })
    }
}

fn common() -> Config {
    let mut config = Config::new();
    // Threads, GC and component async are not even compiled in.
    config
        .epoch_interruption(true)
        .max_wasm_stack(STACK)
        .async_stack_size(STACK + (2 << 20))
        .wasm_memory64(false)
        .wasm_backtrace_max_frames(NonZeroUsize::new(48))
        .native_unwind_info(false)
        .generate_address_map(false);
    config
}

fn pooled(instances: u32) -> Config {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(instances)
        .total_stacks(instances)
        .total_core_instances(instances * CORE_INSTANCES)
        .total_memories(instances * MEMORIES)
        .total_tables(instances * TABLES)
        .max_core_instances_per_component(CORE_INSTANCES)
        .max_memories_per_component(MEMORIES)
        .max_memories_per_module(MEMORIES)
        .max_tables_per_component(TABLES)
        .max_tables_per_module(TABLES)
        .max_component_instance_size(8 << 20)
        .max_core_instance_size(8 << 20)
        .table_elements(TABLE_ELEMENTS)
        .linear_memory_keep_resident(KEEP_RESIDENT)
        .table_keep_resident(KEEP_RESIDENT)
        .pagemap_scan(Enabled::Auto);
    let mut config = common();
    config.allocation_strategy(pool);
    config
}

/// The settings where address space is limited: memories reserve little, and code checks their bounds.
fn on_demand() -> Config {
    let mut config = common();
    config
        .memory_reservation(16 << 20)
        .memory_reservation_for_growth(32 << 20)
        .memory_guard_size(64 << 10);
    config
}
