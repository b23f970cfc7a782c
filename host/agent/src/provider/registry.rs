//! Finds the provider that a model's name refers to.

use std::num::NonZeroUsize;

use lru::LruCache;
use parking_lot::Mutex;
use toolcell::{
    Host, Result,
    layers::{ProviderConfig, is_plain, suggestion},
};

use super::{Api, Credentials, Endpoint, Headers, Provider, config_error, split};

/// How many providers are kept, each with its connections.
const MAX_PROVIDERS: NonZeroUsize = NonZeroUsize::new(64).unwrap();

/// The providers that have been used, by model.
pub(crate) struct Providers(Mutex<LruCache<String, Provider>>);

impl Providers {
    pub(crate) fn new() -> Self {
        Self(LruCache::new(MAX_PROVIDERS).into())
    }

    /// `name` is `PROVIDER/MODEL`. A provider of the config takes precedence over a built-in one.
    pub(crate) fn get(&self, host: &Host, name: &str) -> Result<Provider> {
        let (prefix, _) = split(name)?;
        let mut tables = ProviderConfig::all(host).iter();
        let Some((table, config)) = tables.find(|(own, _)| own.eq_ignore_ascii_case(prefix)) else {
            check_built_in(host, prefix, name)?;
            return self.cached(name, || Provider::from_env(name));
        };
        config.check(host).map_err(|why| config_error(format!("[providers.{table}]: {why}")))?;
        let provider = self.cached(name, || Provider::at(name, endpoint(table, config)?))?;
        // Tenants share the connections, and each may have a key of its own.
        let credentials = Credentials::Config { host: host.clone(), table: table.clone() };
        Ok(Provider { credentials, ..provider })
    }

    fn cached(&self, name: &str, make: impl FnOnce() -> Result<Provider>) -> Result<Provider> {
        self.0.lock().try_get_or_insert(name.into(), make).cloned()
    }

    /// Refuses a mistake under `[providers]`. Secrets are not needed until a provider is used.
    pub(crate) fn check(host: &Host) -> Result<()> {
        for (table, config) in ProviderConfig::all(host) {
            if table.is_empty() || !table.chars().all(is_plain) {
                let why = format!("name the provider {table:?} with letters, digits, `_` and `-`");
                return Err(config_error(why));
            }
            endpoint(table, config)?;
            for name in config.header_names() {
                let set = Headers::default().set(name, "");
                set.map_err(|why| config_error(format!("[providers.{table}]: {why}")))?;
            }
        }
        Ok(())
    }
}

fn check_built_in(host: &Host, prefix: &str, name: &str) -> Result<()> {
    if Api::from_setting(prefix).is_some() {
        return Ok(());
    }
    let configured = ProviderConfig::all(host).keys().map(String::as_str);
    let built_in = ["anthropic", "openai", "openai-chat", "openai-responses"];
    let nearest = suggestion(prefix, configured.chain(built_in));
    Err(config_error(format!(
        "there is no model `{name:.100}`; name one as openai/NAME or anthropic/NAME, or add [providers.{prefix:.100}] to the config{nearest}"
    )))
}

fn endpoint(table: &str, config: &ProviderConfig) -> Result<Endpoint> {
    let table = format!("[providers.{table}]");
    let endpoint = Endpoint::new(&config.api, config.url.as_deref(), Some(&table))?;
    if endpoint.is_vendor && !config.has_key() && config.header_names().next().is_none() {
        let variable = endpoint.api.variable("API_KEY");
        return Err(config_error(format!(
            "{table} needs a key, such as `api_key = \"${{{variable}}}\"`, or the `url` of a server that needs none"
        )));
    }
    Ok(endpoint)
}

/// The headers of a provider of the config, with their secrets read anew.
pub(super) async fn headers(host: &Host, table: &str, endpoint: &Endpoint) -> Result<Headers> {
    let in_table = |why: String| config_error(format!("[providers.{table}]: {why}"));
    let filled = ProviderConfig::all(host)[table].fill(host).await.map_err(in_table)?;
    let mut headers = Headers::default();
    if let Some(key) = &filled.api_key {
        headers.set_key(endpoint, key)?;
    }
    for (name, value) in &filled.headers {
        headers.set(name, value).map_err(in_table)?;
    }
    for secret in &filled.secrets {
        headers.add_secret(secret);
    }
    Ok(headers)
}
