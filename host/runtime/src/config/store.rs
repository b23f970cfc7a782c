//! `[stores.NAME]`.

use std::{
    num::{NonZeroU32, NonZeroU64},
    path::PathBuf,
};

use serde::Deserialize;
use serde_json::{Map, Value};
use toolcell_sandbox::{OTHER_STORES, StoreSettings};

use super::PluginConfig;
use crate::{
    Error, Result,
    names::suggestion,
    policy::{Access, HostPattern, Secret, Size, Time},
};

pub(crate) const SQLITE: &str = "sqlite";
pub(crate) const FILES: &str = "files";
pub(crate) const REDIS: &str = "redis";
pub(crate) const COMMAND: &str = "command";

/// `[stores.NAME]`: where a store is kept, and for how long. Each backend takes only some of the
/// keys, and refuses the others.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct StoreConfig {
    /// `sqlite`, `files`, `redis`, `command` or a plugin's name. Default: `sqlite`.
    pub backend: Option<String>,
    /// Keeps only this many of the newest entries.
    pub max_entries: Option<NonZeroU64>,
    /// Keeps only the entries written in this many days.
    pub ttl_days: Option<NonZeroU32>,
    /// The directory that the backend works in.
    pub dir: Option<PathBuf>,
    /// The backend's server, such as `redis://127.0.0.1:6379`.
    pub url: Option<Secret>,
    /// The server's password.
    pub password: Option<Secret>,
    /// More certificate authorities to trust for the server.
    pub ca_file: Option<PathBuf>,
    /// The number of the Redis database.
    pub database: Option<u32>,
    /// The `command` backend's line that prints a value.
    pub get: Option<String>,
    /// The `command` backend's line that stores a value.
    pub put: Option<String>,
    /// The `command` backend's line that deletes a key.
    pub delete: Option<String>,
    /// The `command` backend's line that lists keys.
    pub list: Option<String>,
    /// The `command` backend's line that deletes old entries.
    pub prune: Option<String>,
    /// Runs those lines in the host's own shell, without isolation.
    pub native: bool,
    /// What a plugin that is the backend may do with files.
    pub files: Option<Access>,
    /// The hosts that the backend may reach, beside that of `url`.
    pub hosts: Vec<HostPattern>,
    /// The connections that a plugin that is the backend may use.
    pub connections: Vec<String>,
    /// Settings that a plugin that is the backend reads as JSON.
    pub config: Map<String, Value>,
    /// How long one operation may take. Default: 10 seconds.
    pub timeout: Option<Time>,
    /// Replaces `limits.memory` for the backend.
    pub memory: Option<Size>,
}

impl StoreConfig {
    /// Whether its backend is `sqlite`, `files` or `command`, which keep data on this machine.
    pub fn is_local(&self) -> bool {
        [SQLITE, FILES, COMMAND].contains(&self.backend())
    }

    /// The backend's name. The built-in names are in lower case however the config spells them.
    pub(crate) fn backend(&self) -> &str {
        let named = self.backend.as_deref().unwrap_or(SQLITE);
        [SQLITE, FILES, REDIS, COMMAND]
            .into_iter()
            .find(|own| own.eq_ignore_ascii_case(named))
            .unwrap_or(named)
    }

    pub(super) fn settings(&self) -> StoreSettings {
        StoreSettings {
            has_backend: self.backend() != SQLITE,
            max_entries: self.max_entries.map(Into::into),
            ttl_days: self.ttl_days.map(Into::into),
        }
    }

