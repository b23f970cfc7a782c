//! Building the arguments of a command.

use std::ffi::{OsStr, OsString};

/// The most bytes in the arguments of one command, as with GNU's `xargs` and `find`.
pub(crate) const LONGEST_COMMAND: usize = 128 << 10;

/// `word` with `value` in place of each `placeholder`, which must not be empty.
pub(crate) fn replace(word: &OsStr, placeholder: &[u8], value: &[u8]) -> OsString {
    let mut rest = word.as_encoded_bytes();
    let mut result = Vec::new();
    while let Some(at) = rest.windows(placeholder.len()).position(|window| window == placeholder) {
        result.extend([&rest[..at], value].concat());
        rest = &rest[at + placeholder.len()..];
    }
    result.extend(rest);
    toolcell_os::os_string(result)
}
