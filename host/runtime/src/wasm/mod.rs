//! Wasmtime: its settings, compiling and caching components, and bounding their time and memory.
//!
//! This part does not know what a guest can import. The linker belongs to `call`.

mod backtrace;
mod cache;
mod clock;
mod code;
mod compile;
pub(crate) mod component_tools;
mod engine;
mod inspect;
mod limiter;
mod preview1;
mod setup;
mod shared_slots;
mod ticker;

pub use self::compile::Compilation;
pub use self::inspect::PluginKind;
pub(crate) use self::{
    backtrace::describe_backtrace,
    cache::Cache,
    clock::Clock,
    code::{Attempt, Code},
    compile::{OnCompile, compile_component, unusable},
    engine::Engine,
    inspect::{CONFIG_INTERFACES, ComponentInterface, check_imports},
    limiter::{Limiter, Reservation},
    setup::{MAX_DEPTH, MAX_IDLE_BACKENDS, MAX_RUNNING_BACKENDS, OWN_INSTANCES},
    shared_slots::SharedSlot,
};
