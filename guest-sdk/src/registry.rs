//! The plugin's exports, served from the tools that `#[tool]` has registered.

use std::cell::RefCell;

use schemars::{JsonSchema, Schema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::{
    Output, Result,
    bindings::exports::toolcell::plugin::handler::{Content, Failure, Guest},
};

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub read_only: bool,
    pub files: &'static str,
    pub stores: &'static [&'static str],
    pub hosts: &'static [&'static str],
    pub connections: &'static [&'static str],
    pub tools: &'static [&'static str],
    pub commands: &'static [&'static str],
    /// Tools are listed in the order of the source, which the linker does not keep.
    pub position: (&'static str, u32),
    pub schema: fn() -> Schema,
    pub run: fn(&str) -> Result<Vec<Content>, Failure>,
}

thread_local! {
    static TOOLS: RefCell<Vec<&'static Tool>> = const { RefCell::new(Vec::new()) };
}

pub fn register(tool: &'static Tool) {
    TOOLS.with_borrow_mut(|tools| tools.push(tool));
}

pub struct Plugin;

impl Guest for Plugin {
    fn describe() -> String {
        let mut tools = TOOLS.with_borrow(Vec::clone);
        tools.sort_by_key(|tool| tool.position);
        let describe = |tool: &Tool| {
            json!({
                "name": tool.name,
                "description": tool.description,
                "input_schema": (tool.schema)(),
                "read_only": tool.read_only,
                "requests": {
                    "files": tool.files,
                    "stores": tool.stores,
                    "hosts": tool.hosts,
                    "connections": tool.connections,
                    "tools": tool.tools,
                    "commands": tool.commands,
                },
            })
        };
        json!({ "tools": Vec::from_iter(tools.into_iter().map(describe)) }).to_string()
    }

    fn call(name: String, arguments: String) -> Result<Vec<Content>, Failure> {
        match TOOLS.with_borrow(|tools| tools.iter().copied().find(|tool| tool.name == name)) {
            Some(tool) => (tool.run)(&arguments),
            None => Err(Failure::Other(format!("this plugin has no tool named `{name}`"))),
        }
    }
}

pub fn schema<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.meta_schema = None);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema
}

pub fn run<T: DeserializeOwned>(
    json: &str,
    tool: impl FnOnce(T) -> Result<Output>,
) -> Result<Vec<Content>, Failure> {
    let arguments = serde_json::from_str(json).or_else(|_| {
        // Again, this time keeping track of the field.
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(
            |error| Failure::InvalidArguments(format!("`{}`: {}", error.path(), error.inner())),
        )
    })?;
    tool(arguments).map(|output| output.0).map_err(|error| Failure::Other(error.to_string()))
}
