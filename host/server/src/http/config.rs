//! `[server]` of the host's config.

use std::{
    num::{NonZeroU16, NonZeroUsize},
    time::Duration,
};

use serde::Deserialize;
use toolcell::{
    Error, ErrorKind, Host, Result,
    layers::{HostExt, Members, Size, Time},
};
use toolcell_agent::{
    Sessions,
    layers::{DEFAULT_AGENT, SessionsExt},
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tables {
    server: Settings,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Settings {
    pub(super) tokens: Vec<Token>,
    pub(super) oidc: Option<Oidc>,
    pub(super) host_names: Vec<String>,
    pub(super) origins: Vec<String>,
    pub(super) models: Vec<String>,
    pub(super) max_connections: NonZeroU16,
    pub(super) tenant_requests: NonZeroU16,
    pub(super) tenant_calls: NonZeroU16,
    pub(super) tenant_sessions: NonZeroU16,
    pub(super) upload_size: Size,
    pub(super) client_timeout: Time,
    pub(super) drain: Time,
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

pub(super) fn count(count: NonZeroU16) -> usize {
    NonZeroUsize::from(count).get()
}

/// A token is never in the config itself.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Token {
    pub(super) env: Option<String>,
    pub(super) sha256: Option<String>,
    pub(super) tenant: String,
    pub(super) member: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Oidc {
    pub(super) issuer: String,
    pub(super) audience: String,
    pub(super) jwks_url: String,
    pub(super) tenant_claim: String,
    pub(super) member_claim: Option<String>,
}

pub(super) fn load(host: &Host) -> Result<Settings> {
    Ok(host.config::<Tables>()?.server)
}

/// Refuses an unknown key under `[server]` or `[members]`, or a value of the wrong kind.
pub fn check_config(host: &Host) -> Result<()> {
    load(host)?;
    Members::of(host).map(drop)
}

impl Settings {
    /// Refuses a model, or a name in a member's rights, that stands for nothing.
    pub(super) fn check_names(&self, sessions: &Sessions) -> Result<()> {
        for model in &self.models {
            sessions.check(DEFAULT_AGENT, Some(model)).map_err(|error| {
                Error::new(ErrorKind::Config, format!("`models` under [server]: {error}"))
            })?;
        }
        Members::of(sessions.host())?.check(&sessions.rule_names())
    }
}
