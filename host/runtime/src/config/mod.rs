//! The operator's configuration: the config file, and `--plugin` and `--grant` on top of it.

mod limits;
mod plugin;
mod values;

use std::{
    collections::BTreeMap,
    fs,
    num::NonZeroU64,
    path::{Path, PathBuf},
};

pub(crate) use limits::Limits;
pub(crate) use plugin::PluginConfig;
use serde::Deserialize;
use toolcell_sandbox::{Durability, Retention, Settings};

use self::values::Time;
use crate::{Error, Result, error::suggestion};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    #[serde(deserialize_with = "values::durability")]
    durability: Durability,
    pub(crate) limits: Limits,
    sandbox: SandboxConfig,
    pub(crate) plugins: BTreeMap<String, PluginConfig>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SandboxConfig {
    protected: Option<Vec<String>>,
    hidden: Option<Vec<String>>,
    keep_revisions: Option<NonZeroU64>,
    keep_for: Option<Time>,
    expire_after: Option<Time>,
}

impl Config {
    /// Reads a config file. Paths in it are relative to its directory.
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).map_err(|error| {
            Error::config(format!("can't read the config {}: {error}", path.display()))
        })?;
        let mut config = Self::parse(&decode(&bytes), &path.display().to_string())?;
        for source in config.plugins.values_mut().filter_map(|plugin| plugin.source.as_mut()) {
            *source = path.parent().unwrap_or(Path::new("")).join(&source);
        }
        Ok(config)
    }

    /// `origin` is what errors call the text.
    pub(crate) fn parse(text: &str, origin: &str) -> Result<Self> {
        let mut config: Self = toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            Error::config(format!(
                "{origin}, line {}: {}",
                before.matches('\n').count() + 1,
                explain(&error)
            ))
        })?;
        config.limits.check().map_err(|why| Error::config(format!("{origin}: {why}")))?;
        for source in config.plugins.values_mut().filter_map(|plugin| plugin.source.as_mut()) {
            if let (Ok(rest), Some(home)) = (source.strip_prefix("~"), dirs::home_dir()) {
                *source = home.join(rest);
            }
        }
        Ok(config)
    }

    /// What the state is opened with. `private` are the paths that no sandbox may see.
    pub(crate) fn settings(&self, private: Vec<PathBuf>) -> Settings {
        let (defaults, own) = (Settings::default(), &self.sandbox);
        Settings {
            limits: self.limits.of_state(),
            durability: self.durability,
            retention: Retention {
                keep_revisions: own
                    .keep_revisions
                    .map_or(defaults.retention.keep_revisions, u64::from),
                keep_for: own.keep_for.map_or(defaults.retention.keep_for, |time| time.0),
                expire_after: own.expire_after.map(|time| time.0),
            },
            protected: own.protected.clone().unwrap_or(defaults.protected),
            hidden: own.hidden.clone().unwrap_or(defaults.hidden),
            protected_paths: self
                .plugins
                .values()
                .filter_map(|plugin| plugin.source.clone())
                .collect(),
            hidden_paths: private,
        }
    }
}

/// Takes the file as an editor may have saved it: with a byte order mark, as UTF-16, or in the
/// Windows code page.
fn decode(bytes: &[u8]) -> String {
    let fallback =
        if str::from_utf8(bytes).is_ok() { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 };
    fallback.decode(bytes).0.into_owned()
}

/// The parser's message, with an unknown key answered by the nearest known one.
fn explain(error: &toml::de::Error) -> String {
    let message = error.message().trim_end();
    let Some((key, known)) =
        message.strip_prefix("unknown field `").and_then(|rest| rest.rsplit_once("`, expected"))
    else {
        return message.to_owned();
    };
    let known: Vec<_> = known.split('`').skip(1).step_by(2).collect();
    match suggestion(key, known.iter().copied()) {
        none if none.is_empty() => {
            format!("unknown key `{key}`; the keys here are {}", known.join(", "))
        }
        nearest => format!("unknown key `{key}`{nearest}"),
    }
}
