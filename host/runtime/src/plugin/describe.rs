//! Finding out which tools a plugin has.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcell_sandbox::Exceeded;

use super::{Outline, Plugin, Role, fault};
use crate::{
    Error, Result, Tool, engine::Engine, export, export::Export, grant::Rights, schema::Checker,
};

/// More than a model could be shown.
const MAX_DESCRIPTION: usize = 4 << 20;

/// What `describe` returns, or what the host makes of a component that has none.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct Description {
    pub(crate) tools: Vec<Declared>,
    /// Why some functions are not among them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) skipped: Vec<String>,
}

/// A tool, in its plugin's words.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct Declared {
    pub(crate) name: String,
    #[serde(default)]
    pub(crate) description: String,
    pub(crate) input_schema: Value,
    #[serde(default)]
    pub(crate) read_only: bool,
    #[serde(default)]
    pub(crate) requests: Rights,
    /// None for a tool of `handler`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) export: Option<Export>,
}

impl Description {
    pub(crate) fn parse(json: &[u8]) -> Result<Self> {
        serde_json::from_slice(json)
            .map_err(|error| fault(format!("`describe` did not return a list of tools: {error}")))
    }

    fn check(&self) -> Result<()> {
        self.tools.iter().try_for_each(Declared::check)
    }
}

impl Declared {
    pub(crate) fn check(&self) -> Result<()> {
        let Self { name, input_schema, .. } = self;
        let takes_object = input_schema.is_object()
            && input_schema.get("type").is_none_or(|kind| kind == "object");
        let checked = match takes_object {
            true => Checker::new(input_schema).map(drop),
            false => Err("its input_schema is not that of an object".into()),
        };
        checked.map_err(|why| fault(format!("the tool `{name}`: {why}")))
    }
}

impl Plugin {
    pub(crate) fn tools(self: &Arc<Self>, description: Description) -> Vec<Tool> {
        description
            .tools
            .into_iter()
            .map(|declared| Tool::new(Arc::clone(self), declared))
            .collect()
    }

    /// Checks a stranger's plugin and asks it for its tools, unless this build was asked before.
    pub(crate) async fn describe(self: &Arc<Self>, engine: &Engine) -> Result<Description> {
        let (wasm, digest) = self.source.read(engine.limits())?;
        let (outline, entry) = (Outline::read(&wasm).map_err(fault)?, format!("{digest}.json"));
        if let Some(cached) = engine.cache().read(&entry) {
            return Description::parse(&cached);
        }
        let too_large =
            || Error::limit(Exceeded::bytes("its description", MAX_DESCRIPTION as u64, "fixed"));
        let describes_itself = outline.has_entry(Role::Tools);
        let description = if describes_itself {
            let json =
                Some(engine.describe(self).await?).filter(|json| json.len() <= MAX_DESCRIPTION);
            let mut tools = Description::parse(json.ok_or_else(too_large)?.as_bytes())?.tools;
            tools.iter_mut().for_each(|tool| tool.export = None);
            Description { tools, skipped: Vec::new() }
        } else {
            let (tools, skipped) =
                export::describe(engine.component_of(self).await?, &wasm, &outline.imports);
            match () {
                _ if !tools.is_empty()
                    || !skipped.is_empty()
                    || outline.has_entry(Role::Backend) => {}
                _ if outline.has_entry(Role::Command) => {
                    return Err(fault(
                        "it is a program and has no tools; add it to the shell with --command NAME=FILE",
                    ));
                }
                _ => outline.require(Role::Tools).map_err(fault)?,
            }
            Description { tools, skipped }
        };
        let json = serde_json::to_vec(&description)
            .ok()
            .filter(|json| describes_itself || json.len() <= MAX_DESCRIPTION)
            .ok_or_else(too_large)?;
        description.check()?;
        engine.cache().write(&entry, &json);
        Ok(description)
    }
}
