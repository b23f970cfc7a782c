//! The terms that a tenant has beyond the config. They are read for every call, so a change by any
//! process holds from the next.

mod manage;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

pub use manage::TenantExt;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use toolcell_sandbox::{Account, Tenant, Used};

use crate::{
    Access, Error, ErrorKind, Host, Result,
    config::ConnectionConfig,
    grant::{Rights, includes, includes_tool},
    lent::denied,
    net::{Connection, HostPattern, Network, Template},
};

/// How many tenants' terms are kept parsed.
const MOST_KEPT: usize = 1024;

/// As the state has them.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Terms {
    pub grants: Grants,
    pub connections: BTreeMap<String, OwnConnection>,
}

/// They narrow what the config gives every call of the tenant. A key that is left out does not.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    pub files: Option<Access>,
    pub tools: Option<Vec<String>>,
    pub stores: Option<Vec<String>>,
    pub hosts: Option<Vec<HostPattern>>,
    /// Of the config's. Its own it may always use.
    pub connections: Option<Vec<String>>,
}

/// Its headers are plain text, so that nothing sent over HTTP can name a file or a variable.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct OwnConnection {
    pub url: String,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
}

/// A tenant's terms, ready for calls.
pub struct Tenancy {
    pub(crate) name: Tenant,
    account: Account,
    pub(crate) rights: Rights,
    pub(crate) connections: Vec<Connection>,
}

#[derive(Default)]
pub(crate) struct Tenancies(Mutex<HashMap<Tenant, Arc<Tenancy>>>);

impl Grants {
    /// Takes the keys that `new` has.
    pub fn update(&mut self, new: Self) {
        let Self { files, tools, stores, hosts, connections } = std::mem::take(self);
        *self = Self {
            files: new.files.or(files),
            tools: new.tools.or(tools),
            stores: new.stores.or(stores),
            hosts: new.hosts.or(hosts),
            connections: new.connections.or(connections),
        };
    }
}

impl Terms {
    fn of(account: &Account) -> Result<Self> {
        serde_json::from_str(&account.terms).map_err(|error| {
            Error::new(ErrorKind::Storage, format!("the tenant's terms are damaged: {error}"))
        })
    }

    fn connections(&self, network: &Network) -> Result<Vec<Connection>> {
        let connect = |(name, OwnConnection { url, headers }): (&String, &OwnConnection)| {
            let headers = headers
                .iter()
                .map(|(name, value)| (name.clone(), Template::plain(value)))
                .collect();
            let config = ConnectionConfig { url: Some(url.clone()), headers, ..Default::default() };
            network.connect(name, &config)
        };
        self.connections.iter().map(connect).collect()
    }
}

impl Tenancy {
    fn new(name: Tenant, account: Account, network: &Network) -> Result<Self> {
        let terms = Terms::of(&account)?;
        let (connections, all) = (terms.connections(network)?, || vec!["*".to_owned()]);
        let Grants { files, tools, stores, hosts, connections: shared } = terms.grants;
        let rights = Rights {
            files: files.unwrap_or(Access::Write),
            tools: tools.unwrap_or_else(all),
            stores: stores.unwrap_or_else(all),
            hosts: hosts.unwrap_or(vec![HostPattern::ANY]),
            connections: shared
                .unwrap_or_else(all)
                .into_iter()
                .chain(terms.connections.into_keys())
                .collect(),
            commands: all(),
            ..Rights::default()
        };
        Ok(Self { name, account, rights, connections })
    }

    /// A tenant of the same name after a removal has another.
    pub fn id(&self) -> i64 {
        self.account.id
    }

    pub fn may_call(&self, tool: &str) -> bool {
        includes_tool(&self.rights.tools, tool)
    }

    pub fn may_use_files(&self, access: Access) -> bool {
        self.rights.files >= access
    }

    pub fn may_use_store(&self, store: &str) -> bool {
        includes(&self.rights.stores, store)
    }
}

impl Host {
    /// None for `local`, whose terms are the config's, and for a tenant that has nothing yet.
    pub(crate) fn find_tenancy(&self) -> Result<Option<Arc<Tenancy>>> {
        let account = (!self.tenant.is_local())
            .then(|| self.shared.state.recent_account(&self.tenant))
            .transpose()?;
        account.flatten().map(|account| self.tenancy_from(account)).transpose()
    }

    fn tenancy_from(&self, account: Account) -> Result<Arc<Tenancy>> {
        let (shared, tenant) = (&self.shared, &self.tenant);
        if account.is_leaving {
            return Err(denied(format!("the tenant `{tenant}` is being removed")));
        }
        let mut kept = shared.tenancies.0.lock();
        if let Some(known) = kept.get(tenant).filter(|known| known.account == account) {
            return Ok(Arc::clone(known));
        }
        if kept.len() >= MOST_KEPT {
            kept.clear();
        }
        let tenancy = Arc::new(Tenancy::new(tenant.clone(), account, &shared.network)?);
        kept.insert(tenant.clone(), Arc::clone(&tenancy));
        Ok(tenancy)
    }

    pub(crate) fn count_for(&self, tenancy: Option<&Tenancy>, used: Used) {
        tenancy.inspect(|tenancy| self.shared.state.count(tenancy.account.id, used));
    }
}
