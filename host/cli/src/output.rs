//! Writing an archive to a file, or to stdout.

use std::{
    fs::File,
    io::{self, IsTerminal},
    os::fd::AsFd,
    path::{self, Path},
};

use anyhow::{Context, Result};

use crate::Usage;

/// Has `write` fill the file, or stdout if there is none or it is `-`.
pub(crate) async fn tar<F: Future<Output = toolcell::Result<File>>>(
    file: Option<&str>,
    write: impl FnOnce(File) -> F,
) -> Result<()> {
    let Some(path) = file.filter(|file| *file != "-").map(Path::new) else {
        if io::stdout().is_terminal() {
            return Err(
                Usage("a tar is not for a terminal: name a FILE, or redirect it".into()).into()
            );
        }
        write(File::from(io::stdout().as_fd().try_clone_to_owned()?)).await?;
        return Ok(());
    };
    let cannot = || format!("can't write {}", path.display());
    if path.metadata().is_ok_and(|meta| !meta.is_file()) {
        write(File::create(path).with_context(cannot)?).await?;
        return Ok(());
    }
    // An earlier export stays until this one is whole.
    let path = path.canonicalize().or_else(|_| path::absolute(path))?;
    let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path));
    let (file, draft) = draft.with_context(cannot)?.into_parts();
    write(file).await?.sync_all().with_context(cannot)?;
    draft.persist(&path).with_context(cannot)
}
