//! The owners of things that have no document of their own.

use async_trait::async_trait;
use toolcell_sandbox::{
    Ownership, Result, Tenant,
    storage::{Hash, Owners},
};

use super::{BucketStorage, accounts, sandboxes::read_sandboxes};

/// The bucket can't make a deletion conditional, so a deleted ownership is a document with `None`.
type OwnerDoc = Option<Ownership>;

fn owner_key(tenant: &Tenant, key: &str) -> String {
    format!("owners/{tenant}/{}", Hash::of(key.as_bytes()))
}

#[async_trait]
impl Owners for BucketStorage {
    async fn ownership(&self, tenant: &Tenant, key: &str) -> Result<Option<Ownership>> {
        let found = self.shared.bucket.read::<OwnerDoc>(&owner_key(tenant, key)).await?;
        Ok(found.and_then(|found| found.body))
    }

    async fn swap_ownership(
        &self,
        tenant: &Tenant,
        key: &str,
        old: Option<&Ownership>,
        new: Option<&Ownership>,
    ) -> Result<bool> {
        if new.is_some() {
            accounts::ensure(&self.shared, tenant).await?;
        } else if old.is_none() {
            return Ok(self.ownership(tenant, key).await?.is_none());
        }
        let swap =
            |found: Option<OwnerDoc>| (found.flatten().as_ref() == old).then(|| new.cloned());
        self.shared.bucket.update(&owner_key(tenant, key), swap).await
    }

    /// The bucket has no index of projects, so this reads all of the tenant's sandboxes.
    async fn project_in_use(&self, tenant: &Tenant, project: &str) -> Result<bool> {
        if accounts::backend_stores(&self.shared.bucket, tenant)
            .await?
            .iter()
            .any(|(other, _)| other == project)
        {
            return Ok(true);
        }
        let sandboxes = read_sandboxes(&self.shared, tenant, "", u32::MAX).await?;
        Ok(sandboxes.iter().any(|(_, doc)| doc.project == project))
    }
}
