//! Mends what models commonly get wrong about arguments, where the schema leaves no doubt.

use serde_json::{Map, Value};

type Object = Map<String, Value>;

/// Returns whether `value` was changed. `schema` is flattened.
pub(super) fn coerce(value: &mut Value, schema: &Object) -> bool {
    let mut forms = Vec::new();
    collect_forms(schema, &mut forms);
    let accepts = |kind: &str| forms.iter().any(|form| allows(form, kind));
    let mended = match &*value {
        Value::String(text) if !accepts("string") => {
            serde_json::from_str(text).ok().filter(|parsed| accepts(kind_of(parsed)))
        }
        Value::Number(number) if number.is_f64() && !accepts("number") && accepts("integer") => {
            number
                .as_f64()
                .filter(|float| float.fract() == 0.0 && float.abs() < 9e15)
                .map(|float| (float as i64).into())
        }
        _ => None,
    };
    let mut changed = mended.map(|mended| *value = mended).is_some();

    // With two forms that fit, there is doubt.
    let kind = kind_of(value);
    let mut fitting = forms.iter().filter(|form| allows(form, kind));
    let (Some(form), None) = (fitting.next(), fitting.next()) else { return changed };
    let sub = |key| form.get(key).and_then(Value::as_object);
    match value {
        Value::Array(items) if !form.contains_key("prefixItems") => {
            if let Some(schema) = sub("items") {
                items.iter_mut().for_each(|item| changed |= coerce(item, schema));
            }
        }
        Value::Object(fields) => fields.retain(|name, field| {
            let declared =
                sub("properties").and_then(|properties| properties.get(name)?.as_object());
            let required = || {
                form.get("required")
                    .and_then(Value::as_array)
                    .is_some_and(|all| all.iter().any(|one| one == name))
            };
            if let Some(schema) = declared.or(sub("additionalProperties")) {
                changed |= coerce(field, schema);
            }
            let absent = field.is_null() && declared.is_some() && !required();
            changed |= absent;
            !absent
        }),
        _ => {}
    }
    changed
}

/// The alternatives that a schema offers, or itself.
fn collect_forms<'a>(schema: &'a Object, forms: &mut Vec<&'a Object>) {
    let branches =
        ["anyOf", "oneOf", "allOf"].into_iter().find_map(|key| schema.get(key)?.as_array());
    match branches.filter(|_| !schema.contains_key("type")) {
        Some(branches) => branches
            .iter()
            .filter_map(Value::as_object)
            .for_each(|branch| collect_forms(branch, forms)),
        None => forms.push(schema),
    }
}

fn allows(form: &Object, kind: &str) -> bool {
    let is = |declared: &Value| declared == kind || (declared == "number" && kind == "integer");
    match (form.get("type"), form.get("enum"), form.get("const")) {
        (Some(Value::Array(kinds)), ..) => kinds.iter().any(is),
        (Some(declared), ..) => is(declared),
        (None, Some(Value::Array(values)), _) => values.iter().any(|value| kind_of(value) == kind),
        (None, _, constant) => constant.is_none_or(|value| kind_of(value) == kind),
    }
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
