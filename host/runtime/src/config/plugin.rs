//! `[plugins.NAME]` and `[skills.NAME]`.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::Deserialize;
use serde_json::{Map, Value};
use toolcell_sandbox::PathRules;

use crate::policy::{Access, HostPattern, Rights, Size, Time};

/// The prefix of a `source` that is in a registry.
pub(crate) const OCI: &str = "oci://";

/// `[plugins.NAME]`: where a plugin comes from, and what it is granted.
///
/// A right that is `None` is not granted, unless the plugin is bundled or installed. Then it keeps
/// its default, or what was approved when it was installed. In a list, `*` stands for everything.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PluginConfig {
    /// The component's file, or `oci://REGISTRY/REPOSITORY@sha256:…`.
    pub source: Option<PathBuf>,
    /// The `sha256:…` that the component must have.
    pub digest: Option<String>,
    /// A Wassette policy, which grants more.
    pub policy: Option<PathBuf>,
    /// What it may do with files.
    pub files: Option<Access>,
    /// The stores that it may use.
    pub stores: Option<Vec<String>>,
    /// The tools that it may call. `*` stands for those that its caller may call.
    pub tools: Option<Vec<String>>,
    /// The commands that it may run. `*` stands for those that its caller may run.
    pub commands: Option<Vec<String>>,
    /// The hosts that it may reach.
    pub hosts: Option<Vec<HostPattern>>,
    /// The connections whose credentials it may use.
    pub connections: Option<Vec<String>>,
    /// The host's environment variables that it gets.
    pub env: Option<Vec<String>>,
    /// The bundled tools that its own tools of the same name replace.
    pub replaces: Option<Vec<String>>,
    /// Settings that the plugin reads as JSON.
    pub config: Map<String, Value>,
    /// Replaces `limits.timeout`.
    pub timeout: Option<Time>,
    /// Replaces `limits.memory`.
    pub memory: Option<Size>,
    /// The text of the policy that it was installed with. `policy` takes its place.
    #[serde(skip)]
    pub(crate) installed_policy: Option<String>,
    /// This field and `paths` come only from a policy.
    #[serde(skip)]
    pub(crate) denied_hosts: Vec<HostPattern>,
    #[serde(skip)]
    pub(crate) paths: Option<Arc<PathRules>>,
}

impl PluginConfig {
    /// Its `source`, if that is a file and not in a registry.
    pub fn file(&self) -> Option<&Path> {
        if self.reference().is_some() { None } else { self.source.as_deref() }
    }

    /// Its `source`, if that is in a registry.
    pub(crate) fn reference(&self) -> Option<&str> {
        self.source.as_deref().and_then(Path::to_str).filter(|source| source.starts_with(OCI))
    }

    /// The files that it names on this machine.
    pub(super) fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let source = if self.file().is_some() { self.source.as_mut() } else { None };
        source.into_iter().chain(&mut self.policy)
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

    /// The `config` table as a guest gets it, with its keys in order.
    pub(crate) fn config_json(&self) -> String {
        let mut config = Value::Object(self.config.clone());
        config.sort_all_objects();
        config.to_string()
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
        self.timeout = self.timeout.or(defaults.timeout);
        self.memory = self.memory.or(defaults.memory);
        for (key, value) in defaults.config {
            self.config.entry(key).or_insert(value);
        }
    }

    /// Adds `more` to the lists and to the `config` table, and replaces the other keys that it sets.
    pub(crate) fn merge(&mut self, more: Self) {
        append(&mut self.stores, more.stores);
        append(&mut self.tools, more.tools);
        append(&mut self.commands, more.commands);
        append(&mut self.hosts, more.hosts);
        append(&mut self.connections, more.connections);
        append(&mut self.env, more.env);
        append(&mut self.replaces, more.replaces);
        self.config.extend(more.config);
        self.files = more.files.or(self.files);
        self.timeout = more.timeout.or(self.timeout);
        self.memory = more.memory.or(self.memory);
        self.digest = more.digest.or(self.digest.take());
        self.policy = more.policy.or(self.policy.take());
    }
}

fn append<T>(list: &mut Option<Vec<T>>, more: Option<Vec<T>>) {
    list.get_or_insert_default().extend(more.unwrap_or_default());
}
