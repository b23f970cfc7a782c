//! The machine's own system calls, for native tests.

#![expect(unsafe_code, reason = "std has no descriptor tables, signals or waitpid")]

pub(crate) mod descriptor;
pub(crate) mod fs;
pub(crate) mod process;

use std::io;

fn check(returned: libc::c_int) -> io::Result<libc::c_int> {
    if returned == -1 { Err(io::Error::last_os_error()) } else { Ok(returned) }
}
