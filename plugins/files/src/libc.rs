//! Stands in for the two functions of libc that the standard library uses to report a panic.
//!
//! libc's own bring seventeen imports for terminals, pipes and the environment. Linking those
//! takes a tenth of a whole `read_file`, in every instance.

#![cfg(target_arch = "wasm32")]
#![allow(unsafe_code, reason = "exports by name")]

use std::{ffi::c_char, mem, ptr, slice};

/// Only stderr is ever written to.
#[unsafe(no_mangle)]
unsafe extern "C" fn write(_descriptor: i32, bytes: *const u8, len: usize) -> isize {
    const AT_ONCE: usize = 4096;
    // SAFETY: the caller has `len` bytes there, as POSIX requires.
    let bytes = unsafe { slice::from_raw_parts(bytes, len.min(AT_ONCE)) };
    let stderr = wasip2::cli::stderr::get_stderr();
    // The instance is about to end, and dropping these would take two more imports.
    mem::forget((stderr.blocking_write_and_flush(bytes), stderr));
    bytes.len() as isize
}

#[unsafe(no_mangle)]
extern "C" fn getenv(_name: *const c_char) -> *mut c_char {
    ptr::null_mut()
}
