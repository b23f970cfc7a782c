//! Writes an archive to a file, or to stdout.

use std::{
    fs::File,
    io::{self, IsTerminal},
    os::fd::AsFd,
    path::{self, Path},
};

use anyhow::{Context, Result};

use crate::error::usage;

/// Calls `write` with the file named `file`, or with stdout if there is no name or it is `-`.
pub(crate) async fn tar<F: Future<Output = toolcell::Result<File>>>(
    file: Option<&str>,
    write: impl FnOnce(File) -> F,
) -> Result<()> {
    let Some(path) = file.filter(|file| *file != "-").map(Path::new) else {
        if io::stdout().is_terminal() {
            return Err(usage("a tar is not for a terminal: name a FILE, or redirect it"));
        }
        write(File::from(io::stdout().as_fd().try_clone_to_owned()?)).await?;
        return Ok(());
    };
    let context = || format!("can't write {}", path.display());
    if path.metadata().is_ok_and(|meta| !meta.is_file()) {
        write(File::create(path).with_context(context)?).await?;
        return Ok(());
    }
    // Writing to a temporary file keeps an earlier export intact until the new one is complete.
    let path = path.canonicalize().or_else(|_| path::absolute(path))?;
    let temporary = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path));
    let (file, temporary) = temporary.with_context(context)?.into_parts();
    write(file).await?.sync_all().with_context(context)?;
    temporary.persist(&path).with_context(context)
}
