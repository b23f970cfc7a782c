//! Plugins: finding out what they offer, and what they are allowed.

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
pub(crate) mod skills;
mod source;
mod specs;
mod tool;

use std::{env, fmt, path::Path, sync::Arc, time::Duration};

pub(crate) use self::{
    bundled::{ATTACHMENTS, BUNDLED, Bundle, FETCH, NOT_BUNDLED, SHELL},
    describe::{Runner, describe_plugin},
    digest::{check_digest, sha256, verify},
    installed::{Entry, InstalledPlugins, blocking},
    load::{Commands, Loader, not_loaded},
    native::NativeContext,
    oci::pull_pinned,
    python::PYTHON,
    registry::{Configured, Installed, Plugins, Registry, Tools},
    skills::{Found, READ_SKILL, Tree},
    source::{Source, check_size},
    specs::PluginSpecs,
};
pub use self::{
    installed::Installation,
    native::{NativeCall, NativeTool},
    skills::{Skill, Skills},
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

/// How far a pull or a push has come, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// So far.
    pub done: u64,
    /// In all.
    pub total: u64,
}

pub(crate) struct Plugin {
    pub(crate) name: String,
    pub(crate) kind: PluginKind,
    pub(crate) allowed: Rights,
    /// Its `config` table, as JSON.
    pub(crate) config: String,
    /// Those of the host's environment that it is granted.
    pub(crate) variables: Vec<(String, String)>,
    /// The bundled tools whose names its own may take.
    pub(crate) replaces: Vec<String>,
    pub(crate) timeout: Limit<Duration>,
    pub(crate) memory: Limit<u64>,
    pub(crate) code: Code,
    pub(crate) source: Source,
    /// What runs in place of a component.
    pub(crate) native: Option<NativeTool>,
}

impl Plugin {
    pub(crate) fn new(
        name: &str,
        kind: PluginKind,
        source: Source,
        config: &PluginConfig,
        limits: &Limits,
    ) -> Arc<Self> {
        Self::unshared(name, kind, source, config, limits).into()
    }

    pub(crate) fn unshared(
        name: &str,
        kind: PluginKind,
        source: Source,
        config: &PluginConfig,
        limits: &Limits,
    ) -> Self {
        let key = |own: bool, key| {
            if own { format!("{}.{key}", table(name)) } else { format!("limits.{key}") }.into()
        };
        let variable = |variable: &String| {
            let unset = |_: &_| {
                tracing::warn!(
                    "the plugin `{name}` is granted the variable {variable}, which is not set"
                )
            };
            Some((variable.clone(), env::var(variable).inspect_err(unset).ok()?))
        };
        Self {
            name: name.into(),
            kind,
            allowed: config.rights(),
            config: config.config_json(),
            variables: config.env.iter().flatten().filter_map(variable).collect(),
            replaces: config.replaces.clone().unwrap_or_default(),
            timeout: Limit {
                limit: config.timeout.unwrap_or(limits.timeout).0,
                key: key(config.timeout.is_some(), "timeout"),
            },
            memory: Limit {
                limit: config.memory.unwrap_or(limits.memory).0,
                key: key(config.memory.is_some(), "memory"),
            },
            code: Code::default(),
            source,
            native: None,
        }
    }

    /// Its table in the config.
    pub(crate) fn table(&self) -> String {
        table(&self.name)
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

/// A plugin is named after its file, or the end of its repository.
pub(crate) fn name_of(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().replace(|c| !is_name_char(c), "_")
}

pub(crate) fn check_plugin_name(name: &str) -> Result<()> {
    if BUNDLED.iter().any(|bundled| bundled.name == name)
        || [PYTHON, "native", "stores", "skills"].contains(&name)
    {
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
            PluginKind::Tools => write!(f, "the plugin `{}`", self.name),
            PluginKind::Command => write!(f, "the command `{}`", self.name),
            PluginKind::Backend => f.write_str("its backend"),
        }
    }
}

/// A skill's components and a store's backend have the name of their table already.
fn table(name: &str) -> String {
    if name.contains('.') { name.into() } else { format!("plugins.{name}") }
}
