//! Tools as their plugins describe them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Checker, Export};
use crate::{
    Error, Result,
    names::{MAX_TOOL_NAME, publishable},
    policy::Rights,
};

/// What the tool of another program, such as an MCP server, does there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum External {
    /// The program says that it changes nothing.
    Reads,
    /// It may change something, which no rollback undoes.
    Writes,
}

/// What `describe` returns, or what the host makes of a component that has none.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct Description {
    pub(crate) tools: Vec<ToolSpec>,
    /// Why some functions are not among them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) skipped: Vec<String>,
}

/// One tool, as its plugin declares it.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct ToolSpec {
    pub(crate) name: String,
    #[serde(default)]
    pub(crate) description: String,
    pub(crate) input_schema: Value,
    #[serde(default)]
    pub(crate) read_only: bool,
    #[serde(default)]
    pub(crate) requests: Rights,
    /// `None` for a tool that the `handler` interface runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) export: Option<Export>,
}

impl Description {
    pub(crate) fn parse(json: &[u8]) -> Result<Self> {
        serde_json::from_slice(json).map_err(|error| {
            Error::plugin(format!("`describe` did not return a list of tools: {error}"))
        })
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.tools.iter().try_for_each(ToolSpec::check)
    }
}

impl ToolSpec {
    pub(crate) fn published_name(&self) -> String {
        match &self.export {
            Some(export) if self.name.len() > MAX_TOOL_NAME => publishable(&export.short_name()),
            _ => publishable(&self.name),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let Self { name, input_schema, .. } = self;
        let takes_object = input_schema.is_object()
            && input_schema.get("type").is_none_or(|kind| kind == "object");
        let invalid = |why: &str| Error::plugin(format!("the tool `{name}`: {why}"));
        if !takes_object {
            return Err(invalid("its input_schema is not that of an object"));
        }
        Checker::new(input_schema).map_err(|why| invalid(&why))?;
        Ok(())
    }
}
