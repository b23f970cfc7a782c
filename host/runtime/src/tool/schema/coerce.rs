//! Coerces the arguments that models commonly get wrong, where the schema leaves no doubt.
//!
//! It works on the text, so that every other value stays as it was, digit for digit.

use serde_json::{Map, Value, value::RawValue};

use super::text::{Fields, has_more_json_values};

type Object = Map<String, Value>;

/// Returns the coerced text, or none if `json` needs no coercion or is not JSON. `schema` is
/// flattened. A string that holds more than `max_values` is unwrapped, but not looked into.
pub(super) fn coerce(json: &str, schema: &Object, max_values: u64) -> Option<String> {
    let mut forms = Vec::new();
    collect_forms(schema, &mut forms);
    let converted = convert(json, &forms);
    if converted.as_ref().is_some_and(|text| has_more_json_values(text.as_bytes(), max_values)) {
        return converted;
    }
    let json = converted.as_deref().unwrap_or(json);

    // If two alternatives of the schema fit, nothing inside the value is coerced.
    let kind = kind_of_text(json);
    let mut fitting = forms.iter().filter(|form| allows(form, kind));
    let coerced = match (kind, fitting.next(), fitting.next()) {
        ("array", Some(form), None) => coerce_items(json, form, max_values),
        ("object", Some(form), None) => coerce_fields(json, form, max_values),
        _ => None,
    };
    coerced.or(converted)
}

/// Gives a string or a float the type that the schema wants.
fn convert(json: &str, forms: &[&Object]) -> Option<String> {
    let accepts = |kind: &str| forms.iter().any(|form| allows(form, kind));
    match kind_of_text(json) {
        "string" if !accepts("string") => {
            let text: String = serde_json::from_str(json).ok()?;
            let inner = serde_json::from_str::<&RawValue>(&text).ok()?.get();
            accepts(kind_of_text(inner)).then(|| inner.into())
        }
        "number" if !accepts("number") && accepts("integer") => {
            let float: f64 = serde_json::from_str(json).ok()?;
            (float.fract() == 0.0 && float.abs() < 9e15).then(|| (float as i64).to_string())
        }
        _ => None,
    }
}

fn coerce_items(json: &str, form: &Object, max_values: u64) -> Option<String> {
    if form.contains_key("prefixItems") {
        return None;
    }
    let schema = subschema(form, "items")?;
    let mut text = String::from("[");
    let mut changed = false;
    for item in serde_json::from_str::<Vec<&RawValue>>(json).ok()? {
        let coerced = coerce(item.get(), schema, max_values);
        changed |= coerced.is_some();
        if text.len() > 1 {
            text.push(',');
        }
        text.push_str(coerced.as_deref().unwrap_or(item.get()));
    }
    changed.then(|| text + "]")
}

fn coerce_fields(json: &str, form: &Object, max_values: u64) -> Option<String> {
    let Fields(fields) = serde_json::from_str(json).ok()?;
    let required = form.get("required").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let mut kept = Vec::new();
    let mut changed = false;
    for (name, field) in fields {
        let declared = subschema(form, "properties").and_then(|all| subschema(all, &name));
        let schema = declared.or(subschema(form, "additionalProperties"));
        let coerced = schema.and_then(|schema| coerce(field.get(), schema, max_values));
        let means_absent = coerced.as_deref().unwrap_or(field.get()) == "null"
            && declared.is_some_and(|schema| !allows_null(schema))
            && !required.iter().any(|one| *one == name);
        changed |= means_absent || coerced.is_some();
        if !means_absent {
            kept.push((name, coerced, field));
        }
    }
    if !changed {
        return None;
    }
    let mut text = String::from("{");
    for (name, coerced, field) in kept {
        if text.len() > 1 {
            text.push(',');
        }
        let name = Value::String(name).to_string();
        text.extend([name.as_str(), ":", coerced.as_deref().unwrap_or(field.get())]);
    }
    Some(text + "}")
}

fn subschema<'a>(schema: &'a Object, key: &str) -> Option<&'a Object> {
    schema.get(key)?.as_object()
}

fn allows_null(schema: &Object) -> bool {
    let fits = |branch: &Value| branch.as_object().is_some_and(allows_null);
    let list = |key| schema.get(key).and_then(Value::as_array);
    allows(schema, "null")
        && list("enum").is_none_or(|values| values.contains(&Value::Null))
        && schema.get("const").is_none_or(Value::is_null)
        && list("allOf").is_none_or(|branches| branches.iter().all(fits))
        && list("anyOf").is_none_or(|branches| branches.iter().any(fits))
        && list("oneOf").is_none_or(|all| all.iter().filter(|branch| fits(branch)).count() == 1)
        && !schema.get("not").is_some_and(fits)
}

/// Adds to `forms` the alternatives that a schema offers, or the schema itself if it offers none.
fn collect_forms<'a>(schema: &'a Object, forms: &mut Vec<&'a Object>) {
    let branches =
        ["anyOf", "oneOf", "allOf"].into_iter().find_map(|key| schema.get(key)?.as_array());
    match branches {
        Some(branches) if !schema.contains_key("type") => {
            for branch in branches.iter().filter_map(Value::as_object) {
                collect_forms(branch, forms);
            }
        }
        _ => forms.push(schema),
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

fn kind_of_text(json: &str) -> &'static str {
    match json.trim_start().bytes().next() {
        Some(b'n') => "null",
        Some(b't' | b'f') => "boolean",
        Some(b'"') => "string",
        Some(b'[') => "array",
        Some(b'{') => "object",
        _ if json.contains(['.', 'e', 'E']) => "number",
        _ => "integer",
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
