//! The native half of the Python package. Its API is in `toolcell/_native.pyi`.
//!
//! Whatever may wait returns an `Op`, which the Python half blocks on or awaits. No thread
//! of ours ever takes the GIL: a Python tool is handed to whoever waits for its call.

mod bell;
mod host;
mod invocation;
mod op;
mod process;
mod sandbox;
mod store;
mod values;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        bell::Bell, host::Host, invocation::Invocation, op::Op, sandbox::Sandbox, store::Store,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
