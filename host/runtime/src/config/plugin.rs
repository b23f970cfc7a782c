//! `[plugins.NAME]`, and grants given one at a time.

use std::path::PathBuf;

use serde::Deserialize;
use toml::{Table, Value};

use super::{
    Config, explain,
    values::{Size, Time},
};
use crate::{Access, Error, Result, error::suggestion, grant::Rights, net::HostPattern};

const LISTS: [&str; 5] = ["stores", "hosts", "connections", "tools", "commands"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PluginConfig {
    pub(crate) source: Option<PathBuf>,
    pub(crate) files: Option<Access>,
    stores: Option<Vec<String>>,
    tools: Option<Vec<String>>,
    pub(super) commands: Option<Vec<String>>,
    pub(crate) hosts: Vec<HostPattern>,
    pub(crate) connections: Vec<String>,
    pub(crate) config: Table,
    pub(crate) timeout: Option<Time>,
    pub(crate) memory: Option<Size>,
}

impl PluginConfig {
    pub(crate) fn rights(&self) -> Rights {
        Rights {
            files: self.files.unwrap_or_default(),
            stores: self.stores.clone().unwrap_or_default(),
            tools: self.tools.clone().unwrap_or_default(),
            commands: self.commands.clone().unwrap_or_default(),
            hosts: self.hosts.clone(),
            connections: self.connections.clone(),
        }
    }

    /// The `config` table, as guests get it.
    pub(crate) fn config_json(&self) -> String {
        to_json(&Value::Table(self.config.clone())).to_string()
    }

    /// Takes from `defaults` the keys that are not set.
    pub(crate) fn fill_in(&mut self, defaults: &str) -> Result<()> {
        let defaults: Self =
            toml::from_str(defaults).map_err(|error| Error::config(explain(&error)))?;
        self.files = self.files.or(defaults.files);
        self.stores = self.stores.take().or(defaults.stores);
        self.tools = self.tools.take().or(defaults.tools);
        self.commands = self.commands.take().or(defaults.commands);
        self.timeout = self.timeout.or(defaults.timeout);
        Ok(())
    }

    /// Lists and the `config` table are added to; other keys are replaced.
    pub(super) fn merge(&mut self, more: Self) {
        self.files = more.files.or(self.files);
        self.stores.get_or_insert_default().extend(more.stores.into_iter().flatten());
        self.tools.get_or_insert_default().extend(more.tools.into_iter().flatten());
        self.commands.get_or_insert_default().extend(more.commands.into_iter().flatten());
        self.hosts.extend(more.hosts);
        self.connections.extend(more.connections);
        self.config.extend(more.config);
        self.timeout = more.timeout.or(self.timeout);
        self.memory = more.memory.or(self.memory);
    }
}

fn to_json(value: &Value) -> serde_json::Value {
    match value {
        Value::Table(table) => {
            table.iter().map(|(key, value)| (key.as_str(), to_json(value))).collect()
        }
        Value::Array(items) => items.iter().map(to_json).collect(),
        Value::Datetime(time) => time.to_string().into(),
        scalar => serde_json::json!(scalar),
    }
}

impl Config {
    /// Applies `PLUGIN.KEY=VALUE` to one of the plugins in `loaded`.
    pub(crate) fn grant(&mut self, grant: &str, loaded: &[String]) -> Result<()> {
        let invalid = |why: String| Error::config(format!("the grant `{grant}`: {why}"));
        let parts = grant.split_once('=').and_then(|(path, value)| {
            // A skill's components go by `skills.NAME`.
            let known = loaded.iter().find_map(|name| {
                Some((name.as_str(), path.trim().strip_prefix(name)?.strip_prefix('.')?))
            });
            Some((known.or(path.trim().split_once('.'))?, value.trim()))
        });
        let ((plugin, key), value) = parts.ok_or_else(|| {
            invalid("write it as PLUGIN.KEY=VALUE, such as report.files=write".into())
        })?;
        if !loaded.iter().any(|name| name == plugin) {
            let nearest = suggestion(plugin, loaded.iter().map(String::as_str));
            return Err(invalid(format!(
                "the plugins are {}, and not `{plugin}`{nearest}",
                loaded.join(", ")
            )));
        }
        // A shell has taken the quotes off, so what is not TOML is text.
        let value = match (key, value.parse::<Value>()) {
            ("source", _) => return Err(invalid("name a plugin's file with --plugin".into())),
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
        let more = table.try_into().map_err(|error| invalid(explain(&error)))?;
        self.plugins.entry(plugin.into()).or_default().merge(more);
        Ok(())
    }
}
