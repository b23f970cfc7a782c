//! Bounds recursion, so that a deeply nested script gets an error and not a stack overflow.

use std::cell::Cell;

/// How much of the stack may be used. `build.rs` gives the WebAssembly program somewhat more.
const MAX_BYTES: usize = if cfg!(target_family = "wasm") { 1920 << 10 } else { 7 << 20 };

/// WebAssembly has a second stack, which a program can't measure. The host gives it 4 MiB, and a
/// level takes up to 900 bytes of it. A call of a function is two levels, and one more for each
/// compound command around the next call.
const MAX_LEVELS: u32 = 4096;

pub(crate) const TOO_DEEP: &str = "maximum nesting level exceeded";

thread_local! {
    static LEVELS: Cell<u32> = const { Cell::new(0) };
    static BASE: Cell<usize> = const { Cell::new(0) };
}

/// One level of recursion, which lasts until this is dropped.
pub(crate) struct Level(());

impl Level {
    /// Returns `None` if there is no room for another level.
    pub(crate) fn enter() -> Option<Self> {
        let levels = LEVELS.get();
        let address = std::hint::black_box(&raw const levels).addr();
        if levels == 0 {
            BASE.set(address);
        }
        if levels >= MAX_LEVELS || BASE.get().abs_diff(address) > MAX_BYTES {
            return None;
        }
        LEVELS.set(levels + 1);
        Some(Self(()))
    }
}

impl Drop for Level {
    fn drop(&mut self) {
        LEVELS.set(LEVELS.get() - 1);
    }
}
