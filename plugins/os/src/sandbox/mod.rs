//! The sandbox's system calls, which are the host's interfaces `exec` and `fs`.

pub(crate) mod descriptor;
pub(crate) mod fs;
mod path;
pub(crate) mod process;

use std::io::{self, ErrorKind};

use bindings::toolcell::plugin::exec::{self, IoError};

#[allow(unsafe_code, unreachable_pub, clippy::all, reason = "generated")]
mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "package toolcell:os;
            world os { import toolcell:plugin/exec@0.1.0; import toolcell:plugin/fs@0.1.0; }",
        generate_all,
    });
}

impl From<IoError> for io::Error {
    /// In the C library's words, unless the host has a reason to give.
    fn from(error: IoError) -> Self {
        Self::from_raw_os_error(match error {
            IoError::NotFound(_) => libc::ENOENT,
            IoError::AlreadyExists(_) => libc::EEXIST,
            IoError::NotADirectory(_) => libc::ENOTDIR,
            IoError::IsADirectory(_) => libc::EISDIR,
            IoError::SymlinkLoop(_) => libc::ELOOP,
            IoError::BadDescriptor(_) => libc::EBADF,
            IoError::BrokenPipe(_) => libc::EPIPE,
            IoError::NotSeekable(_) => libc::ESPIPE,
            IoError::NoSuchProcess(_) => libc::ESRCH,
            IoError::Denied(why) => return denied(&why),
            IoError::Other(why) => return Self::other(why),
        })
    }
}

fn denied(why: &str) -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, format!("Permission denied ({why})"))
}

fn milliseconds(time: std::time::Duration) -> u64 {
    time.as_micros().div_ceil(1000).try_into().unwrap_or(u64::MAX)
}
