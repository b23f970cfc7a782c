//! Plugins: finding out what they offer, and what they are allowed.

mod bundled;
mod inspect;

use std::{
    borrow::Cow,
    fs::File,
    io::Read,
    path::Path,
    sync::{Arc, OnceLock},
    time::Duration,
};

pub(crate) use bundled::BUNDLED;
use serde::Deserialize;
use serde_json::Value;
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

pub(crate) struct Plugin {
    pub(crate) name: String,
    pub(crate) allowed: Rights,
    /// Its `config` table, as JSON.
    pub(crate) config: String,
    pub(crate) timeout: Keyed<Duration>,
    pub(crate) memory: Keyed<u64>,
    pub(crate) code: Code,
    wasm: Cow<'static, [u8]>,
    digest: OnceLock<blake3::Hash>,
}

impl Plugin {
    pub(crate) fn new(
        name: &str,
        wasm: Cow<'static, [u8]>,
        config: &PluginConfig,
        limits: &Limits,
    ) -> Arc<Self> {
        let key = |own: bool, key| {
            if own { format!("plugins.{name}.{key}") } else { format!("limits.{key}") }.into()
        };
        Arc::new(Self {
            name: name.into(),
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
            wasm,
            digest: OnceLock::new(),
        })
    }

    pub(crate) fn wasm(&self) -> &[u8] {
        &self.wasm
    }

    pub(crate) fn digest(&self) -> blake3::Hash {
        *self.digest.get_or_init(|| blake3::hash(&self.wasm))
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
        check_size(self.wasm.len() as u64, engine.limits())?;
        inspect::check(&self.wasm).map_err(fault)?;
        let entry = format!("{}.json", self.digest());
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

/// Reads a plugin's file, unless its size alone rules it out.
pub(crate) fn read(path: &Path, limits: &Limits) -> Result<Vec<u8>> {
    let unreadable = |error| fault(format!("can't read it: {error}"));
    let meta = path.metadata().map_err(unreadable)?;
    if !meta.is_file() {
        return Err(fault("it is not a file"));
    }
    check_size(meta.len(), limits)?;
    let mut wasm = Vec::with_capacity(meta.len() as usize);
    File::open(path)
        .and_then(|file| file.take(meta.len()).read_to_end(&mut wasm))
        .map_err(unreadable)?;
    Ok(wasm)
}

fn check_size(size: u64, limits: &Limits) -> Result<()> {
    if size > limits.component.0 {
        return Err(Error::limit(Exceeded::bytes(
            "its size",
            limits.component.0,
            "limits.component",
        )));
    }
    Ok(())
}

fn fault(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::Plugin, why)
}
