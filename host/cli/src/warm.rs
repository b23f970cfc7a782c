//! `toolcell warm`.

use anyhow::{Result, ensure};

use crate::{options::HostOptions, terminal};

pub(crate) async fn run(options: &HostOptions) -> Result<()> {
    let host = options.build().await?;
    let count = host.warm().await?;
    ensure!(
        host.load_errors().is_empty(),
        "not everything could be loaded; see the warnings above"
    );
    terminal::say(format_args!("{count} components are compiled."));
    Ok(())
}
