//! `toolcell worker`, and what lets the other commands take `[cluster]`.

#[cfg(feature = "cluster")]
pub(crate) use toolcell_cluster::Clustered;

use crate::options::ConfigOption;

#[cfg(feature = "cluster")]
pub(crate) async fn work(config: &ConfigOption) -> anyhow::Result<()> {
    let (host, stop) = (config.builder().build().await?, crate::serve::until_signal()?);
    let worker =
        toolcell_cluster::Worker::connect(&crate::session::open(&host).build().await?).await?;
    toolcell::layers::HostExt::prepare(&host);
    crate::terminal::line("ready")?;
    Ok(worker.run(stop).await?)
}

/// Without the feature, the host refuses a config that has `[cluster]`.
#[cfg(not(feature = "cluster"))]
pub(crate) trait Clustered: Sized {
    fn clustered(self) -> Self {
        self
    }
}

#[cfg(not(feature = "cluster"))]
impl<T> Clustered for T {}

#[cfg(not(feature = "cluster"))]
pub(crate) async fn work(_: &ConfigOption) -> anyhow::Result<()> {
    Err(crate::Usage(
        "this toolcell is built without clusters; build it with `--features cluster`".into(),
    )
    .into())
}
