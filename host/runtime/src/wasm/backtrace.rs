//! Where a guest was when it crashed.

use wasmtime::WasmBacktrace;

const SHOWN: usize = 12;

/// The frames that lead from a panic to the trap, which say nothing of its cause.
const PANICKING: [&str; 8] = [
    "abort",
    "rust_panic",
    "rust_begin_unwind",
    "panic_abort::",
    "std::panicking::",
    "core::panicking::",
    "__rust_",
    "panic_fmt",
];

/// Lines to add to an error, innermost first. Nothing if the guest has no function names.
pub(crate) fn describe_backtrace(trap: &wasmtime::Error) -> String {
    let frames = trap.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
    let names = frames.iter().filter_map(|frame| frame.func_name());
    let names: Vec<_> = names.map(|name| format!("{:#}", rustc_demangle::demangle(name))).collect();
    let is_panicking = |name: &String| PANICKING.iter().any(|word| name.contains(word));
    let first =
        names.iter().position(|name| !is_panicking(name) && !name.starts_with("std::sys::"));
    let shown = names.iter().skip(first.unwrap_or(0)).take(SHOWN);
    shown.map(|name| format!("\n  at {name:.160}")).collect()
}
