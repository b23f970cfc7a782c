//! `toolcell worker`.

use anyhow::Result;

use crate::options::ConfigOption;

#[cfg(feature = "cluster")]
pub(crate) async fn run(config: &ConfigOption) -> Result<()> {
    let host = config.host().await?;
    let stop = crate::signals::until_signal()?;
    let sessions = crate::session::builder(&host).build().await?;
    let worker = toolcell_cluster::Worker::connect(&sessions).await?;
    host.prepare();
    crate::terminal::line("ready")?;
    Ok(worker.run(stop).await?)
}

#[cfg(not(feature = "cluster"))]
pub(crate) async fn run(_: &ConfigOption) -> Result<()> {
    Err(crate::error::usage(
        "this toolcell is built without clusters; build it with `--features cluster`",
    ))
}
