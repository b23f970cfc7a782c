//! `toolcell sandbox export` and `import`.

use std::{
    fs::File,
    io::{self, IsTerminal},
    path::Path,
};

use anyhow::{Context, Result};
use toolcell::SandboxBuilder;

use super::which::Which;
use crate::{error::usage, output};

pub(super) async fn export(which: Which) -> Result<()> {
    // A lone word without a dot or a slash is a sandbox's name, so that a typo creates no file.
    let only_name = matches!(&which.words[..], [word] if word != "-" && !word.contains(['.', '/']));
    let (sandbox, words) = which.find(0..=usize::from(!only_name), "export [NAME] [FILE]").await?;
    output::tar(words.first().map(String::as_str), |file| sandbox.export(file)).await
}

pub(super) async fn import(new: SandboxBuilder, source: &Path) -> Result<()> {
    if source.is_dir() {
        new.import_dir(source).await?;
    } else if source != "-" {
        let file =
            File::open(source).with_context(|| format!("can't read {}", source.display()))?;
        new.import(file).await?;
    } else if io::stdin().is_terminal() {
        return Err(usage("name a tar or a directory to import, or pipe a tar in"));
    } else {
        new.import(io::stdin()).await?;
    }
    Ok(())
}
