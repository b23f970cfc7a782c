//! `[plugins.NAME]`, and grants given one at a time.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::Deserialize;
use toml::{Table, Value};
use toolcell_sandbox::PathRules;

use super::text::explain;
use crate::{
    Error, Result,
    names::suggestion,
    policy::{Access, HostPattern, Rights, Size, Time},
};

pub(crate) const OCI: &str = "oci://";

const LISTS: [&str; 7] = ["stores", "hosts", "connections", "tools", "commands", "env", "replaces"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PluginConfig {
    /// A file, or a place in a registry.
    pub(crate) source: Option<PathBuf>,
    pub(crate) digest: Option<String>,
    pub(crate) policy: Option<PathBuf>,
    pub(crate) files: Option<Access>,
    stores: Option<Vec<String>>,
    tools: Option<Vec<String>>,
    pub(super) commands: Option<Vec<String>>,
    pub(crate) hosts: Option<Vec<HostPattern>>,
    pub(super) connections: Option<Vec<String>>,
    pub(crate) env: Option<Vec<String>>,
    pub(crate) replaces: Option<Vec<String>>,
    pub(crate) config: Table,
    pub(crate) timeout: Option<Time>,
    pub(crate) memory: Option<Size>,
    /// The text of the policy that it was installed with, which `policy` replaces.
    #[serde(skip)]
    pub(crate) installed_policy: Option<String>,
    /// These two come only from a policy.
    #[serde(skip)]
    pub(super) denied_hosts: Vec<HostPattern>,
    #[serde(skip)]
    pub(super) paths: Option<Arc<PathRules>>,
}

impl PluginConfig {
    pub(crate) fn parse(toml: &str) -> Result<Self> {
        toml::from_str(toml).map_err(|error| Error::config(explain(&error)))
    }

    /// Its `source`, if that is in a registry.
    pub(crate) fn reference(&self) -> Option<&str> {
        self.source.as_deref().and_then(Path::to_str).filter(|source| source.starts_with(OCI))
    }

    /// Its `source`, if that is a file.
    pub(crate) fn file(&self) -> Option<&Path> {
        self.source.as_deref().filter(|_| self.reference().is_none())
    }

    pub(crate) fn connections(&self) -> &[String] {
        self.connections.as_deref().unwrap_or_default()
    }

    pub(crate) fn rights(&self) -> Rights {
        Rights {
            files: self.files.unwrap_or_default(),
            stores: self.stores.clone().unwrap_or_default(),
            tools: self.tools.clone().unwrap_or_default(),
            commands: self.commands.clone().unwrap_or_default(),
            hosts: self.hosts.clone().unwrap_or_default(),
            connections: self.connections().into(),
            denied_hosts: self.denied_hosts.clone(),
            paths: self.paths.clone(),
        }
    }

    /// The `config` table, as guests get it.
    pub(crate) fn config_json(&self) -> String {
        to_json(&Value::Table(self.config.clone())).to_string()
    }

    /// Takes from `defaults` the keys that are not set.
    pub(crate) fn fill_in(&mut self, defaults: Self) {
        self.files = self.files.or(defaults.files);
        self.stores = self.stores.take().or(defaults.stores);
        self.tools = self.tools.take().or(defaults.tools);
        self.commands = self.commands.take().or(defaults.commands);
        self.hosts = self.hosts.take().or(defaults.hosts);
        self.connections = self.connections.take().or(defaults.connections);
        self.env = self.env.take().or(defaults.env);
        self.replaces = self.replaces.take().or(defaults.replaces);
        self.config = defaults.config.into_iter().chain(std::mem::take(&mut self.config)).collect();
        (self.timeout, self.memory) =
            (self.timeout.or(defaults.timeout), self.memory.or(defaults.memory));
    }

    /// Lists and the `config` table are added to; other keys are replaced.
    pub(crate) fn merge(&mut self, more: Self) {
        self.files = more.files.or(self.files);
        self.stores.get_or_insert_default().extend(more.stores.into_iter().flatten());
        self.tools.get_or_insert_default().extend(more.tools.into_iter().flatten());
        self.commands.get_or_insert_default().extend(more.commands.into_iter().flatten());
        self.hosts.get_or_insert_default().extend(more.hosts.into_iter().flatten());
        self.connections.get_or_insert_default().extend(more.connections.into_iter().flatten());
        self.env.get_or_insert_default().extend(more.env.into_iter().flatten());
        self.replaces.get_or_insert_default().extend(more.replaces.into_iter().flatten());
        self.config.extend(more.config);
        (self.timeout, self.memory) = (more.timeout.or(self.timeout), more.memory.or(self.memory));
        (self.digest, self.policy) =
            (more.digest.or(self.digest.take()), more.policy.or(self.policy.take()));
    }

    /// Reads `PLUGIN.KEY=VALUE`, where the plugin is one of those `known`.
    pub(crate) fn for_one_of(grant: &str, known: &[String]) -> Result<(String, Self)> {
        let invalid = |why: &str| Error::config(format!("the grant `{grant}`: {why}"));
        // A skill's components go by `skills.NAME`, and a store's backend by `stores.NAME`.
        let rest = |name: &String| {
            Some((name.clone(), grant.trim().strip_prefix(name)?.strip_prefix('.')?))
        };
        match (
            known.iter().find_map(rest),
            grant.split_once('=').and_then(|(path, _)| path.trim().split_once('.')),
        ) {
            (Some((plugin, rest)), Some(_)) => {
                Ok((plugin, Self::of_pair(rest).map_err(|why| invalid(&why))?))
            }
            (None, Some((plugin, _))) => {
                let nearest = suggestion(plugin, known.iter().map(String::as_str));
                Err(invalid(&format!(
                    "the plugins are {:.1000}, and not `{plugin}`{nearest}",
                    known.join(", ")
                )))
            }
            (_, None) => Err(invalid("write it as PLUGIN.KEY=VALUE, such as report.files=write")),
        }
    }

    /// Reads `KEY=VALUE`.
    pub(crate) fn of_grant(grant: &str) -> Result<Self> {
        Self::of_pair(grant).map_err(|why| Error::config(format!("the grant `{grant}`: {why}")))
    }

    fn of_pair(pair: &str) -> Result<Self, String> {
        let (key, value) =
            pair.split_once('=').ok_or("write it as KEY=VALUE, such as files=write")?;
        let (key, value) = (key.trim(), value.trim());
        // A shell has taken the quotes off, so what is not TOML is text.
        let value = match (key, value.parse::<Value>()) {
            ("source", _) => return Err("name a plugin's file with --plugin".into()),
            (_, Ok(list @ Value::Array(_))) if LISTS.contains(&key) => list,
            _ if LISTS.contains(&key) => {
                let bare = value
                    .strip_prefix('[')
                    .and_then(|list| list.strip_suffix(']'))
                    .unwrap_or(value);
                Vec::from_iter(bare.split(',').map(|item| item.trim().trim_matches('"'))).into()
            }
            (_, parsed) => parsed.unwrap_or_else(|_| value.into()),
        };
        let single = |key: &str, value| Value::Table(Table::from_iter([(key.to_owned(), value)]));
        let table = match key.split_once('.') {
            Some((key, inner)) => single(key, single(inner, value)),
            None => single(key, value),
        };
        table.try_into().map_err(|error| explain(&error))
    }
}

pub(crate) fn to_json(value: &Value) -> serde_json::Value {
    match value {
        Value::Table(table) => {
            table.iter().map(|(key, value)| (key.as_str(), to_json(value))).collect()
        }
        Value::Array(items) => items.iter().map(to_json).collect(),
        Value::Datetime(time) => time.to_string().into(),
        scalar => serde_json::json!(scalar),
    }
}
