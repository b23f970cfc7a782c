//! The sandbox's system calls, which are the host's interfaces `exec` and `fs`.

pub(crate) mod descriptor;
pub(crate) mod fs;
pub(crate) mod process;

use std::{
    env,
    io::{self, ErrorKind},
    path::Path,
};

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

/// The host shows a byte of a file's name that is not UTF-8 as this code point plus the byte.
const ESCAPED_BYTES: u32 = 0xEF00;

/// A path as the host takes it.
fn text(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        let escape = |byte: &u8| char::from_u32(ESCAPED_BYTES + u32::from(*byte));
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    text
}

/// The host's relative paths start at `/workspace`, and ours at the working directory.
fn absolute(path: &Path) -> io::Result<String> {
    if path.as_os_str().is_empty() {
        return Err(io::Error::from_raw_os_error(libc::ENOENT));
    }
    Ok(if path.has_root() { text(path) } else { text(&env::current_dir()?.join(path)) })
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
