//! Builtins on arrays, objects and strings.

use jaq_core::ValT;

use super::{Builtin, function};
use crate::value::{Error, Result, Value};

pub(super) fn all() -> Vec<Builtin> {
    vec![
        function!("type", |input| Ok(input.type_name().into())),
        function!("length", |input| length(input)),
        function!("keys_unsorted", |input| match input {
            Value::Array(_) | Value::Object(_) =>
                input.key_values().map(|entry| Ok(entry?.0)).collect(),
            _ => Err(input.error("has no keys")),
        }),
        function!("has", |input, key| has(&input, &key).map(Value::from)),
        function!("contains", |input, part| {
            if input.type_name() != part.type_name() {
                let problem = "cannot have their containment checked";
                return Err(input.error(format_args!("and {} {problem}", part.describe())));
            }
            Ok(contains(&input, &part).into())
        }),
        function!("indices", |input, wanted| indices(&input, wanted)),
        function!("add", |input| add(&input)),
        function!("join", |input, separator| join(&input, &separator)),
        function!("setpath", |mut input, path, value| {
            input.update(steps(&path)?, &mut |_| Ok::<_, Error>(Some(value.clone())))?;
            Ok(input)
        }),
        function!("delpaths", |mut input, paths| {
            input.delete(&steps(&paths)?.iter().map(steps).collect::<Result<Vec<_>>>()?)?;
            Ok(input)
        }),
    ]
}

fn steps(path: &Value) -> Result<&[Value]> {
    path.as_array().ok_or_else(|| Error::str("Path must be specified as an array"))
}

fn length(input: Value) -> Result {
    match &input {
        Value::Null => Ok(0.0.into()),
        Value::Bool(_) => Err(input.error("has no length")),
        Value::Number(value) => Ok(value.abs().into()),
        Value::Literal(_) if input < 0.0.into() => -input,
        Value::Literal(_) => Ok(input),
        Value::String(text) => Ok(text.chars().count().into()),
        Value::Array(items) => Ok(items.len().into()),
        Value::Object(object) => Ok(object.len().into()),
    }
}

fn has(input: &Value, key: &Value) -> Result<bool> {
    match (input, key) {
        (Value::Null, _) => Ok(false),
        (Value::Object(object), Value::String(key)) => Ok(object.contains_key(key)),
        (Value::Array(items), _) if let Some(index) = key.as_number() => {
            Ok((0.0..items.len() as f64).contains(&index.trunc()))
        }
        _ => Err(Error::str(format_args!(
            "Cannot check whether {} has a {} key",
            input.type_name(),
            key.type_name()
        ))),
    }
}

fn contains(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::String(whole), Value::String(part)) => whole.contains(&**part),
        (Value::Array(whole), Value::Array(part)) => {
            part.iter().all(|part| whole.iter().any(|whole| contains(whole, part)))
        }
        (Value::Object(whole), Value::Object(part)) => {
            part.iter().all(|(key, part)| whole.get(key).is_some_and(|whole| contains(whole, part)))
        }
        _ => whole == part,
    }
}

fn indices(input: &Value, wanted: Value) -> Result {
    match (input, &wanted) {
        (Value::String(text), Value::String(wanted)) => {
            let starts = text.char_indices().enumerate();
            let is_match =
                |offset: usize| !wanted.is_empty() && text[offset..].starts_with(&**wanted);
            Ok(starts
                .filter(|(_, (offset, _))| is_match(*offset))
                .map(|(at, _)| at.into())
                .collect())
        }
        (Value::Array(_), _) if wanted.as_array().is_none() => {
            input.get(&Value::from_iter([wanted]))
        }
        _ => input.get(&wanted),
    }
}

fn add(input: &Value) -> Result {
    let items = || input.children().map(|items| items.filter(|item| !matches!(item, Value::Null)));
    // Adding strings one at a time would copy the sum each time.
    match items()?.map(Value::as_str).collect::<Option<Vec<_>>>() {
        Some(strings) if !strings.is_empty() => Ok(strings.concat().into()),
        _ => items()?.try_fold(Value::Null, |sum, item| sum + item.clone()),
    }
}

fn join(input: &Value, separator: &Value) -> Result {
    let mut joined = String::new();
    let mut append = |part: &Value| {
        match part {
            Value::Null => {}
            Value::String(text) => joined.push_str(text),
            _ => return Err(Value::from(joined.as_str()).cannot_be(part, "added")),
        }
        Ok(())
    };
    for (index, item) in input.children()?.enumerate() {
        if index > 0 {
            append(separator)?;
        }
        match item {
            Value::Bool(_) | Value::Number(_) | Value::Literal(_) => {
                append(&item.to_string().into())?
            }
            _ => append(item)?,
        }
    }
    Ok(joined.into())
}