    fn lines(&self) -> [(&'static str, &Option<String>); 5] {
        let Self { get, put, delete, list, prune, .. } = self;
        [("get", get), ("put", put), ("delete", delete), ("list", list), ("prune", prune)]
    }

    pub(super) fn secrets_mut(&mut self) -> impl Iterator<Item = &mut Secret> {
        self.url.iter_mut().chain(&mut self.password)
    }

    /// Checks the table of the store `name`. `plugins` are the plugins that could be its backend.
    pub(crate) fn check(&self, name: &str, plugins: &[String]) -> Result<()> {
        let checked = self.check_name(name).and_then(|()| self.check_keys(plugins));
        checked.map_err(|why| Error::config(format!("[stores.{name}]: {why}")))
    }

    fn check_name(&self, name: &str) -> Result<(), String> {
        let backend = self.backend();
        if name != OTHER_STORES {
            toolcell_sandbox::check_name("store", name).map_err(|error| error.to_string())
        } else if [FILES, COMMAND].contains(&backend) {
            Err(format!("the backend `{backend}` keeps one store; name that"))
        } else {
            Ok(())
        }
    }

    /// Refuses a key that its backend would ignore, and the lack of one that it needs.
    fn check_keys(&self, plugins: &[String]) -> Result<(), String> {
        const LINES: [&str; 4] = ["get", "put", "delete", "list"];
        let (takes, needs): (&[&str], &[&str]) = match self.backend() {
            SQLITE => (&[], &[]),
            FILES => (&["dir", "timeout", "memory"], &[]),
            REDIS => (&["password", "ca_file", "database", "timeout", "memory"], &["url"]),
            COMMAND if self.native => (&["prune", "native", "dir", "timeout", "memory"], &LINES),
            COMMAND => (&["prune", "dir", "hosts", "timeout", "memory"], &LINES),
            plugin if plugins.iter().any(|loaded| loaded == plugin) => (
                &[
                    "dir",
                    "url",
                    "password",
                    "ca_file",
                    "files",
                    "hosts",
                    "connections",
                    "config",
                    "timeout",
                    "memory",
                ],
                &[],
            ),
            unknown => {
                let known = [SQLITE, FILES, REDIS, COMMAND]
                    .into_iter()
                    .chain(plugins.iter().map(String::as_str));
                return Err(format!(
                    "`backend` is sqlite, files, redis, command or a plugin's name, and not `{unknown}`{}",
                    suggestion(unknown, known)
                ));
            }
        };
        let others = [
            ("dir", self.dir.is_some()),
            ("url", self.url.is_some()),
            ("password", self.password.is_some()),
            ("ca_file", self.ca_file.is_some()),
            ("database", self.database.is_some()),
            ("native", self.native),
            ("files", self.files.is_some()),
            ("hosts", !self.hosts.is_empty()),
            ("connections", !self.connections.is_empty()),
            ("config", !self.config.is_empty()),
            ("timeout", self.timeout.is_some()),
            ("memory", self.memory.is_some()),
        ];
        let all = self.lines().map(|(key, line)| (key, line.is_some())).into_iter().chain(others);
        let given: Vec<_> = all.filter_map(|(key, is_given)| is_given.then_some(key)).collect();
        let backend = self.backend();
        if let Some(key) = given.iter().find(|key| !takes.contains(key) && !needs.contains(key)) {
            return Err(format!(
                "`{key}` means nothing to the backend `{backend}`; remove it, or set `backend`"
            ));
        }
        if let Some(key) = needs.iter().find(|key| !given.contains(key)) {
            return Err(format!("the backend `{backend}` needs `{key}`"));
        }
        if backend == COMMAND && self.prune.is_none() && self.settings().has_retention() {
            return Err("`max_entries` and `ttl_days` need a `prune` line".into());
        }
        Ok(())
    }

    /// Adds the store's grants and settings to `plugin`, the table of its backend's plugin.
    pub(crate) fn for_backend(&self, mut plugin: PluginConfig) -> PluginConfig {
        let has_files = self.dir.is_some() || [FILES, COMMAND].contains(&self.backend());
        let mut own = PluginConfig {
            files: self.files.or(has_files.then_some(Access::Write)),
            hosts: Some(self.hosts.clone()),
            connections: Some(self.connections.clone()),
            config: self.config.clone(),
            timeout: self.timeout,
            memory: self.memory,
            ..PluginConfig::default()
        };
        if let Some(number) = self.database {
            own.config.insert("database".into(), number.into());
        }
        if self.backend() == COMMAND {
            for (key, line) in self.lines() {
                if let Some(line) = line {
                    // A shell would take the CR of a file saved with CRLF for part of a word.
                    own.config.insert(key.into(), line.replace("\r\n", "\n").into());
                }
            }
            own.config.insert("native".into(), self.native.into());
            own.config.insert("rolls_back".into(), (!self.native && self.hosts.is_empty()).into());
            own.commands = Some(vec!["*".into()]);
        }
        plugin.merge(own);
        plugin
    }
}
