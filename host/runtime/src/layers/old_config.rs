//! The earlier forms of the config's API, until the other crates have moved.

use std::{
    collections::BTreeMap,
    ops::{Deref, DerefMut},
    sync::Arc,
};

use serde::Deserialize;

use crate::{Config, Endpoint, Error, Host, KnownNames, Member, Result, config::Secret};

impl From<Error> for String {
    fn from(error: Error) -> Self {
        error.to_string()
    }
}

impl Endpoint {
    pub fn new(host: &Host, connection: &str, member: Option<Arc<Member>>) -> Result<Self> {
        Self::open(host, connection, member)
    }
}

pub struct RuleNames(KnownNames);

impl RuleNames {
    pub fn of(host: &Host) -> Self {
        Self(KnownNames::of(host))
    }
    pub fn check_tool(&self, rule: &str) -> Result<(), String> {
        Ok(self.0.check_tool(rule)?)
    }
    pub fn check_store(&self, rule: &str) -> Result<(), String> {
        Ok(self.0.check_store(rule)?)
    }
    pub fn check_connection(&self, rule: &str) -> Result<(), String> {
        Ok(self.0.check_connection(rule)?)
    }
    pub fn check_member(&self, member: &Member) -> Result<(), String> {
        Ok(self.0.check_member(member)?)
    }
}

impl Deref for RuleNames {
    type Target = KnownNames;
    fn deref(&self) -> &KnownNames {
        &self.0
    }
}

impl DerefMut for RuleNames {
    fn deref_mut(&mut self) -> &mut KnownNames {
        &mut self.0
    }
}

pub struct Members(Arc<Config>);

impl Members {
    pub fn of(host: &Host) -> Result<Self> {
        Ok(Self(Arc::clone(&host.config)))
    }
    pub fn check(&self, names: &RuleNames) -> Result<()> {
        names.check_members()
    }
    pub fn current(&self, saved: Arc<Member>) -> Arc<Member> {
        self.0.current_member(saved)
    }
    pub fn get(&self, name: &str) -> Result<Arc<Member>, String> {
        Ok(self.0.member(name)?)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProviderConfig {
    pub api: String,
    pub url: Option<String>,
    api_key: Option<Secret>,
    #[serde(default)]
    headers: BTreeMap<String, Secret>,
}

#[derive(Default)]
pub struct ProviderCredentials {
    pub api_key: Option<String>,
    pub headers: Vec<(String, String)>,
    pub secrets: Vec<String>,
}

impl ProviderConfig {
    pub fn all(host: &Host) -> &BTreeMap<String, Self> {
        Box::leak(Box::new(host.config.table("providers").ok().flatten().unwrap_or_default()))
    }
    pub fn has_key(&self) -> bool {
        self.api_key.is_some()
    }
    pub fn header_names(&self) -> impl Iterator<Item = &str> {
        self.headers.keys().map(String::as_str)
    }
    pub fn check(&self, host: &Host) -> Result<(), String> {
        Ok(self
            .api_key
            .iter()
            .chain(self.headers.values())
            .try_for_each(|own| host.check_secret(own))?)
    }
    pub async fn fill(&self, host: &Host) -> Result<ProviderCredentials, String> {
        let mut credentials = ProviderCredentials::default();
        if let Some(key) = &self.api_key {
            credentials.api_key = Some(host.secret(key).await?.text);
        }
        for (name, value) in &self.headers {
            let filled = host.secret(value).await?;
            credentials.headers.push((name.clone(), filled.text));
            credentials.secrets.extend(filled.secrets);
        }
        Ok(credentials)
    }
}
