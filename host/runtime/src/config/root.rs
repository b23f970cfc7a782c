//! The whole config.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, de::DeserializeOwned};
use toolcell_sandbox::{Durability, Settings};

use super::{
    ConnectionConfig, McpConfig, NetworkConfig, PluginConfig, SandboxConfig, StoreConfig,
    extra::ExtraTables,
    text::{located, read_file},
    tree::{self, Node},
};
use crate::{
    Error, Result,
    names::suggestion,
    policy::{Grants, Limits, Member, Secret, SecretValue, check_limits},
};

/// The top-level keys that are fields of [`Config`].
const KEYS: [&str; 13] = [
    "durability",
    "limits",
    "sandbox",
    "plugins",
    "commands",
    "stores",
    "connections",
    "mcp",
    "network",
    "python",
    "skill_dirs",
    "skills",
    "members",
];

/// The prefix of an entry of `skill_dirs` that is a directory inside each sandbox.
const IN_SANDBOX: &str = "sandbox:";

/// What errors call a config that comes from no file.
const UNNAMED: &str = "the config";

/// A host's configuration. Each field is the key or table of that name in the config file, and the
/// default is what an empty file gives. See the [module](crate::config) for an example.
///
/// A relative path that you set in a field is relative to the working directory.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// Whether a commit waits for the disk.
    #[serde(deserialize_with = "crate::policy::durability")]
    pub durability: Durability,
    /// What calls and sandboxes may use.
    pub limits: Limits,
    /// Hidden and protected files, and retention.
    pub sandbox: SandboxConfig,
    /// The plugins to load, and what any plugin is granted, by the plugin's name.
    pub plugins: BTreeMap<String, PluginConfig>,
    /// WASI programs for the shell, by name.
    pub commands: BTreeMap<String, CommandConfig>,
    /// Stores' backends and retention, by name. `*` stands for every other store.
    pub stores: BTreeMap<String, StoreConfig>,
    /// Servers with their credentials, and programs that are MCP servers, by name.
    pub connections: BTreeMap<String, ConnectionConfig>,
    /// The MCP servers whose tools are offered outside sessions.
    pub mcp: McpConfig,
    /// Certificate authorities and fixed addresses.
    pub network: NetworkConfig,
    /// Packages for the shell's Python.
    pub python: PythonConfig,
    /// Directories to search for skills. `sandbox:PATH` names one inside each sandbox.
    pub skill_dirs: Vec<PathBuf>,
    /// What the components of a skill are granted, by the skill's name.
    pub skills: BTreeMap<String, PluginConfig>,
    /// The rights of each member, by name.
    pub members: BTreeMap<String, Grants>,
    #[serde(skip)]
    extra: ExtraTables,
    #[serde(skip)]
    file: Option<PathBuf>,
}

/// `[commands.NAME]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CommandConfig {
    /// A WASI 0.2 component, or a preview 1 module.
    pub source: PathBuf,
}

/// `[python]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PythonConfig {
    /// A directory of pure Python packages, which sandboxes show at `/packages`.
    pub packages: Option<PathBuf>,
}

