//! The grants and connections that a tenant has beyond the config. They are read for every call, so
//! a change by any process holds from the next call on.

use std::{collections::BTreeMap, num::NonZeroUsize, sync::Arc};

use lru::LruCache;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use toolcell_sandbox::{Account, Tenant};

use crate::{
    Error, ErrorKind, Result,
    config::ConnectionConfig,
    net::{Connection, Network},
    policy::{Grants, Secret, TenantRights},
};

/// How many tenants' policies are kept parsed.
const CACHED_POLICIES: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

/// A tenant's grants and connections, as its account stores them.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct TenantConfig {
    /// What it may do.
    pub(crate) grants: Grants,
    /// Its own connections, by name.
    pub(crate) connections: BTreeMap<String, TenantConnection>,
}

/// A connection that belongs to one tenant.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct TenantConnection {
    /// The headers are added to requests beneath this URL.
    pub url: String,
    /// These are plain text. `${…}` means nothing here, so that a tenant can't name a file or a
    /// variable of the host.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
}

impl TenantConfig {
    pub(crate) fn of(account: &Account) -> Result<Self> {
        serde_json::from_str(&account.terms).map_err(|error| {
            let why = format!("the tenant's terms are damaged: {error}");
            Error::new(ErrorKind::Storage, why).with_source(error)
        })
    }

    pub(crate) fn connect(&self, network: &Network) -> Result<Vec<Connection>> {
        let mut connections = Vec::new();
        for (name, own) in &self.connections {
            let headers =
                own.headers.iter().map(|(name, value)| (name.clone(), Secret::literal(value)));
            let config = ConnectionConfig {
                url: Some(own.url.clone()),
                headers: headers.collect(),
                ..ConnectionConfig::default()
            };
            connections.push(network.connect(name, &config)?);
        }
        Ok(connections)
    }
}

/// A tenant's config, ready for calls.
pub(crate) struct TenantPolicy {
    pub(crate) account: Account,
    pub(crate) rights: Arc<TenantRights>,
    pub(crate) connections: Arc<[Connection]>,
}

/// The policies of the tenants that have made calls lately.
pub(crate) struct TenantPolicies(Mutex<LruCache<Tenant, Arc<TenantPolicy>>>);

impl Default for TenantPolicies {
    fn default() -> Self {
        Self(LruCache::new(CACHED_POLICIES).into())
    }
}

impl TenantPolicies {
    /// The policy that `account` has. A tenant that is being removed is refused.
    pub(super) fn get(
        &self,
        tenant: &Tenant,
        account: Account,
        network: &Network,
    ) -> Result<Arc<TenantPolicy>> {
        if account.is_leaving {
            return Err(Error::denied(format!("the tenant `{tenant}` is being removed")));
        }
        let mut cache = self.0.lock();
        if let Some(cached) = cache.get(tenant).filter(|cached| cached.account == account) {
            return Ok(Arc::clone(cached));
        }
        let config = TenantConfig::of(&account)?;
        let connections = config.connect(network)?.into();
        let names = config.connections.into_keys().collect();
        let rights = TenantRights::new(tenant.clone(), config.grants, names).into();
        let policy = Arc::new(TenantPolicy { account, rights, connections });
        cache.put(tenant.clone(), Arc::clone(&policy));
        Ok(policy)
    }
}
