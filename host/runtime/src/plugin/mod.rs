//! Plugins: finding out what they offer, and what they are allowed.

mod bundled;
mod describe;
mod inspect;
mod preview1;
mod source;

use std::{borrow::Cow, env, fmt, path::Path, sync::Arc, time::Duration};

pub(crate) use bundled::{ATTACHMENTS, BUNDLED, Bundle, FETCH, NOT_BUNDLED, SHELL};
pub(crate) use describe::{Declared, Description};
pub(crate) use inspect::{Outline, check_imports};
pub(crate) use source::{Source, check_size};

use crate::{
    Error, ErrorKind, NativeTool, Result,
    config::{Limits, PluginConfig},
    engine::Code,
    grant::Rights,
    python::PYTHON,
    tool::is_plain,
};

/// A limit, with the key that set it.
#[derive(Clone)]
pub(crate) struct Keyed<T> {
    pub(crate) limit: T,
    pub(crate) key: Arc<str>,
}

impl Keyed<Duration> {
    /// The time that a caller has set, or else the plugin's.
    pub(crate) fn timeout(set: Option<Duration>, plugin: &Plugin) -> Self {
        set.map_or_else(
            || plugin.timeout.clone(),
            |limit| Self { limit, key: "the caller's timeout".into() },
        )
    }
}

/// What a component is loaded as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Tools,
    /// A WASI program. It runs under its caller's grant and limits, and uses none of its own.
    Command,
    Backend,
}

pub(crate) struct Plugin {
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) allowed: Rights,
    /// Its `config` table, as JSON.
    pub(crate) config: String,
    /// Those of the host's environment that it is granted.
    pub(crate) variables: Vec<(String, String)>,
    /// The bundled tools whose names its own may take.
    pub(crate) replaces: Vec<String>,
    pub(crate) timeout: Keyed<Duration>,
    pub(crate) memory: Keyed<u64>,
    pub(crate) code: Code,
    pub(crate) source: Source,
    /// What runs in place of a component.
    pub(crate) native: Option<NativeTool>,
}

impl Plugin {
    pub(crate) fn new(
        name: &str,
        role: Role,
        source: Source,
        config: &PluginConfig,
        limits: &Limits,
    ) -> Arc<Self> {
        Self::unshared(name, role, source, config, limits).into()
    }

    pub(crate) fn unshared(
        name: &str,
        role: Role,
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
            role,
            allowed: config.rights(),
            config: config.config_json(),
            variables: config.env.iter().flatten().filter_map(variable).collect(),
            replaces: config.replaces.clone().unwrap_or_default(),
            timeout: Keyed {
                limit: config.timeout.unwrap_or(limits.timeout).0,
                key: key(config.timeout.is_some(), "timeout"),
            },
            memory: Keyed {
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

    /// Its bytes, ready to compile. A command may be a module for WASI preview 1.
    pub(crate) fn as_component<'a>(&self, mut wasm: Cow<'a, [u8]>) -> Result<Cow<'a, [u8]>> {
        if self.role == Role::Command {
            if wasmparser::Parser::is_core_wasm(&wasm) {
                let why = |error| fault(format!("it is a module, but no WASI program: {error:#}"));
                wasm = preview1::adapt(&wasm).map_err(why)?.into();
            }
            Outline::read(&wasm)
                .and_then(|outline| outline.require(Role::Command))
                .map_err(fault)?;
        }
        Ok(wasm)
    }
}

/// A plugin is named after its file, or the end of its repository.
pub(crate) fn name_of(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().replace(|c| !is_plain(c), "_")
}

pub(crate) fn check_plugin_name(name: &str) -> Result<()> {
    if BUNDLED.iter().any(|bundled| bundled.name == name)
        || [PYTHON, "native", "stores", "skills"].contains(&name)
    {
        return Err(Error::config(format!(
            "`{name}` is the name of a bundled plugin, or is reserved; give yours another"
        )));
    }
    if name.is_empty() || !name.chars().all(is_plain) {
        return Err(Error::config(format!(
            "`{name}` can't name a plugin: use letters, digits, `_` and `-`"
        )));
    }
    Ok(())
}

impl fmt::Display for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.role {
            Role::Tools => write!(f, "the plugin `{}`", self.name),
            Role::Command => write!(f, "the command `{}`", self.name),
            Role::Backend => f.write_str("its backend"),
        }
    }
}

/// A skill's components and a store's backend have the name of their table already.
fn table(name: &str) -> String {
    if name.contains('.') { name.into() } else { format!("plugins.{name}") }
}

pub(crate) fn fault(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::Plugin, why)
}
