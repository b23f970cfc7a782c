//! `[providers.NAME]`: a server of models. Sessions use it, but it is read here, so that the files
//! that its secrets name are hidden before any sandbox is opened.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{host::Host, policy::Template};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProviderConfig {
    pub api: String,
    pub url: Option<String>,
    api_key: Option<Template>,
    #[serde(default)]
    headers: BTreeMap<String, Template>,
}

/// A provider's key and headers, with their secrets filled in.
#[derive(Default)]
pub struct ProviderCredentials {
    pub api_key: Option<String>,
    pub headers: Vec<(String, String)>,
    /// The secrets in those.
    pub secrets: Vec<String>,
}

impl ProviderConfig {
    /// A host's, by name.
    pub fn all(host: &Host) -> &BTreeMap<String, Self> {
        &host.config.providers
    }

    pub fn has_key(&self) -> bool {
        self.api_key.is_some()
    }

    pub fn header_names(&self) -> impl Iterator<Item = &str> {
        self.headers.keys().map(String::as_str)
    }

    /// Says which secret is missing.
    pub fn check(&self, host: &Host) -> Result<(), String> {
        let has_callback = host.services.network.has_callback();
        let mut templates = self.api_key.iter().chain(self.headers.values());
        templates.try_for_each(|template| template.check(has_callback))
    }

    /// Reads the secrets anew, for the host's tenant.
    pub async fn fill(&self, host: &Host) -> Result<ProviderCredentials, String> {
        let secret_context = host.services.network.secret_context(host.tenant_name(), None);
        let mut credentials = ProviderCredentials::default();
        if let Some(key) = &self.api_key {
            credentials.api_key = Some(key.fill(secret_context).await?.text);
        }
        for (name, value) in &self.headers {
            let filled = value.fill(secret_context).await?;
            credentials.headers.push((name.clone(), filled.text));
            credentials.secrets.extend(filled.secrets);
        }
        Ok(credentials)
    }

    pub(crate) fn templates(&mut self) -> impl Iterator<Item = &mut Template> {
        self.api_key.iter_mut().chain(self.headers.values_mut())
    }
}
