//! The native half of the Python package. Its API is in `toolcell/_native.pyi`.
//!
//! Every function that may wait returns an `Op`, which the Python half blocks on or awaits. No Rust
//! thread ever takes the GIL. To run a Python tool, the host hands an `Invocation` to the Python
//! thread or task that waits for the call.

mod host;
mod invocation;
mod op;
mod process;
mod sandbox;
mod store;
mod streams;
mod values;
mod wakeup;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        host::Host,
        invocation::Invocation,
        op::Op,
        sandbox::Sandbox,
        store::Store,
        streams::{InputRequest, Printed},
        wakeup::WakeupSocket,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
