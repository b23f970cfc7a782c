//! Which plugins a host has, where each comes from, and which tools each offers.

mod bundled;
mod describe;
mod digest;
mod installed;
mod load;
mod native;
#[cfg_attr(not(feature = "oci"), path = "no_oci.rs")]
pub(crate) mod oci;
pub(crate) mod python;
mod registry;
mod reload;
pub(crate) mod skills;
mod source;
mod specs;
mod tool;
mod watch;

use std::{env, fmt, path::Path, sync::Arc, time::Duration};

pub(crate) use self::{
    bundled::{ATTACHMENTS, BUNDLED, Bundle, FETCH, NOT_BUNDLED, SHELL},
    describe::{Runner, describe_plugin},
    digest::{check_digest, sha256, verify},
    installed::{Entry, InstalledPlugins, blocking, not_in_cluster},
    load::{Commands, Loader, not_loaded},
    native::NativeContext,
    oci::pull_pinned,
    python::PYTHON,
    registry::{Registry, Tools},
    skills::{Found, READ_SKILL, Tree},
    source::Source,
    specs::{PluginOverrides, PluginSpecs},
    tool::ToolImpl,
    watch::FileWatcher,
};
pub use self::{
    installed::Installation,
    native::{NativeCall, NativeTool},
    skills::{Skill, Skills},
    specs::PluginSpec,
    tool::Tool,
};
use crate::{
    Error, Result,
    config::PluginConfig,
    names::is_name_char,
    policy::{Limit, Limits, Rights},
    tool::Description,
    wasm::{Code, PluginKind},
};

/// The plugin name of every native tool.
pub(crate) const NATIVE: &str = "native";

/// How far a pull or a push has come, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// The bytes that have been transferred.
    pub done: u64,
    /// The size of the component.
    pub total: u64,
}

/// A loaded plugin, command or store backend, with what the operator has granted it.
pub(crate) struct Plugin {
    /// Its [qualified name](PluginKind::qualified_name).
    pub(crate) name: String,
    pub(crate) kind: PluginKind,
    /// The name of its table in the config.
    pub(crate) table: String,
    pub(crate) allowed: Rights,
    /// Its `config` table, as JSON.
    pub(crate) config: String,
    /// The host's environment variables that it is granted, with their values.
    pub(crate) variables: Vec<(String, String)>,
    /// The bundled tools that its own tools may replace.
    pub(crate) replaces: Vec<String>,
    pub(crate) timeout: Limit<Duration>,
    pub(crate) memory: Limit<u64>,
    pub(crate) code: Code,
    pub(crate) source: Source,
}

impl Plugin {
    pub(crate) fn new(
        name: &str,
        kind: PluginKind,
        source: Source,
        config: &PluginConfig,
        limits: &Limits,
    ) -> Arc<Self> {
        Arc::new(Self::from_config(name, kind, source, config, limits))
    }

    /// Makes the holder of one native tool's rights and limits.
    fn native(allowed: Rights, timeout: Option<Duration>, limits: &Limits) -> Arc<Self> {
        let config = PluginConfig::default();
        let mut plugin =
            Self::from_config(NATIVE, PluginKind::Native, Source::None, &config, limits);
        plugin.allowed = allowed;
        if let Some(limit) = timeout {
            plugin.timeout = Limit { limit, key: "NativeTool::timeout".into() };
        }
        Arc::new(plugin)
    }

    fn from_config(
        name: &str,
        kind: PluginKind,
        source: Source,
        config: &PluginConfig,
        limits: &Limits,
    ) -> Self {
        let table = kind.table(name);
        let name = kind.qualified_name(name);
        let mut variables = Vec::new();
        for variable in config.env.iter().flatten() {
            match env::var(variable) {
                Ok(value) => variables.push((variable.clone(), value)),
                Err(_) => tracing::warn!(
                    "the plugin `{name}` is granted the variable {variable}, which is not set"
                ),
            }
        }
        Self {
            allowed: config.rights(),
            config: config.config_json(),
            variables,
            replaces: config.replaces.clone().unwrap_or_default(),
            timeout: limit(&table, "timeout", config.timeout.map(Into::into), limits.timeout.0),
            memory: limit(&table, "memory", config.memory.map(Into::into), limits.memory.0),
            code: Code::default(),
            source,
            name,
            kind,
            table,
        }
    }

    pub(crate) fn has_component(&self) -> bool {
        self.kind != PluginKind::Native
    }

    /// Whether it is the shell's program, or a group of the commands that come with it.
    pub(crate) fn is_bundled_command(&self) -> bool {
        self.kind == PluginKind::Command && matches!(self.source, Source::Bytes(..))
    }

    /// The time that a caller has set, or else the plugin's own.
    pub(crate) fn timeout_or(&self, set: Option<Duration>) -> Limit<Duration> {
        match set {
            Some(limit) => Limit { limit, key: "the caller's timeout".into() },
            None => self.timeout.clone(),
        }
    }

    pub(crate) fn tools(self: &Arc<Self>, description: Description) -> Vec<Tool> {
        description
            .tools
            .into_iter()
            .map(|declared| Tool::new(Arc::clone(self), declared))
            .collect()
    }
}

/// Returns the plugin's `own` limit from its `table`, or else the one from `[limits]`.
fn limit<T>(table: &str, key: &str, own: Option<T>, default: T) -> Limit<T> {
    match own {
        Some(limit) => Limit { limit, key: format!("{table}.{key}").into() },
        None => Limit { limit: default, key: format!("limits.{key}").into() },
    }
}

/// Returns the name that a plugin gets from its file.
pub(crate) fn name_of(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().replace(|c| !is_name_char(c), "_")
}

pub(crate) fn check_plugin_name(name: &str) -> Result<()> {
    if bundled::is_bundled(name) || [PYTHON, NATIVE, "stores", "skills"].contains(&name) {
        return Err(Error::config(format!(
            "`{name}` is the name of a bundled plugin, or is reserved; give yours another"
        )));
    }
    if name.is_empty() || !name.chars().all(is_name_char) {
        return Err(Error::config(format!(
            "`{name}` can't name a plugin: use letters, digits, `_` and `-`"
        )));
    }
    Ok(())
}

impl fmt::Display for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            PluginKind::Tools | PluginKind::Skill | PluginKind::Native => {
                write!(f, "the plugin `{}`", self.name)
            }
            PluginKind::Command => write!(f, "the command `{}`", self.name),
            PluginKind::Backend => f.write_str("its backend"),
        }
    }
}
