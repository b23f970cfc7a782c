//! `toolcell completions` and `toolcell man`, which are generated from the commands' help.

use std::{io::Write, path::Path};

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;

pub(crate) fn completions(mut command: Command, shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "toolcell", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

pub(crate) fn pages(command: Command, dir: &Path) -> Result<()> {
    std::fs::create_dir_all(dir)
        .and_then(|()| clap_mangen::generate_to(command, dir))
        .with_context(|| format!("can't write to {}", dir.display()))
}
