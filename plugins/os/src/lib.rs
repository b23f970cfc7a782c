//! What the shell and its commands need of a system, and WASI lacks: descriptors that can be
//! passed on, processes, signals, file modes, and arguments that are bytes.
//!
//! In the sandbox these are the interfaces `exec` and `fs` of `wit/`. On Unix they are the
//! machine's own, so that the same code can be tested natively, beside the real programs.
//!
//! Relative paths start at [`current_dir`], which [`start`] sets.

mod file;
pub mod name;
mod process;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(target_os = "wasi", path = "sandbox/mod.rs")]
mod system;

use std::{env, ffi::OsString, io, path::PathBuf};

pub use file::{FileKind, Metadata, Open};
pub use process::{Command, Pid, SignalAction, Status, signal};
pub use system::{
    descriptor::{Capture, Descriptor},
    fs::{
        canonicalize, copy_content, list, metadata, remove_tree, set_mode, set_modified, symlink,
        symlink_metadata,
    },
    process::{
        arguments, environment, exit, id, kill, kill_with_descendants, own_program, parent_id,
        set_signal_action, start, take_signal, umask, wait,
    },
};

/// The reverse of [`std::ffi::OsStr::as_encoded_bytes`].
#[expect(unsafe_code, reason = "WASI 0.2 has no stable way to do this")]
pub fn os_string(bytes: impl Into<Vec<u8>>) -> OsString {
    // SAFETY: on Unix and on WASI, an `OsString` holds any bytes.
    unsafe { OsString::from_encoded_bytes_unchecked(bytes.into()) }
}

/// The working directory.
pub fn current_dir() -> io::Result<PathBuf> {
    Ok(name::unescape(env::current_dir()?).into())
}

/// Whether the environment asks for the C locale in `category`, such as `LC_CTYPE`. In that locale each
/// byte is a character. Any other is taken to be C.UTF-8.
pub fn is_c_locale(category: &str) -> bool {
    let mut names = ["LC_ALL", category, "LANG"].into_iter().filter_map(env::var_os);
    names.find(|name| !name.is_empty()).is_some_and(|name| name == "C" || name == "POSIX")
}

/// The text of an error as C programs print it, which is without Rust's "(os error 2)".
pub fn describe(error: &io::Error) -> String {
    let text = error.to_string();
    match error.raw_os_error() {
        Some(code) => text.trim_end_matches(&format!(" (os error {code})")).to_owned(),
        None => text,
    }
}
