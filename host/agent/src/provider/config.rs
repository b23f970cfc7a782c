//! `[providers.NAME]` of the config.

use std::collections::BTreeMap;

use serde::Deserialize;
use toolcell::{Error, Host, Result, config::Secret, names::is_name_char};

use super::{Endpoint, Headers, config_error};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ProviderConfig {
    /// The name of its table, which is filled in after the table has been read.
    #[serde(skip)]
    pub(super) name: String,
    api: String,
    url: Option<String>,
    api_key: Option<Secret>,
    #[serde(default)]
    headers: BTreeMap<String, Secret>,
}

impl ProviderConfig {
    /// Refuses a mistake in the table. Its secrets are not needed until the provider is used.
    pub(super) fn check(&self) -> Result<()> {
        if self.name.is_empty() || !self.name.chars().all(is_name_char) {
            let why =
                format!("name the provider {:?} with letters, digits, `_` and `-`", self.name);
            return Err(config_error(why));
        }
        self.endpoint()?;
        for name in self.headers.keys() {
            Headers::default().set(name, "").map_err(|why| self.error(why))?;
        }
        Ok(())
    }

    /// Checks that its secrets can be read, without asking a callback for any.
    pub(super) fn check_secrets(&self, host: &Host) -> Result<()> {
        for secret in self.api_key.iter().chain(self.headers.values()) {
            host.check_secret(secret).map_err(|error| self.error(error))?;
        }
        Ok(())
    }

    pub(super) fn endpoint(&self) -> Result<Endpoint> {
        let table = format!("[providers.{}]", self.name);
        let endpoint = Endpoint::new(&self.api, self.url.as_deref(), Some(&table))?;
        if endpoint.is_vendor && self.api_key.is_none() && self.headers.is_empty() {
            let variable = endpoint.api.variable("API_KEY");
            return Err(config_error(format!(
                "{table} needs a key, such as `api_key = \"${{{variable}}}\"`, or the `url` of a server that needs none"
            )));
        }
        Ok(endpoint)
    }

    /// Makes its headers for the host's tenant, with their secrets read anew.
    pub(super) async fn headers(&self, host: &Host, endpoint: &Endpoint) -> Result<Headers> {
        let mut headers = Headers::default();
        if let Some(key) = &self.api_key {
            let key = host.secret(key).await.map_err(|error| self.error(error))?;
            headers.set_key(endpoint, &key.text)?;
        }
        for (name, value) in &self.headers {
            let value = host.secret(value).await.map_err(|error| self.error(error))?;
            headers.set(name, &value.text).map_err(|why| self.error(why))?;
            for secret in &value.secrets {
                headers.add_secret(secret);
            }
        }
        Ok(headers)
    }

    fn error(&self, why: impl std::fmt::Display) -> Error {
        config_error(format!("[providers.{}]: {why}", self.name))
    }
}
