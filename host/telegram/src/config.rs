//! `[telegram]` of the host's config.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, de::IgnoredAny};
use toolcell::{
    Access, Error, ErrorKind, Host, HostPattern, Result,
    config::{Config, Secret, Tables, Time},
};

/// The table of the config that this crate reads. A host that has it registered refuses a mistake
/// under `[telegram]` when it is built, whether or not the channel then runs.
pub const CONFIG_TABLES: Tables = Tables::new(&["telegram"], |config| load(config).map(|_| ()));

/// The name of the agent that answers.
pub(crate) const AGENT: &str = "telegram";

/// The name of the agent that decides whether a message in a group is answered.
pub(crate) const ROUTER: &str = "telegram-router";

const MAX_OBSERVED: usize = 255;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub(crate) token: Option<Secret>,
    pub(crate) webhook_secret: Option<Secret>,
    pub(crate) transcription_key: Option<Secret>,
    pub(crate) api_url: String,
    pub(crate) model: Option<String>,
    pub(crate) instructions: Option<String>,
    pub(crate) webhook_url: Option<String>,
    pub(crate) idle_reset: Time,
    pub(crate) compact_every: Time,
    pub(crate) observe: usize,
    pub(crate) router_model: Option<String>,
    pub(crate) transcription_model: Option<String>,
    pub(crate) transcription_url: Option<String>,
    pub(crate) roles: BTreeMap<String, Role>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            token: None,
            webhook_secret: None,
            transcription_key: None,
            api_url: "https://api.telegram.org".into(),
            model: None,
            instructions: None,
            webhook_url: None,
            idle_reset: Time(Duration::from_hours(24)),
            compact_every: Time(Duration::from_hours(24)),
            observe: 50,
            router_model: None,
            transcription_model: None,
            transcription_url: None,
            roles: BTreeMap::new(),
        }
    }
}

/// One table under `[telegram.roles]`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Role {
    pub(crate) model: Option<String>,
    pub(crate) edit_chats: Option<bool>,
    pub(crate) approve: Option<bool>,
    pub(crate) files: Option<Access>,
    pub(crate) tools: Option<Vec<String>>,
    pub(crate) stores: Option<Vec<String>>,
    pub(crate) hosts: Option<Vec<HostPattern>>,
    pub(crate) connections: Option<Vec<String>>,
}

impl Role {
    /// Takes the keys that this role leaves out from `base`.
    pub(crate) fn with_defaults(self, base: Self) -> Self {
        Self {
            model: self.model.or(base.model),
            edit_chats: self.edit_chats.or(base.edit_chats),
            approve: self.approve.or(base.approve),
            files: self.files.or(base.files),
            tools: self.tools.or(base.tools),
            stores: self.stores.or(base.stores),
            hosts: self.hosts.or(base.hosts),
            connections: self.connections.or(base.connections),
        }
    }
}

/// Returns `None` if the config has no `[telegram]`.
pub(crate) fn load(config: &Config) -> Result<Option<Settings>> {
    let Some(settings) = config.table::<Settings>("telegram")? else { return Ok(None) };
    if settings.observe > MAX_OBSERVED {
        return Err(config_error(format_args!("`observe` is at most {MAX_OBSERVED}")));
    }
    let agents: BTreeMap<String, BTreeMap<String, IgnoredAny>> =
        config.table("agents")?.unwrap_or_default();
    let agent_has = |key| agents.get(AGENT).is_some_and(|agent| agent.contains_key(key));
    let duplicates =
        [("model", &settings.model, "model"), ("instructions", &settings.instructions, "prompt")];
    for (own_key, value, agent_key) in duplicates {
        if value.is_some() && agent_has(agent_key) {
            return Err(config_error(format_args!(
                "`{own_key}` would have no effect beside `{agent_key}` under [agents.{AGENT}]; keep one of them"
            )));
        }
    }
    Ok(Some(settings))
}

/// Fills in the secret under a key, if the config has that key.
pub(crate) async fn read_secret(
    host: &Host,
    key: &str,
    secret: &Option<Secret>,
) -> Result<Option<String>> {
    let Some(secret) = secret else { return Ok(None) };
    match host.secret(secret).await {
        Ok(value) => Ok(Some(value.text.trim().into())),
        Err(error) => Err(config_error(format_args!("`{key}`: {error}"))),
    }
}

pub(crate) fn config_error(reason: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Config, format!("[telegram]: {reason}"))
}

/// Checks the URL under a key, and returns it without a slash at its end.
pub(crate) fn base_url(key: &str, text: &str) -> Result<String> {
    match url::Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") && url.query().is_none() => {
            Ok(url.as_str().trim_end_matches('/').into())
        }
        _ => Err(config_error(format_args!(
            "`{key}` must be a URL that starts with https:// or http://, and has no query"
        ))),
    }
}
