//! Paths as the host takes them.

use std::{io, path::Path};

use crate::{current_dir, name};

pub(super) fn text(path: &Path) -> String {
    name::escape(path).to_string_lossy().into_owned()
}

/// The host's relative paths start at `/workspace`, and ours at the working directory.
pub(super) fn absolute(path: &Path) -> io::Result<String> {
    if path.as_os_str().is_empty() {
        return Err(io::Error::from_raw_os_error(libc::ENOENT));
    }
    Ok(if path.has_root() { text(path) } else { text(&current_dir()?.join(path)) })
}
