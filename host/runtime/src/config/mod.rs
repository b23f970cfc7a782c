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
    pub(crate) commands: BTreeMap<String, CommandConfig>,
    pub(crate) python: PythonConfig,
    pub(crate) skill_dirs: Vec<PathBuf>,
    /// Moved into `plugins` once it is parsed, as `skills.NAME`.
    skills: BTreeMap<String, PluginConfig>,
}

/// What a directory of skills that lies inside the sandbox is marked with.
const IN_SANDBOX: &str = "sandbox:";

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CommandConfig {
    pub(crate) source: PathBuf,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PythonConfig {
    pub(crate) packages: Option<PathBuf>,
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
        for source in config.host_paths() {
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
        for (name, skill) in std::mem::take(&mut config.skills) {
            if skill.source.is_some() {
                return Err(Error::config(format!(
                    "{origin}: [skills.{name}] takes no `source`; list its directory in `skill_dirs`"
                )));
            }
            config.plugins.insert(format!("skills.{name}"), skill);
        }
        for source in config.host_paths() {
            if let (Ok(rest), Some(home)) = (source.strip_prefix("~"), dirs::home_dir()) {
                *source = home.join(rest);
            }
        }
        Ok(config)
    }

    /// Takes out the directories of skills that lie inside sandboxes.
    pub(crate) fn take_sandbox_skill_dirs(&mut self) -> Vec<String> {
        let inside = |dir: &Path| Some(dir.to_str()?.strip_prefix(IN_SANDBOX)?.to_owned());
        let dirs = self.skill_dirs.extract_if(.., |dir| inside(dir).is_some());
        dirs.filter_map(|dir| inside(&dir)).collect()
    }

    /// The files and directories that code is loaded from.
    pub(crate) fn host_paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let plugins = self.plugins.values_mut().filter_map(|plugin| plugin.source.as_mut());
        let commands = self.commands.values_mut().map(|command| &mut command.source);
        let skills =
            self.skill_dirs.iter_mut().filter(|dir| !dir.to_string_lossy().starts_with(IN_SANDBOX));
        plugins.chain(commands).chain(skills).chain(&mut self.python.packages)
    }

    /// What the state is opened with, given the paths that no sandbox may change, and may see.
    pub(crate) fn settings(
        &self,
        protected_paths: Vec<PathBuf>,
        hidden_paths: Vec<PathBuf>,
    ) -> Settings {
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
            protected_paths,
            hidden_paths,
        }
    }
}

/// Takes the file as an editor may have saved it: with a byte order mark, as UTF-16, or in the
/// Windows code page.
pub(crate) fn decode(bytes: &[u8]) -> String {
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
