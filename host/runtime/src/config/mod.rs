//! The operator's configuration: the config file, and `--plugin` and `--grant` on top of it.

mod backends;
mod network;
mod plugin;
#[expect(missing_docs, reason = "it is public only through `layers`")]
mod provider;
mod secrets;
mod store;
mod text;
mod wassette;

use std::{
    collections::BTreeMap,
    fs,
    num::NonZeroU64,
    path::{Path, PathBuf},
};

pub(crate) use network::ConnectionConfig;
pub(crate) use plugin::{OCI, PluginConfig, to_json};
pub use provider::{ProviderConfig, ProviderCredentials};
pub(crate) use secrets::Secrets;
use serde::{Deserialize, de::IgnoredAny};
pub(crate) use store::{COMMAND, FILES, REDIS, SQLITE, StoreConfig};
pub(crate) use text::{decode_file, parse_toml};
use toolcell_sandbox::{Durability, Retention, Settings};
pub(crate) use wassette::read_policy;

use self::network::{McpConfig, NetworkConfig};
use crate::{
    Error, Result,
    names::suggestion,
    policy::{Limits, Template, Time},
};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    #[serde(deserialize_with = "crate::policy::durability")]
    durability: Durability,
    pub(crate) limits: Limits,
    sandbox: SandboxConfig,
    pub(crate) plugins: BTreeMap<String, PluginConfig>,
    pub(crate) commands: BTreeMap<String, CommandConfig>,
    pub(crate) stores: BTreeMap<String, StoreConfig>,
    pub(crate) connections: BTreeMap<String, ConnectionConfig>,
    pub(crate) mcp: McpConfig,
    pub(crate) network: NetworkConfig,
    pub(crate) python: PythonConfig,
    pub(crate) skill_dirs: Vec<PathBuf>,
    /// Moved into `plugins` once it is parsed, as `skills.NAME`.
    skills: BTreeMap<String, PluginConfig>,
    /// These four are read by the crates above, from `source`.
    #[serde(rename = "agents")]
    _agents: IgnoredAny,
    #[serde(rename = "sessions")]
    _sessions: IgnoredAny,
    #[serde(rename = "server")]
    _server: IgnoredAny,
    #[serde(rename = "members")]
    _members: IgnoredAny,
    pub(crate) providers: BTreeMap<String, ProviderConfig>,
    pub(crate) telegram: Secrets,
    pub(crate) cluster: Option<Secrets>,
    /// The text, and what errors call it.
    #[serde(skip)]
    pub(crate) source: (String, String),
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
    also_protected: Vec<String>,
    also_hidden: Vec<String>,
    not_protected: Vec<String>,
    not_hidden: Vec<String>,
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
        let mut config =
            Self::parse(&decode_file(&bytes, path.display())?, &path.display().to_string())?;
        config.change_paths(|own| *own = path.parent().unwrap_or(Path::new("")).join(&own));
        Ok(config)
    }

    /// `origin` is what errors call the text.
    pub(crate) fn parse(text: &str, origin: &str) -> Result<Self> {
        let mut config: Self = parse_toml(text, origin)?;
        config.source = (text.into(), origin.into());
        config.limits.check().map_err(|why| Error::config(format!("{origin}: {why}")))?;
        for (name, skill) in std::mem::take(&mut config.skills) {
            if skill.source.is_some() {
                return Err(Error::config(format!(
                    "{origin}: [skills.{name}] takes no `source`; list its directory in `skill_dirs`"
                )));
            }
            config.plugins.insert(format!("skills.{name}"), skill);
        }
        config.change_paths(|path| {
            if let (Ok(rest), Some(home)) = (path.strip_prefix("~"), dirs::home_dir()) {
                *path = home.join(rest);
            }
        });
        Ok(config)
    }

    fn change_paths(&mut self, change: impl Fn(&mut PathBuf)) {
        self.host_paths().for_each(&change);
        self.secret_files().for_each(&change);
        self.stores.values_mut().flat_map(|store| &mut store.dir).for_each(&change);
        self.connections.values_mut().flat_map(|own| &mut own.cwd).for_each(&change);
    }

    /// Refuses a grant of a connection that does not exist, or that no plugin can use.
    pub(crate) fn check_connections<'a>(
        &'a self,
        more: impl Iterator<Item = (&'a String, &'a PluginConfig)>,
    ) -> Result<()> {
        for (plugin, own) in self.plugins.iter().chain(more) {
            let is_unknown = |name: &&String| *name != "*" && !self.connections.contains_key(*name);
            if let Some(name) = own.connections().iter().find(is_unknown) {
                let nearest = suggestion(name, self.connections.keys().map(String::as_str));
                return Err(Error::config(format!(
                    "`{plugin}` is granted the connection `{name}`, and the config has no [connections.{name}]{nearest}"
                )));
            }
            let is_program = |name: &&String| {
                self.connections.get(*name).is_some_and(|own| own.command.is_some())
            };
            if let Some(name) = own.connections().iter().find(is_program) {
                return Err(Error::config(format!(
                    "`{plugin}` is granted the connection `{name}`, which is a program; grant it that server's tools instead, as `tools = [\"{name}__TOOL\"]`"
                )));
            }
        }
        Ok(())
    }

    /// The files that no sandbox may see.
    pub(crate) fn secret_files(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let of_connections = self.connections.values_mut().flat_map(ConnectionConfig::templates);
        let of_stores =
            self.stores.values_mut().flat_map(|own| own.url.iter_mut().chain(&mut own.password));
        let above = self.cluster.iter_mut().chain([&mut self.telegram]);
        let above = above.flat_map(|secrets| secrets.0.values_mut());
        let of_providers = self.providers.values_mut().flat_map(ProviderConfig::templates);
        of_connections.chain(of_stores).chain(of_providers).chain(above).flat_map(Template::files)
    }

    /// Takes out the directories of skills that lie inside sandboxes.
    pub(crate) fn take_sandbox_skill_dirs(&mut self) -> Vec<String> {
        let inside = |dir: &Path| Some(dir.to_str()?.strip_prefix(IN_SANDBOX)?.to_owned());
        let dirs = self.skill_dirs.extract_if(.., |dir| inside(dir).is_some());
        dirs.filter_map(|dir| inside(&dir)).collect()
    }

    /// What code and trust are loaded from, which no sandbox may change.
    pub(crate) fn host_paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let plugins = self.plugins.values_mut().flat_map(|plugin| {
            let is_file = plugin.file().is_some();
            plugin.source.iter_mut().filter(move |_| is_file).chain(&mut plugin.policy)
        });
        let commands = self.commands.values_mut().map(|command| &mut command.source);
        let skills =
            self.skill_dirs.iter_mut().filter(|dir| !dir.to_string_lossy().starts_with(IN_SANDBOX));
        let network = self.connections.values_mut().flat_map(ConnectionConfig::host_paths);
        let of_stores = self.stores.values_mut().flat_map(|own| &mut own.ca_file);
        let network = network.chain(of_stores).chain(&mut self.network.ca_file);
        plugins.chain(commands).chain(skills).chain(network).chain(&mut self.python.packages)
    }

    /// What the state is opened with, given the paths that no sandbox may change, and may see.
    pub(crate) fn settings(
        &self,
        mut protected_paths: Vec<PathBuf>,
        hidden_paths: Vec<PathBuf>,
    ) -> Settings {
        let own = &self.sandbox;
        let dirs = |native| {
            self.stores
                .values()
                .filter(move |store| store.native == native)
                .flat_map(|store| store.dir.clone())
        };
        // The host runs what is in these.
        protected_paths.extend(dirs(true));
        protected_paths.extend(self.connections.values().flat_map(ConnectionConfig::code_files));
        Settings {
            limits: self.limits.of_state(),
            durability: self.durability,
            retention: Retention {
                keep_revisions: own.keep_revisions.map(u64::from),
                keep_for: own.keep_for.map(|time| time.0),
                expire_after: own.expire_after.map(|time| time.0),
            },
            protected: own.protected.clone(),
            also_protected: own.also_protected.clone(),
            not_protected: own.not_protected.clone(),
            hidden: own.hidden.clone(),
            also_hidden: own.also_hidden.clone(),
            not_hidden: own.not_hidden.clone(),
            protected_paths,
            program_dirs: self.connections.values().flat_map(|own| own.cwd.clone()).collect(),
            hidden_paths,
            store_dirs: dirs(false).collect(),
            stores: self
                .stores
                .iter()
                .map(|(name, store)| (name.clone(), store.settings()))
                .collect(),
        }
    }
}
