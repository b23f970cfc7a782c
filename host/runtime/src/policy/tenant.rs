//! What a tenant may do.

use serde::{Deserialize, Serialize};
use toolcell_sandbox::Tenant;

use super::{Access, HostPattern, Rights};

/// What a tenant may do. Grants narrow what the config gives, and never add to it. A key that is
/// `None` narrows nothing, and `*` in a list stands for everything.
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
    /// The config's connections that it may use. It may always use its own.
    pub connections: Option<Vec<String>>,
}

impl Grants {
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
        let all = || vec!["*".to_owned()];
        let rights = Rights {
            files: grants.files.unwrap_or(Access::Write),
            tools: grants.tools.unwrap_or_else(all),
            stores: grants.stores.unwrap_or_else(all),
            hosts: grants.hosts.unwrap_or(vec![HostPattern::ANY]),
            connections: [grants.connections.unwrap_or_else(all), own_connections].concat(),
            commands: all(),
            ..Rights::default()
        };
        Self { name, rights }
    }
}
