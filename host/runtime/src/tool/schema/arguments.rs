//! Checks a call's arguments against the tool's schema, and produces the JSON text that it gets.

use std::fmt::Write;

use jsonschema::{
    PatternOptions, ValidationError, Validator, error::ValidationErrorKind, paths::LocationSegment,
};
use serde_json::{Map, Value};
use toolcell_sandbox::Exceeded;

use super::{alias::Aliases, coerce::coerce, has_more_json_values, publish::flatten, text::depth};
use crate::{Error, ErrorKind, Result, policy::Limits};

/// For larger arguments only the first fault is reported, because the validator builds all at once.
const LARGEST_FULLY_EXPLAINED: usize = 16 << 10;

/// A call's arguments.
#[derive(Clone, Debug)]
pub(crate) enum Arguments {
    Value(Value),
    /// Text that needs no coercion is passed on verbatim, so that no number is rounded.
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
        // Valid arguments need no coercion, unless an integer is written as a float.
        if value.is_object() && !has_float(&value) && self.validator.is_valid(&value) {
            return Ok(text);
        }
        if let Some(coerced) = self.coerce(&text, limits) {
            check_size(&coerced, limits)?;
            // The old value is freed first, so that the two are never in memory together.
            drop(value);
            value = parse(&coerced, limits)?;
            text = coerced;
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
            let known = known.map(String::as_str).collect::<Vec<_>>().join(", ");
            return Err(invalid(format!(
                "{}. It takes: {}",
                faults.join("; "),
                if known.is_empty() { "nothing" } else { &known }
            )));
        }
        Ok(text)
    }

    fn coerce(&self, text: &str, limits: &Limits) -> Option<String> {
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
    let value = serde_json::from_str(text).map_err(|error| {
        // The parser's own limit on nesting is above ours, and it reports that as a syntax error.
        if depth(text.as_bytes()) > limits.argument_depth {
            too_deep(limits)
        } else {
            invalid(format!("they are not JSON: {error}")).with_source(error)
        }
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
    if has_more_json_values(text.as_bytes(), limits.argument_values) {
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

/// Describes a fault. It names the field as code would, and leaves out the value, which may be huge.
fn describe(error: &ValidationError<'_>) -> String {
    if let ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context } =
        error.kind()
    {
        // If the value has the type and the tag of only one alternative, report that one's fault.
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
        if let [[meant, ..]] = context
            .iter()
            .filter(|faults| !faults.iter().any(rules_out))
            .map(Vec::as_slice)
            .collect::<Vec<_>>()[..]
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
