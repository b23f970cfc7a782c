//! The paths of the built guests.

/// The tools that the MCP conformance suite calls.
pub const CONFORMANCE: &str = concat!(env!("TOOLCELL_TEST_GUESTS"), "/conformance.wasm");

/// A store's backend that misbehaves.
pub const FAULTY: &str = concat!(env!("TOOLCELL_TEST_GUESTS"), "/faulty.wasm");

/// examples/hello.
pub const HELLO: &str = concat!(env!("TOOLCELL_TEST_GUESTS"), "/hello.wasm");

/// Tools that use every capability, and tools that misbehave.
pub const PROBE: &str = concat!(env!("TOOLCELL_TEST_GUESTS"), "/probe.wasm");

/// A guest whose description the tests patch in.
pub const RAW: &str = concat!(env!("TOOLCELL_TEST_GUESTS"), "/raw.wasm");

/// An ordinary WASI program, which knows nothing of toolcell.
pub const PROGRAM: &str = concat!(env!("TOOLCELL_TEST_GUESTS"), "/program.wasm");

/// A component with functions of its own, which knows nothing of toolcell.
pub const STOCK: &str = concat!(env!("TOOLCELL_TEST_GUESTS"), "/stock.wasm");

/// A tool and a backend, built against the WIT of 0.1.
pub const RELEASED_0_1: &str = concat!(env!("TOOLCELL_TEST_GUESTS"), "/released-0-1.wasm");
