//! `toolcell sandbox export` and `import`.

use std::{
    fs::File,
    io::{self, IsTerminal},
    os::fd::AsFd,
    path::{self, Path},
};

use anyhow::{Context, Result};
use toolcell::SandboxBuilder;

use super::which::Which;
use crate::Usage;

pub(super) async fn export(which: Which) -> Result<()> {
    // A mistyped name is not taken for a file's.
    let only_name = matches!(&which.words[..], [word] if word != "-" && !word.contains(['.', '/']));
    let (sandbox, words) = which.find(0..=usize::from(!only_name), "export [NAME] [FILE]").await?;
    let Some(path) = words.first().filter(|word| *word != "-").map(Path::new) else {
        if io::stdout().is_terminal() {
            return Err(
                Usage("a tar is not for a terminal: name a FILE, or redirect it".into()).into()
            );
        }
        sandbox.export(File::from(io::stdout().as_fd().try_clone_to_owned()?)).await?;
        return Ok(());
    };
    let cannot = || format!("can't write {}", path.display());
    if path.metadata().is_ok_and(|meta| !meta.is_file()) {
        sandbox.export(File::create(path).with_context(cannot)?).await?;
        return Ok(());
    }
    // An earlier export stays until this one is whole.
    let path = path.canonicalize().or_else(|_| path::absolute(path))?;
    let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path));
    let (file, draft) = draft.with_context(cannot)?.into_parts();
    sandbox.export(file).await?.sync_all().with_context(cannot)?;
    draft.persist(&path).with_context(cannot)
}

pub(super) async fn import(new: SandboxBuilder, source: &Path) -> Result<()> {
    if source.is_dir() {
        new.import_dir(source).await?;
    } else if source != "-" {
        let file =
            File::open(source).with_context(|| format!("can't read {}", source.display()))?;
        new.import(file).await?;
    } else if io::stdin().is_terminal() {
        return Err(Usage("name a tar or a directory to import, or pipe a tar in".into()).into());
    } else {
        new.import(io::stdin()).await?;
    }
    Ok(())
}
