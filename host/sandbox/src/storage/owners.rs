//! Who owns something within a tenant. The storage only keeps this, and the runtime enforces it.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Result, tenant::Tenant};

/// The owner of a sandbox, session or project, and the users that it is shared with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ownership {
    /// The owning user. Without one, the thing belongs to the whole tenant.
    pub owner: Option<String>,
    /// What other users may do, by name. The name `*` stands for every user.
    pub shared: BTreeMap<String, Share>,
}

/// What a user may do with something that is shared with them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Share {
    /// Read it.
    #[default]
    Read,
    /// Read and change it.
    Write,
}

/// Keeps the ownership of things that have no record of their own, by a key that is any text.
/// A sandbox's ownership is in its [`SandboxRecord`](crate::storage::SandboxRecord).
#[async_trait]
pub trait Owners {
    /// The ownership under a key.
    async fn ownership(&self, tenant: &Tenant, key: &str) -> Result<Option<Ownership>>;

    /// Replaces the ownership under a key if it is still `old`, and returns whether it was. `None`
    /// stands for no ownership, so this also adds and deletes.
    async fn swap_ownership(
        &self,
        tenant: &Tenant,
        key: &str,
        old: Option<&Ownership>,
        new: Option<&Ownership>,
    ) -> Result<bool>;

    /// Whether a sandbox belongs to the project, or one of the project's stores has been written to.
    async fn project_in_use(&self, tenant: &Tenant, project: &str) -> Result<bool>;
}
