//! The names that the runtime and the agent still use, until the bucket has moved to the cluster.
#![allow(missing_docs)]

use std::{path::Path, sync::Arc};

pub use crate::{
    OpenFileId as Opening, ReadOnlyMounts as Shelves, Usage as Used,
    remote::{
        Bucket as Remote, BucketClient as Bucket, BucketSettings as RemoteSettings, Document,
        Etag as Stamp, Listed, Precondition as When, Reply,
    },
};
use crate::{Result, Settings, State, Tenant};

impl State {
    pub fn open_bucket(
        dir: Option<&Path>,
        settings: Settings,
        (client, config): (Box<dyn Bucket>, RemoteSettings),
    ) -> Result<Self> {
        crate::remote::open(client, config, dir, settings)
    }

    pub fn remote(&self) -> Option<&Arc<Remote>> {
        crate::remote::bucket_of(&**self.storage())
    }

    pub async fn dismiss(&self, tenant: &Tenant) -> Result<()> {
        self.mark_deleting(tenant).await
    }
}
