//! Files and directories that only their owner may use.

use std::{
    fs::{self, File},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use crate::{Error, Result};

pub(crate) fn private_dir(dir: &Path) -> Result<PathBuf> {
    create_private_dir(dir)
        .and_then(|()| dir.canonicalize())
        .map_err(Error::io(format_args!("can't use {} as the state directory", dir.display())))
}

fn create_private_dir(dir: &Path) -> std::io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// Opens a file of the state directory for reading and writing, making it and its directory.
/// Only their owner may use them.
pub(crate) fn open_or_create(path: &Path) -> std::io::Result<File> {
    let open = || {
        File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
    };
    open().or_else(|error| match path.parent() {
        Some(dir) if error.kind() == std::io::ErrorKind::NotFound => {
            create_private_dir(dir).and_then(|()| open())
        }
        _ => Err(error),
    })
}
