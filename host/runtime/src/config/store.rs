//! `[stores.NAME]`.

use std::{
    num::{NonZeroU32, NonZeroU64},
    path::PathBuf,
};

use serde::Deserialize;
use toml::Table;
use toolcell_sandbox::StoreSettings;

use super::PluginConfig;
use crate::{
    names::suggestion,
    policy::{Access, HostPattern, Size, Template, Time},
};

pub(crate) const SQLITE: &str = "sqlite";
pub(crate) const FILES: &str = "files";
pub(crate) const REDIS: &str = "redis";
pub(crate) const COMMAND: &str = "command";

/// docs/stores.md says what each means.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct StoreConfig {
    backend: Option<String>,
    max_entries: Option<NonZeroU64>,
    ttl_days: Option<NonZeroU32>,
    pub(crate) dir: Option<PathBuf>,
    pub(crate) url: Option<Template>,
    pub(crate) password: Option<Template>,
    pub(crate) ca_file: Option<PathBuf>,
    database: Option<u32>,
    get: Option<String>,
    put: Option<String>,
    delete: Option<String>,
    list: Option<String>,
    prune: Option<String>,
    pub(crate) native: bool,
    files: Option<Access>,
    hosts: Vec<HostPattern>,
    connections: Vec<String>,
    config: Table,
    timeout: Option<Time>,
    memory: Option<Size>,
}

impl StoreConfig {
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

    /// Refuses a key that its backend would ignore, and the lack of one that it needs.
    pub(crate) fn check(&self, plugins: &[String]) -> Result<(), String> {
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
        let given = Vec::from_iter(all.filter_map(|(key, is_given)| is_given.then_some(key)));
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

    /// What its backend is granted and told, on top of what the backend's plugin is.
    pub(crate) fn of_backend(&self, mut plugin: PluginConfig) -> PluginConfig {
        let mut own = PluginConfig::default();
        (own.hosts, own.connections) = (Some(self.hosts.clone()), Some(self.connections.clone()));
        (own.timeout, own.memory, own.config) = (self.timeout, self.memory, self.config.clone());
        let has_files = self.dir.is_some() || [FILES, COMMAND].contains(&self.backend());
        own.files = self.files.or(has_files.then_some(Access::Write));
        own.config.extend(self.database.map(|number| ("database".into(), number.into())));
        if self.backend() == COMMAND {
            // A line that was saved with CRLF is still one that a shell can run.
            let lines = self.lines().into_iter();
            own.config.extend(lines.filter_map(|(key, line)| {
                Some((key.into(), line.as_ref()?.replace("\r\n", "\n").into()))
            }));
            own.config.insert("native".into(), self.native.into());
            own.config.insert("rolls_back".into(), (!self.native && self.hosts.is_empty()).into());
            own.commands = Some(vec!["*".into()]);
        }
        plugin.merge(own);
        plugin
    }
}
