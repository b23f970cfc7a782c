//! Plugins: finding out what they offer, and what they are allowed.

mod bundled;
mod inspect;
mod preview1;
mod source;

use std::{borrow::Cow, fmt, sync::Arc, time::Duration};

pub(crate) use bundled::{BUNDLED, FETCH, SHELL, backend as bundled_backend};
use serde::Deserialize;
use serde_json::Value;
pub(crate) use source::Source;
use toolcell_sandbox::Exceeded;

use crate::{
    Error, ErrorKind, Result, Tool,
    config::{Limits, PluginConfig},
    engine::{Code, Engine},
    grant::Rights,
    schema::Checker,
};

/// More than a model could be shown.
const MAX_DESCRIPTION: usize = 4 << 20;

/// What `describe` returns.
#[derive(Deserialize)]
struct Description {
    tools: Vec<Declared>,
}

/// A tool, in its plugin's words.
#[derive(Deserialize)]
pub(crate) struct Declared {
    pub(crate) name: String,
    #[serde(default)]
    pub(crate) description: String,
    pub(crate) input_schema: Value,
    #[serde(default)]
    pub(crate) read_only: bool,
    #[serde(default)]
    pub(crate) requests: Rights,
}

/// A limit, with the key that set it.
#[derive(Clone)]
pub(crate) struct Keyed<T> {
    pub(crate) limit: T,
    pub(crate) key: Arc<str>,
}

impl Keyed<Duration> {
    /// The time that a caller has set, or else the plugin's.
    pub(crate) fn timeout(set: Option<Duration>, plugin: &Plugin) -> Self {
        set.map_or_else(|| plugin.timeout.clone(), |limit| Self { limit, key: "--timeout".into() })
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
    pub(crate) timeout: Keyed<Duration>,
    pub(crate) memory: Keyed<u64>,
    pub(crate) code: Code,
    pub(crate) source: Source,
}

impl Plugin {
    pub(crate) fn new(
        name: &str,
        role: Role,
        source: Source,
        config: &PluginConfig,
        limits: &Limits,
    ) -> Arc<Self> {
        let key = |own: bool, key| {
            if own { format!("{}.{key}", table(name)) } else { format!("limits.{key}") }.into()
        };
        Arc::new(Self {
            name: name.into(),
            role,
            allowed: config.rights(),
            config: config.config_json(),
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
        })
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
            inspect::check(&wasm, Role::Command).map_err(fault)?;
        }
        Ok(wasm)
    }

    /// The tools of a description that is known to be sound.
    pub(crate) fn tools(self: &Arc<Self>, description: &[u8]) -> Result<Vec<Tool>> {
        Ok(parse(description)?
            .tools
            .into_iter()
            .map(|declared| Tool::new(Arc::clone(self), declared))
            .collect())
    }

    /// Checks a stranger's plugin and asks it for its tools, unless this build was asked before.
    pub(crate) async fn describe(self: &Arc<Self>, engine: &Engine) -> Result<Vec<Tool>> {
        let (wasm, digest) = self.source.read(engine.limits())?;
        inspect::check(&wasm, Role::Tools).map_err(fault)?;
        let entry = format!("{digest}.json");
        if let Some(description) = engine.cache().read(&entry) {
            return self.tools(&description);
        }
        let description = engine.describe(self).await?;
        if description.len() > MAX_DESCRIPTION {
            return Err(Error::limit(Exceeded::bytes(
                "its description",
                MAX_DESCRIPTION as u64,
                "fixed",
            )));
        }
        for tool in parse(description.as_bytes())?.tools {
            let takes_object = tool.input_schema.is_object()
                && tool.input_schema.get("type").is_none_or(|kind| kind == "object");
            let checked = if takes_object {
                Checker::new(&tool.input_schema).map(drop)
            } else {
                Err("its input_schema is not that of an object".into())
            };
            checked.map_err(|why| fault(format!("the tool `{}`: {why}", tool.name)))?;
        }
        engine.cache().write(&entry, description.as_bytes());
        self.tools(description.as_bytes())
    }
}

fn parse(description: &[u8]) -> Result<Description> {
    serde_json::from_slice(description)
        .map_err(|error| fault(format!("`describe` did not return a list of tools: {error}")))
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

fn fault(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::Plugin, why)
}
