//! A tenant's spills.

use std::time::Duration;

use futures_util::future::BoxFuture;
use toolcell_sandbox::SpillRef;

use crate::{
    Result,
    call::{Action, Target, require_operator},
    host::{Host, Reader},
};

/// The results that were too large for a model, and were saved instead. It comes from
/// [`Host::spills`]. Whoever in the tenant has the ref of a spill, and may read files, can read it.
#[derive(Clone, Debug)]
pub struct Spills {
    host: Host,
}

impl Spills {
    pub(super) fn new(host: Host) -> Self {
        Self { host }
    }

    /// Opens a spill.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if it has expired or never existed.
    pub fn open<'a>(&'a self, spill: &'a SpillRef) -> BoxFuture<'a, Result<Reader>> {
        Box::pin(async move {
            self.host.authorized(Some(Action::ReadFiles), Target::Tenant).await?;
            Reader::of_spill(&self.host, spill.clone()).await
        })
    }

    /// The refs of all that have not expired. A narrowed handle is refused, since having a ref is
    /// what lets someone read a spill.
    pub fn list(&self) -> BoxFuture<'_, Result<Vec<SpillRef>>> {
        Box::pin(async move {
            require_operator(&self.host.principal, "list spills")?;
            Ok(self.host.services.state.spills_of(&self.host.principal.tenant).await?)
        })
    }

    /// Keeps these spills for `limits.spill_ttl` from now, and for `more` on top of that.
    pub fn keep(&self, spills: Vec<SpillRef>, more: Duration) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            self.host.authorized(None, Target::Tenant).await?;
            Ok(self
                .host
                .services
                .state
                .spills(&self.host.principal.tenant)
                .keep(spills, more)
                .await?)
        })
    }
}
