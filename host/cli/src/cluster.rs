//! `Clustered`, which lets a builder use the config's `[cluster]`, or a stand-in for it.

#[cfg(feature = "cluster")]
pub(crate) use toolcell_cluster::Clustered;

/// Without the cargo feature `cluster` this changes nothing, so the host refuses `[cluster]`.
#[cfg(not(feature = "cluster"))]
pub(crate) trait Clustered: Sized {
    fn clustered(self) -> Self {
        self
    }
}

#[cfg(not(feature = "cluster"))]
impl<T> Clustered for T {}