impl Config {
    /// Reads a config file. Paths in it are relative to its directory. A host that is given the
    /// result hides the file from its sandboxes.
    ///
    /// # Errors
    /// [`Config`](crate::ErrorKind::Config) if the file can't be read, or as [`Config::parse`].
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_text(&read_file(path, UNNAMED)?, Some(path))
    }

    /// Parses a config from TOML. Paths in it are relative to the working directory.
    ///
    /// # Errors
    /// [`Config`](crate::ErrorKind::Config), with the line, for malformed TOML and for an unknown
    /// key or a bad value in a table that is a field here. Unknown top-level keys are checked when
    /// a host is built, since only the builder knows which other tables there may be.
    pub fn parse(text: &str) -> Result<Self> {
        Self::from_text(text, None)
    }

    /// The file that it was loaded from.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// Whether it has the top-level table `name`, which is not one of its fields.
    pub fn has_table(&self, name: &str) -> bool {
        self.extra.contains(name)
    }

    /// Deserializes the top-level table `name`, which is not one of its fields. Returns `None` if
    /// the config has no such table.
    ///
    /// Give a key that holds a credential the type [`Secret`]. A host hides from its sandboxes
    /// every file that a `${file:PATH}` in any table names.
    ///
    /// # Errors
    /// [`Config`](crate::ErrorKind::Config), with the file and the line, if the table does not fit
    /// `T`. If `T` denies unknown fields, the message suggests the nearest known key.
    pub fn table<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.extra.read(name).map_err(|fault| located(&self.origin(), fault))
    }

    /// Reads a secret from one of its tables anew. Unlike [`Host::secret`](crate::Host::secret),
    /// this needs no host, and so can't answer `${callback:NAME}`.
    ///
    /// # Errors
    /// [`Config`](crate::ErrorKind::Config), naming the variable or file that is missing.
    pub fn secret(&self, secret: &Secret) -> Result<SecretValue> {
        self.resolve_secret(secret).read()
    }

    /// Returns one of its [`members`](Self::members).
    ///
    /// # Errors
    /// [`Config`](crate::ErrorKind::Config), with the nearest name, if there is no such member.
    pub fn member(&self, name: &str) -> Result<Arc<Member>> {
        let Some(grants) = self.members.get(name) else {
            let nearest = suggestion(name, self.members.keys().map(String::as_str));
            return Err(Error::config(format!("the config has no [members.{name:.100}]{nearest}")));
        };
        Ok(Arc::new(Member::configured(name, grants.clone())))
    }

    /// Brings a member who was saved with serde up to date. One who came from [`Config::member`]
    /// gets the rights that this config gives them, or none if it no longer has them. Any other
    /// member stays as saved.
    pub fn current_member(&self, saved: Arc<Member>) -> Arc<Member> {
        if !saved.is_configured {
            return saved;
        }
        let grants = self.members.get(saved.name()).cloned().unwrap_or_default();
        Arc::new(Member::configured(saved.name(), grants))
    }

    fn from_text(text: &str, file: Option<&Path>) -> Result<Self> {
        let origin = origin_of(file);
        let entries = tree::parse(text).map_err(|fault| located(&origin, fault))?;
        let (own, extra): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|entry| KEYS.contains(&entry.key.as_str()));
        let mut config: Self = Node::table(own).read().map_err(|fault| located(&origin, fault))?;
        config.extra = ExtraTables(extra.into());
        config.file = file.map(Into::into);
        config.resolve_paths();
        Ok(config)
    }

    /// What errors call it.
    fn origin(&self) -> String {
        origin_of(self.file())
    }

    /// Checks the values that parsing can't, and that code may have set. `other_tables` are the
    /// names of the tables that the program declares.
    pub(crate) fn check(&self, other_tables: &[&str], is_strict: bool) -> Result<()> {
        let origin = self.origin();
        let known = [&KEYS, other_tables].concat();
        self.extra.check_keys(&known, is_strict).map_err(|fault| located(&origin, fault))?;
        check_limits(&self.limits).map_err(|why| Error::config(why).about(&origin))?;
        if let Some((name, _)) = self.skills.iter().find(|(_, skill)| skill.source.is_some()) {
            return Err(Error::config(format!(
                "{origin}: [skills.{name}] takes no `source`; list its directory in `skill_dirs`"
            )));
        }
        Ok(())
    }

    /// Refuses a grant to `plugin` of a connection that does not exist, or that no plugin can use.
    pub(crate) fn check_connections(&self, plugin: &str, granted: &PluginConfig) -> Result<()> {
        for name in granted.connections().iter().filter(|name| *name != "*") {
            let Some(connection) = self.connections.get(name) else {
                let nearest = suggestion(name, self.connections.keys().map(String::as_str));
                return Err(Error::config(format!(
                    "`{plugin}` is granted the connection `{name}`, and the config has no [connections.{name}]{nearest}"
                )));
            };
            if connection.command.is_some() {
                return Err(Error::config(format!(
                    "`{plugin}` is granted the connection `{name}`, which is a program; grant it that server's tools instead, as `tools = [\"{name}__TOOL\"]`"
                )));
            }
        }
        Ok(())
    }

    /// Gives each store that needs a directory and has none its default, in the state directory.
    pub(crate) fn assign_store_dirs(&mut self, state_dir: Option<&Path>) -> Result<()> {
        let mut owners = BTreeMap::new();
        for (name, store) in &mut self.stores {
            let invalid = |why: &str| Error::config(format!("[stores.{name}]: {why}"));
            let keeps_files = store.backend() == super::FILES;
            if store.dir.is_none() && (keeps_files || store.native) {
                let in_memory = || invalid("in a host that lives in memory, it needs `dir`");
                store.dir = Some(state_dir.ok_or_else(in_memory)?.join("stores").join(name));
            }
            if keeps_files && let Some(other) = owners.insert(store.dir.clone(), name) {
                return Err(invalid(&format!(
                    "the store `{other}` has the same `dir`; give each its own"
                )));
            }
        }
        Ok(())
    }

    /// The entries of `skill_dirs` that are directories of the host.
    pub(crate) fn host_skill_dirs(&self) -> impl Iterator<Item = &PathBuf> {
        self.skill_dirs.iter().filter(|dir| in_sandbox(dir).is_none())
    }

    /// The entries of `skill_dirs` that are inside each sandbox, without their prefix.
    pub(crate) fn sandbox_skill_dirs(&self) -> Vec<String> {
        self.skill_dirs.iter().filter_map(|dir| in_sandbox(dir)).map(String::from).collect()
    }

    /// Returns a copy of `secret` whose files' paths are relative to the config file.
    pub(crate) fn resolve_secret(&self, secret: &Secret) -> Secret {
        let mut secret = secret.clone();
        secret.resolve_paths(|path| resolve(self.file(), path));
        secret
    }

    fn resolve_paths(&mut self) {
        let file = self.file.clone();
        let resolve = |path: &mut PathBuf| resolve(file.as_deref(), path);
        self.code_paths_mut().for_each(resolve);
        for store in self.stores.values_mut() {
            store.dir.iter_mut().for_each(resolve);
            store.secrets_mut().for_each(|secret| secret.resolve_paths(resolve));
        }
        for connection in self.connections.values_mut() {
            connection.cwd.iter_mut().for_each(resolve);
            connection.secrets_mut().for_each(|secret| secret.resolve_paths(resolve));
        }
    }

    /// The paths that code and trusted certificates are loaded from.
    fn code_paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let plugins = self.plugins.values_mut().chain(self.skills.values_mut());
        plugins
            .flat_map(PluginConfig::paths_mut)
            .chain(self.commands.values_mut().map(|command| &mut command.source))
            .chain(self.skill_dirs.iter_mut().filter(|dir| in_sandbox(dir).is_none()))
            .chain(self.connections.values_mut().flat_map(ConnectionConfig::code_paths_mut))
            .chain(self.stores.values_mut().flat_map(|store| &mut store.ca_file))
            .chain(&mut self.network.ca_file)
            .chain(&mut self.python.packages)
    }

    /// The files that secrets are read from.
    fn secret_files(&mut self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for secret in self.extra.secrets() {
            files.extend(self.resolve_secret(&secret).files().cloned());
        }
        let of_connections = self.connections.values_mut().flat_map(ConnectionConfig::secrets_mut);
        let of_stores = self.stores.values_mut().flat_map(StoreConfig::secrets_mut);
        for secret in of_connections.chain(of_stores) {
            files.extend(secret.files().cloned());
        }
        files
    }

    /// Returns what the state is opened with. No sandbox may change a path that the config loads
    /// code from, or see the config's file or one that it reads a secret from.
    ///
    /// It changes nothing. It takes `&mut self` to share its lists of paths with `resolve_paths`.
    pub(crate) fn settings(&mut self) -> Settings {
        let mut protected_paths: Vec<_> = self.code_paths_mut().map(|path| path.clone()).collect();
        protected_paths.extend(self.connections.values().flat_map(ConnectionConfig::code_files));
        let mut hidden_paths = self.secret_files();
        hidden_paths.extend(self.file.clone());
        let mut store_dirs = Vec::new();
        for store in self.stores.values() {
            // The host's own shell runs in a native store's directory, so that may hold code.
            let list = if store.native { &mut protected_paths } else { &mut store_dirs };
            list.extend(store.dir.clone());
        }
        let sandbox = self.sandbox.clone();
        Settings {
            limits: self.limits.for_state(),
            durability: self.durability,
            retention: sandbox.retention(),
            protected: sandbox.protected,
            also_protected: sandbox.also_protected,
            not_protected: sandbox.not_protected,
            hidden: sandbox.hidden,
            also_hidden: sandbox.also_hidden,
            not_hidden: sandbox.not_hidden,
            protected_paths,
            program_dirs: self.connections.values().flat_map(|own| own.cwd.clone()).collect(),
            hidden_paths,
            store_dirs,
            stores: self.stores.iter().map(|(name, own)| (name.clone(), own.settings())).collect(),
        }
    }
}

fn origin_of(file: Option<&Path>) -> String {
    file.map_or_else(|| UNNAMED.into(), |file| file.display().to_string())
}

/// Returns the path inside the sandbox, if `dir` is written as `sandbox:PATH`.
fn in_sandbox(dir: &Path) -> Option<&str> {
    dir.to_str()?.strip_prefix(IN_SANDBOX)
}

/// Expands a leading `~`, and joins a relative `path` to the directory of the config's `file`.
fn resolve(file: Option<&Path>, path: &mut PathBuf) {
    if let (Ok(rest), Some(home)) = (path.strip_prefix("~"), dirs::home_dir()) {
        *path = home.join(rest);
    }
    if let Some(dir) = file.and_then(Path::parent) {
        *path = dir.join(&path);
    }
}
