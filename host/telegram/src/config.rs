//! `[telegram]` of the host's config.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, de::IgnoredAny};
use toolcell::{
    Error, ErrorKind, Host, Result,
    layers::{HostExt, Time},
};

use crate::{prompt::AGENT, roles::Role};

const MOST_OBSERVED: usize = 255;

#[derive(Deserialize)]
struct Tables {
    telegram: Option<Settings>,
    #[serde(default)]
    agents: BTreeMap<String, BTreeMap<String, IgnoredAny>>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// The host reads these three, since it must hide their files.
    token: IgnoredAny,
    webhook_secret: IgnoredAny,
    transcription_key: IgnoredAny,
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
            token: IgnoredAny,
            webhook_secret: IgnoredAny,
            transcription_key: IgnoredAny,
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

pub(crate) fn load(host: &Host) -> Result<Option<Settings>> {
    let Tables { telegram, agents } = host.config()?;
    let Some(settings) = telegram else { return Ok(None) };
    if settings.observe > MOST_OBSERVED {
        return Err(unusable(format_args!("`observe` is at most {MOST_OBSERVED}")));
    }
    let given =
        [("model", &settings.model, "model"), ("instructions", &settings.instructions, "prompt")];
    for (own, value, key) in given {
        if value.is_some() && agents.get(AGENT).is_some_and(|agent| agent.contains_key(key)) {
            return Err(unusable(format_args!(
                "`{own}` would have no effect beside `{key}` under [agents.{AGENT}]; keep one of them"
            )));
        }
    }
    Ok(Some(settings))
}

pub(crate) fn unusable(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Config, format!("[telegram]: {why}"))
}

/// Without a slash at its end.
pub(crate) fn base_url(key: &str, text: &str) -> Result<String> {
    let url = url::Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && url.query().is_none());
    let url = url.ok_or_else(|| {
        unusable(format_args!(
            "`{key}` must be a URL that starts with https:// or http://, and has no query"
        ))
    })?;
    Ok(url.as_str().trim_end_matches('/').into())
}
