//! Finds the provider that a model's name refers to.

use std::{collections::BTreeMap, num::NonZeroUsize, sync::Arc};

use lru::LruCache;
use parking_lot::Mutex;
use toolcell::{Config, Host, Result, names::suggestion};

use super::{Api, Credentials, Provider, ProviderConfig, config_error, split};

/// How many providers are kept, each with its connections.
const MAX_PROVIDERS: NonZeroUsize = NonZeroUsize::new(64).unwrap();

pub(crate) struct Providers {
    configured: Vec<Arc<ProviderConfig>>,
    /// The providers that have been used, by the model's full name.
    used: Mutex<LruCache<String, Provider>>,
}

impl Providers {
    /// Reads and checks `[providers]`.
    pub(crate) fn new(config: &Config) -> Result<Self> {
        let tables: BTreeMap<String, ProviderConfig> =
            config.table("providers")?.unwrap_or_default();
        let mut configured = Vec::new();
        for (name, mut table) in tables {
            table.name = name;
            table.check()?;
            configured.push(Arc::new(table));
        }
        Ok(Self { configured, used: LruCache::new(MAX_PROVIDERS).into() })
    }

    /// `name` is `PROVIDER/MODEL`. A provider of the config takes precedence over a built-in one.
    pub(crate) fn get(&self, host: &Host, name: &str) -> Result<Provider> {
        let (prefix, _) = split(name)?;
        let mut tables = self.configured.iter();
        let Some(table) = tables.find(|table| table.name.eq_ignore_ascii_case(prefix)) else {
            self.check_built_in(prefix, name)?;
            return self.cached(name, || Provider::from_env(name));
        };
        table.check_secrets(host)?;
        let provider = self.cached(name, || Provider::at(name, table.endpoint()?))?;
        // Tenants share the connections, and each may have a key of its own.
        let credentials = Credentials::Config { host: host.clone(), table: Arc::clone(table) };
        Ok(Provider { credentials, ..provider })
    }

    fn cached(&self, name: &str, make: impl FnOnce() -> Result<Provider>) -> Result<Provider> {
        self.used.lock().try_get_or_insert(name.into(), make).cloned()
    }

    fn check_built_in(&self, prefix: &str, name: &str) -> Result<()> {
        if Api::from_setting(prefix).is_some() {
            return Ok(());
        }
        let configured = self.configured.iter().map(|table| table.name.as_str());
        let built_in = ["anthropic", "openai", "openai-chat", "openai-responses"];
        let nearest = suggestion(prefix, configured.chain(built_in));
        Err(config_error(format!(
            "there is no model `{name:.100}`; name one as openai/NAME or anthropic/NAME, or add [providers.{prefix:.100}] to the config{nearest}"
        )))
    }
}
