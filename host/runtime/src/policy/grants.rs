//! Rights as they are written for a tenant or a member, with every key optional.

use serde::{Deserialize, Serialize};
use toolcell_sandbox::Tenant;

use super::{Access, HostPattern, Rights};

/// What a tenant or a member may do. Grants narrow what the config gives plugins, and never add to
/// it. In a list, `*` stands for everything.
///
/// A key that is `None` narrows nothing for a tenant, and allows nothing to a new member.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    /// What it may do with files.
    pub files: Option<Access>,
    /// The tools that it may call.
    pub tools: Option<Vec<String>>,
    /// The stores that it may use.
    pub stores: Option<Vec<String>>,
    /// The hosts that its calls may reach.
    pub hosts: Option<Vec<HostPattern>>,
    /// The config's connections that it may use. A tenant may always use its own.
    pub connections: Option<Vec<String>>,
}

impl Grants {
    /// Replaces in `rights` each key that these grants set.
    pub(super) fn apply_to(self, rights: &mut Rights) {
        let old = std::mem::take(rights);
        *rights = Rights {
            files: self.files.unwrap_or(old.files),
            tools: self.tools.unwrap_or(old.tools),
            stores: self.stores.unwrap_or(old.stores),
            hosts: self.hosts.unwrap_or(old.hosts),
            connections: self.connections.unwrap_or(old.connections),
            ..old
        };
    }

    /// Replaces each key that `new` sets.
    pub fn update(&mut self, new: Self) {
        let old = std::mem::take(self);
        *self = Self {
            files: new.files.or(old.files),
            tools: new.tools.or(old.tools),
            stores: new.stores.or(old.stores),
            hosts: new.hosts.or(old.hosts),
            connections: new.connections.or(old.connections),
        };
    }
}

/// A tenant's grants with every key filled in.
pub(crate) struct TenantRights {
    pub(crate) name: Tenant,
    pub(crate) rights: Rights,
}

impl TenantRights {
    pub(crate) fn new(name: Tenant, grants: Grants, own_connections: Vec<String>) -> Self {
        let mut rights = Rights::all();
        grants.apply_to(&mut rights);
        rights.connections.extend(own_connections);
        Self { name, rights }
    }
}
