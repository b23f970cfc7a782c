//! `toolcell completions` and `toolcell man`, which follow from the commands' own help.

use std::{io::Write, path::Path};

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::Command;

pub(crate) fn completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "toolcell", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

pub(crate) fn pages(dir: &Path) -> Result<()> {
    std::fs::create_dir_all(dir)
        .and_then(|()| clap_mangen::generate_to(Command::command(), dir))
        .with_context(|| format!("can't write to {}", dir.display()))
}
