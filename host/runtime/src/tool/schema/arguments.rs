//! From what a caller gave to the JSON text that a guest gets.

use std::fmt::Write;

use jsonschema::{
    PatternOptions, ValidationError, Validator, error::ValidationErrorKind, paths::LocationSegment,
};
use serde_json::{Map, Value};
use toolcell_sandbox::Exceeded;

use super::{alias::Aliases, coerce::coerce, has_more_values, publish::flatten};
use crate::{Error, ErrorKind, Result, policy::Limits};

/// The validator builds all faults at once, so larger arguments are told only their first.
const LARGEST_FULLY_EXPLAINED: usize = 16 << 10;

/// A call's arguments.
#[derive(Clone, Debug)]
pub(crate) enum Arguments {
    Value(Value),
    /// What needs no mending is passed on verbatim, so that no number is rounded.
    Text(String),
}

/// A tool's schema, compiled.
pub(crate) struct Checker {
    validator: Validator,
    flattened: Map<String, Value>,
    aliases: Aliases,
}

impl Checker {
    pub(crate) fn new(schema: &Value) -> Result<Self, String> {
        Ok(Self::with(compile(schema)?, schema))
    }

    /// For a tool that checks its arguments itself. If its schema can't be compiled, as when a
    /// pattern looks ahead, any object passes.
    pub(crate) fn lenient(schema: &Value) -> Result<Self, String> {
        Ok(Self::with(compile(schema).or_else(|_| compile(&true.into()))?, schema))
    }

    fn with(validator: Validator, schema: &Value) -> Self {
        let flattened = flatten(schema);
        Self { validator, aliases: Aliases::of(&flattened), flattened }
    }

    /// The arguments under their own names, or none if no alias is among them.
    pub(crate) fn unalias(&self, json: &str) -> Option<String> {
        self.aliases.restore(json)
    }

    pub(crate) fn check(&self, arguments: Arguments, limits: &Limits) -> Result<String> {
        let (mut parsed, mut text) = match arguments {
            Arguments::Value(value) => {
                check_depth(&value, limits)?;
                let text = serde_json::to_string(&value).map_err(invalid)?;
                (Some(value), text)
            }
            Arguments::Text(text) => (None, text),
        };
        check_size(&text, limits)?;
        if let Some(restored) = self.unalias(&text) {
            text = restored;
            parsed = None;
        }
        let mut value = parsed.map_or_else(|| parse(&text, limits), Ok)?;
        // Of arguments that fit, only a whole number that is written as a float is mended.
        if value.is_object() && !has_float(&value) && self.validator.is_valid(&value) {
            return Ok(text);
        }
        if let Some(mended) = self.mend(&text, limits) {
            check_size(&mended, limits)?;
            // Before the next is built, so that the two are never in memory together.
            drop(value);
            value = parse(&mended, limits)?;
            text = mended;
        }
        if !value.is_object() {
            return Err(invalid("they must be a JSON object"));
        }
        if !self.validator.is_valid(&value) {
            let faults: Vec<_> = if text.len() > LARGEST_FULLY_EXPLAINED {
                self.validator.validate(&value).err().iter().map(describe).collect()
            } else {
                self.validator.iter_errors(&value).take(5).map(|error| describe(&error)).collect()
            };
            let known = self
                .flattened
                .get("properties")
                .and_then(Value::as_object)
                .into_iter()
                .flat_map(Map::keys);
            let known = Vec::from_iter(known.map(String::as_str)).join(", ");
            return Err(invalid(format!(
                "{}. It takes: {}",
                faults.join("; "),
                if known.is_empty() { "nothing" } else { &known }
            )));
        }
        Ok(text)
    }

    fn mend(&self, text: &str, limits: &Limits) -> Option<String> {
        if text.trim_ascii() == "null" {
            return Some("{}".into());
        }
        coerce(text, &self.flattened, limits.argument_values)
    }
}

fn compile(schema: &Value) -> Result<Validator, String> {
    // Patterns run in the host, so only on the engine that takes linear time.
    let options = jsonschema::options().offline().with_pattern_options(PatternOptions::regex());
    options.build(schema).map_err(|error| format!("its input_schema can't be used: {error}"))
}

fn has_float(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.is_f64(),
        Value::Array(items) => items.iter().any(has_float),
        Value::Object(fields) => fields.values().any(has_float),
        _ => false,
    }
}

fn invalid(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidArguments, why.to_string())
}

fn parse(text: &str, limits: &Limits) -> Result<Value> {
    let value = serde_json::from_str(text).map_err(|error| match error.to_string() {
        why if why.starts_with("recursion limit") => too_deep(limits),
        why => invalid(format!("they are not JSON: {why}")),
    })?;
    check_depth(&value, limits)?;
    Ok(value)
}

/// A parsed value takes about a hundred bytes however short its text is, so both are bounded.
fn check_size(text: &str, limits: &Limits) -> Result<()> {
    if text.len() as u64 > limits.arguments.0 {
        return Err(Error::limit(Exceeded::bytes(
            "their size",
            limits.arguments.0,
            "limits.arguments",
        )));
    }
    if has_more_values(text.as_bytes(), limits.argument_values) {
        return Err(Error::limit(Exceeded::count(
            "the number of values in them",
            limits.argument_values,
            "limits.argument_values",
        )));
    }
    Ok(())
}

fn check_depth(value: &Value, limits: &Limits) -> Result<()> {
    fn fits(value: &Value, levels: u32) -> bool {
        match value {
            Value::Array(items) => levels > 0 && items.iter().all(|item| fits(item, levels - 1)),
            Value::Object(fields) => {
                levels > 0 && fields.values().all(|field| fits(field, levels - 1))
            }
            _ => true,
        }
    }
    if fits(value, limits.argument_depth) { Ok(()) } else { Err(too_deep(limits)) }
}

fn too_deep(limits: &Limits) -> Error {
    Error::limit(Exceeded::count("their nesting", limits.argument_depth, "limits.argument_depth"))
}

/// Names the field as code would, and does not repeat its value, which may be huge.
fn describe(error: &ValidationError<'_>) -> String {
    if let ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context } =
        error.kind()
    {
        // If the value is of only one alternative's type and tag, that is the one that was meant.
        let depth = error.instance_path().segments().count();
        let rules_out = |inner: &ValidationError<'_>| match inner.kind() {
            ValidationErrorKind::Type { .. } => inner.instance_path().segments().count() == depth,
            ValidationErrorKind::Constant { .. } => true,
            ValidationErrorKind::Enum { options } => {
                inner.instance_path().segments().count() > depth
                    && options.as_array().is_some_and(|all| all.len() == 1)
            }
            _ => false,
        };
        if let [[meant, ..]] = Vec::from_iter(
            context.iter().filter(|faults| !faults.iter().any(rules_out)).map(Vec::as_slice),
        )[..]
        {
            return describe(meant);
        }
    }
    let mut field = String::new();
    for segment in error.instance_path().segments() {
        // Writing to a string can't fail.
        let _ = match segment {
            LocationSegment::Index(index) => write!(field, "[{index}]"),
            LocationSegment::Property(name) => {
                write!(field, "{}{name}", if field.is_empty() { "" } else { "." })
            }
        };
    }
    let what = error.masked_with("the value").to_string();
    if field.is_empty() { format!("{what:.300}") } else { format!("`{field:.200}`: {what:.300}") }
}
