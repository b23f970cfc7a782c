//! Rewrites a schema into a form that every model API accepts. An API that refuses one tool's schema
//! refuses the whole request.
//!
//! The result may accept more than the original schema. Arguments are checked against the original.

use serde_json::{Map, Value, json};

use super::alias::Aliases;

type Object = Map<String, Value>;

/// References are written out until the result has this many schemas, or is this deep.
const MAX_SCHEMAS: usize = 2000;
const MAX_DEPTH: usize = 32;

const SUBSCHEMA: [&str; 5] = ["items", "additionalProperties", "not", "contains", "propertyNames"];
const SUBSCHEMAS: [&str; 4] = ["anyOf", "oneOf", "allOf", "prefixItems"];
const KEPT: [&str; 17] = [
    "type",
    "description",
    "enum",
    "const",
    "default",
    "required",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
];

pub(crate) fn publish(schema: &Value) -> Object {
    let mut root = flatten(schema);
    simplify(&mut root);
    Aliases::of(&root).apply(&mut root);
    root
}

/// The schema as one object with all its properties at the root, and no references.
pub(super) fn flatten(schema: &Value) -> Object {
    let mut root =
        Inliner { root: schema, open: Vec::new(), budget: MAX_SCHEMAS }.inline(schema, 0);
    hoist(&mut root);
    root.insert("type".into(), "object".into());
    root.entry("properties").or_insert_with(|| json!({}));
    root.retain(|key, _| !matches!(key.as_str(), "enum" | "const" | "not"));
    root
}

struct Inliner<'a> {
    root: &'a Value,
    /// The references being written out; meeting one again is recursion.
    open: Vec<&'a str>,
    budget: usize,
}

impl<'a> Inliner<'a> {
    fn inline(&mut self, schema: &'a Value, depth: usize) -> Object {
        let schema = match schema {
            Value::Object(schema) if depth < MAX_DEPTH => schema,
            _ => return Object::new(),
        };
        self.budget = self.budget.saturating_sub(1);
        let mut out = schema
            .get("$ref")
            .and_then(Value::as_str)
            .and_then(|target| self.follow(target, depth))
            .unwrap_or_default();
        for (key, value) in schema {
            let value = match (key.as_str(), value) {
                ("additionalProperties", Value::Bool(false)) => value.clone(),
                ("additionalProperties" | "not", Value::Bool(_)) => continue,
                ("properties", Value::Object(properties)) => {
                    let allowed = properties.iter().filter(|(_, schema)| **schema != false);
                    allowed
                        .map(|(name, schema)| (name.clone(), self.inline(schema, depth + 1)))
                        .collect()
                }
                (key, Value::Array(all)) if SUBSCHEMAS.contains(&key) => {
                    all.iter().map(|one| self.inline(one, depth + 1)).collect()
                }
                (key, _) if SUBSCHEMA.contains(&key) => self.inline(value, depth + 1).into(),
                ("format", Value::String(format)) if format == "date-time" => value.clone(),
                (key, _) if KEPT.contains(&key) => value.clone(),
                _ => continue,
            };
            out.insert(key.clone(), value);
        }
        if schema.contains_key("patternProperties") {
            out.shift_remove("additionalProperties");
        }
        out
    }

    fn follow(&mut self, reference: &'a str, depth: usize) -> Option<Object> {
        let target = self.root.pointer(reference.strip_prefix('#')?)?;
        if self.budget == 0 || self.open.contains(&reference) {
            return Some(Object::from_iter([("type".into(), target.get("type")?.clone())]));
        }
        self.open.push(reference);
        let inlined = self.inline(target, depth + 1);
        self.open.pop();
        Some(inlined)
    }
}

/// Moves the properties of `anyOf`, `oneOf` and `allOf` up into the schema itself.
fn hoist(schema: &mut Object) {
    for keyword in ["allOf", "anyOf", "oneOf"] {
        let Some(Value::Array(branches)) = schema.shift_remove(keyword) else { continue };
        let mut shared: Option<Vec<Value>> = None;
        for branch in branches {
            let Value::Object(mut branch) = branch else { continue };
            hoist(&mut branch);
            let required = list(&branch, "required");
            shared = Some(match shared {
                None => required,
                Some(earlier) if keyword == "allOf" => [earlier, required].concat(),
                Some(earlier) => {
                    earlier.into_iter().filter(|name| required.contains(name)).collect()
                }
            });
            let own = schema.entry("properties").or_insert_with(|| json!({})).as_object_mut();
            if let (Some(own), Some(Value::Object(more))) = (own, branch.remove("properties")) {
                for (name, property) in more {
                    add_alternative(own, name, property);
                }
            }
        }
        let mut required = list(schema, "required");
        for name in shared.into_iter().flatten() {
            if !required.contains(&name) {
                required.push(name);
            }
        }
        if !required.is_empty() {
            schema.insert("required".into(), required.into());
        }
    }
}

fn add_alternative(properties: &mut Object, name: String, schema: Value) {
    let known = properties.entry(name).or_insert_with(|| schema.clone());
    if let Some(Value::Array(alternatives)) = known.get_mut("anyOf") {
        if !alternatives.contains(&schema) {
            alternatives.push(schema);
        }
    } else if *known != schema {
        *known = json!({ "anyOf": [known.take(), schema] });
    }
}

fn list(schema: &Object, key: &str) -> Vec<Value> {
    schema.get(key).and_then(Value::as_array).cloned().unwrap_or_default()
}

/// Removes `null` from the types of optional properties, and gives each array its `items`.
fn simplify(schema: &mut Object) {
    let required = list(schema, "required");
    for (name, property) in
        schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten()
    {
        let Value::Object(property) = property else { continue };
        if !required.iter().any(|required| required == name) {
            drop_null(property);
        }
        simplify(property);
    }
    if schema
        .get("type")
        .is_some_and(|kind| kind == "array" || list(schema, "type").contains(&"array".into()))
    {
        schema.entry("items").or_insert_with(|| json!({}));
    }
    for (key, value) in schema {
        match value {
            Value::Object(one) if SUBSCHEMA.contains(&key.as_str()) => simplify(one),
            Value::Array(all) if SUBSCHEMAS.contains(&key.as_str()) => {
                all.iter_mut().filter_map(Value::as_object_mut).for_each(simplify)
            }
            _ => {}
        }
    }
}

fn drop_null(schema: &mut Object) {
    schema.retain(|key, value| key != "default" || !value.is_null());
    for (key, null) in
        [("type", json!("null")), ("enum", Value::Null), ("anyOf", json!({ "type": "null" }))]
    {
        let rest: Vec<_> = list(schema, key).into_iter().filter(|item| *item != null).collect();
        match (key, rest.as_slice()) {
            (_, []) => {}
            ("type", [only]) => schema[key] = only.clone(),
            ("anyOf", [Value::Object(only)]) => {
                schema.shift_remove(key);
                for (key, value) in only {
                    schema.entry(key).or_insert_with(|| value.clone());
                }
            }
            _ => schema[key] = rest.into(),
        }
    }
}
