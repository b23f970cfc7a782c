//! A component's WIT doc comments, which it has if they were put in its `package-docs` section.

use serde_json::Value;
use wasmparser::{Parser, Payload};

use crate::tool::Export;

pub(super) struct Docs(Vec<Value>);

impl Docs {
    pub(super) fn read(wasm: &[u8]) -> Self {
        let sections = Parser::new(0).parse_all(wasm).filter_map(|payload| match payload {
            // JSON, after a byte for its version.
            Ok(Payload::CustomSection(section)) if section.name() == "package-docs" => {
                serde_json::from_slice(section.data().get(1..)?).ok()
            }
            _ => None,
        });
        Self(sections.collect())
    }

    pub(super) fn of(&self, export: &Export) -> Option<String> {
        let worlds = self
            .0
            .iter()
            .filter_map(|package| package["worlds"].as_object())
            .flat_map(|worlds| worlds.values());
        let tables: Vec<&Value> = match export.bare_interface() {
            None => worlds.flat_map(|world| [&world["func_exports"], &world["funcs"]]).collect(),
            Some(name) => (worlds
                .flat_map(|world| [&world["interface_exports"], &world["interfaces"]]))
            .chain(self.0.iter().map(|package| &package["interfaces"]))
            .map(|interfaces| &interfaces[name]["funcs"])
            .collect(),
        };
        let mut entries = tables.into_iter().map(|functions| &functions[&export.function]);
        entries
            .find_map(|entry| entry.as_str().or(entry["docs"].as_str()))
            .map(|text| text.trim().into())
    }
}
