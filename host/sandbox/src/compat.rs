//! The earlier names that the runtime and the server still use.
#![allow(missing_docs)]

use std::path::Path;

pub use crate::{ReadOnlyMounts as Shelves, Usage as Used};
use crate::{Result, State, Tenant};

pub struct Remote<'a>(Option<&'a Path>);

impl<'a> Remote<'a> {
    pub fn dir(self) -> Option<&'a Path> {
        self.0
    }
}

impl State {
    pub fn remote(&self) -> Option<Remote<'_>> {
        self.storage().is_shared().then(|| Remote(self.storage().scratch_dir()))
    }

    pub async fn dismiss(&self, tenant: &Tenant) -> Result<()> {
        self.mark_deleting(tenant).await
    }
}
