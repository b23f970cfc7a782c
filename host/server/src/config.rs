//! `[server]` of the host's config.

use std::{num::NonZeroU16, time::Duration};

use serde::Deserialize;
use toolcell::{
    Error, ErrorKind, Result,
    config::{Config, Size, Tables, Time},
};
use toolcell_agent::{DEFAULT_AGENT, Sessions};

/// The table of the config that this crate reads. A host that has it registered refuses a mistake
/// under `[server]` when it is built, whether or not it is then served.
pub const CONFIG_TABLES: Tables = Tables::new(&["server"], |config| load(config).map(|_| ()));

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub(crate) tokens: Vec<TokenConfig>,
    pub(crate) oidc: Option<OidcConfig>,
    pub(crate) host_names: Vec<String>,
    pub(crate) origins: Vec<String>,
    pub(crate) models: Vec<String>,
    pub(crate) max_connections: NonZeroU16,
    pub(crate) tenant_requests: NonZeroU16,
    pub(crate) tenant_calls: NonZeroU16,
    pub(crate) tenant_sessions: NonZeroU16,
    pub(crate) upload_size: Size,
    pub(crate) client_timeout: Time,
    pub(crate) drain: Time,
}

impl Default for Settings {
    fn default() -> Self {
        let count = |count| NonZeroU16::new(count).unwrap_or(NonZeroU16::MIN);
        Self {
            tokens: Vec::new(),
            oidc: None,
            host_names: Vec::new(),
            origins: Vec::new(),
            models: Vec::new(),
            max_connections: count(4096),
            tenant_requests: count(256),
            tenant_calls: count(8),
            tenant_sessions: count(64),
            upload_size: Size(1 << 30),
            client_timeout: Time(Duration::from_secs(30)),
            drain: Time(Duration::from_secs(25)),
        }
    }
}

/// One of `[[server.tokens]]`. The token itself is never in the config.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TokenConfig {
    pub(crate) env: Option<String>,
    pub(crate) sha256: Option<String>,
    pub(crate) tenant: String,
    pub(crate) user: Option<String>,
    pub(crate) member: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OidcConfig {
    pub(crate) issuer: String,
    pub(crate) audience: String,
    pub(crate) jwks_url: String,
    pub(crate) tenant_claim: String,
    pub(crate) member_claim: Option<String>,
}

pub(crate) fn load(config: &Config) -> Result<Settings> {
    Ok(config.table("server")?.unwrap_or_default())
}

impl Settings {
    /// Refuses a model that requests may not choose. The list is the same for every caller.
    pub(crate) fn check_offered(&self, model: &str) -> Result<()> {
        if !self.models.iter().any(|offered| offered == model) {
            let why = format!("`{model:.100}` is not among `models` under [server]");
            return Err(Error::new(ErrorKind::Denied, why));
        }
        Ok(())
    }

    /// Refuses a model, or a name in a member's rights, that stands for nothing.
    pub(crate) fn check_names(&self, sessions: &Sessions) -> Result<()> {
        for model in &self.models {
            sessions.check(DEFAULT_AGENT, Some(model)).map_err(|error| {
                Error::new(ErrorKind::Config, format!("`models` under [server]: {error}"))
            })?;
        }
        sessions.known_names().check_members()
    }
}
