//! Other names for the arguments whose own a model API would refuse, such as `$filter`.
//!
//! Anthropic refuses a whole request unless each key of a schema's own `properties` matches
//! `[a-zA-Z0-9_.-]{1,64}`. It does not look at those further down.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::text::Fields;
use crate::names::is_name_char;

const MAX_NAME: usize = 64;

/// The alias of each argument that needs one, by the argument's own name.
pub(super) struct Aliases(HashMap<String, String>);

impl Aliases {
    /// `schema` is flattened.
    pub(super) fn of(schema: &Map<String, Value>) -> Self {
        let names =
            || schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys);
        let mut taken: HashSet<String> = names().cloned().collect();
        let aliases = names().filter(|name| !is_accepted(name)).map(|name| {
            let mut alias = format!("{:.MAX_NAME$}", name.replace(|c| !is_allowed(c), "_"));
            if !taken.insert(alias.clone()) || alias.is_empty() {
                let hash = blake3::hash(name.as_bytes()).to_hex();
                alias = format!("{alias:.0$}_{1:.6}", MAX_NAME - 7, hash.as_str());
            }
            (name.clone(), alias)
        });
        Self(aliases.collect())
    }

    /// Renames the properties. Each keeps its own name in its description, since the tool's
    /// description may speak of it.
    pub(super) fn apply(&self, schema: &mut Map<String, Value>) {
        if self.0.is_empty() {
            return;
        }
        let rename = |(name, mut property): (String, Value)| {
            let Some(alias) = self.0.get(&name) else { return (name, property) };
            let description = property["description"].as_str().unwrap_or_default();
            property["description"] = format!("Stands for `{name}`. {description}").trim().into();
            (alias.clone(), property)
        };
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            *properties = std::mem::take(properties).into_iter().map(rename).collect();
        }
        for name in schema.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(alias) = name.as_str().and_then(|name| self.0.get(name)) {
                *name = alias.as_str().into();
            }
        }
    }

    /// The arguments under their own names, or none if no alias is among them. Values stay as
    /// they were written.
    pub(super) fn restore(&self, json: &str) -> Option<String> {
        if self.0.is_empty() {
            return None;
        }
        let Fields(fields) = serde_json::from_str(json).ok()?;
        let given: HashSet<&String> = fields.iter().map(|(name, _)| name).collect();
        let used =
            self.0.iter().filter(|(own, alias)| given.contains(alias) && !given.contains(own));
        let own_names: HashMap<_, _> = used.map(|(own, alias)| (alias, own)).collect();
        if own_names.is_empty() {
            return None;
        }
        let restored = fields.iter().map(|(name, value)| {
            let name = own_names.get(name).copied().unwrap_or(name);
            format!("{}:{value}", Value::from(name.as_str()))
        });
        Some(format!("{{{}}}", restored.collect::<Vec<_>>().join(",")))
    }
}

fn is_allowed(c: char) -> bool {
    is_name_char(c) || c == '.'
}

fn is_accepted(name: &str) -> bool {
    (1..=MAX_NAME).contains(&name.len()) && name.chars().all(is_allowed)
}
