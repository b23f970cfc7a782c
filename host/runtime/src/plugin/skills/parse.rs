//! Parses a SKILL.md as its author meant it, whether or not it keeps to the specification.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{Skill, check};
use crate::policy::decode_text;

/// The fields that are text, however YAML would type them.
#[derive(serde::Deserialize)]
struct TextFields {
    name: Option<String>,
    description: Option<String>,
}

/// Returns the skill, and a line for each flaw that was overlooked.
pub(super) fn lenient(bytes: &[u8], dir_name: &str) -> Result<(Skill, Vec<String>), String> {
    let text = decode_text(bytes)
        .map_err(|error| error.to_string())?
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let (front, instructions) = split(&text)?;
    let mut flaws = Vec::new();
    let mut fields = whole(front).unwrap_or_else(|| field_by_field(front, &mut flaws));
    let field =
        |key| Some(fields.get(key)?.as_str()?.trim().to_owned()).filter(|text| !text.is_empty());
    let mut description =
        field("description").ok_or("it has no `description`, by which a model would choose it")?;
    if let Some(whole) = with_comment(front, &description) {
        flaws.push(
            "YAML ends its `description` at ` #`. toolcell keeps the rest, but other agents don't; \
             put the text in quotes"
                .into(),
        );
        description = whole;
    }
    let is_user_only = is_set(&fields, "disable-model-invocation", &mut flaws);
    let name = match field("name") {
        Some(name) if is_usable(&name) => name,
        _ if is_usable(dir_name) => {
            flaws.push(format!(
                "it has no `name` that could be a directory's, so it is named `{dir_name}`"
            ));
            dir_name.into()
        }
        _ => return Err("it has no `name` that could be a directory's".into()),
    };
    flaws.extend(check::name(&name, dir_name).into_iter().chain(check::length(
        "description",
        &description,
        check::MAX_DESCRIPTION,
    )));
    fields.insert("name".into(), name.clone().into());
    let instructions = instructions.trim_start_matches('\n').into();
    Ok((
        Skill {
            name,
            description,
            front_matter: fields,
            instructions,
            is_user_only,
            file: Default::default(),
            components: Vec::new(),
        },
        flaws,
    ))
}

/// The description as it is written, if it is not in quotes and YAML has taken its end for a
/// comment, as in `Fixes issue #12`.
fn with_comment(front: &str, parsed: &str) -> Option<String> {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let entries = entries(front);
    let (_, value) = entries
        .iter()
        .filter_map(|entry| entry.split_once(':'))
        .rfind(|(key, _)| key.trim_end().trim_matches(['"', '\'']) == "description")?;
    let lines = value.lines().filter(|line| !line.trim_start().starts_with('#'));
    let written = words(&lines.collect::<Vec<_>>().join(" "));
    written.strip_prefix(&words(parsed))?.starts_with(" #").then_some(written)
}

/// Whether a switch is on. A value that is neither on nor off counts as on, with a flaw.
fn is_set(fields: &Map<String, Value>, key: &str, flaws: &mut Vec<String>) -> bool {
    let value = match fields.get(key) {
        None | Some(Value::Null) => return false,
        Some(Value::String(text)) => text.trim().to_lowercase(),
        Some(other) => other.to_string(),
    };
    match value.as_str() {
        "false" | "no" | "off" | "0" => false,
        "true" | "yes" | "on" | "1" => true,
        _ => {
            flaws.push(format!("its `{key}` is neither true nor false, and is taken as true"));
            true
        }
    }
}

fn is_usable(name: &str) -> bool {
    !matches!(name, "" | "." | "..")
        && name.len() <= 255
        && !name.contains(|c: char| c == '/' || c.is_control())
}

/// The front matter, and what follows it.
fn split(text: &str) -> Result<(&str, &str), &'static str> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let rest = text.trim_start().split_once('\n').filter(|(first, _)| is_fence(first));
    let (_, rest) =
        rest.ok_or("it does not start with `---` and the fields `name` and `description`")?;
    let mut at = 0;
    for line in rest.split_inclusive('\n') {
        if is_fence(line) || line.trim_end() == "..." {
            return Ok((&rest[..at], &rest[at + line.len()..]));
        }
        at += line.len();
    }
    Err("its front matter has no closing `---`")
}

fn yaml<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_saphyr::from_str_with_options(text, serde_saphyr::options! { strict_booleans: true }).ok()
}

fn whole(front: &str) -> Option<Map<String, Value>> {
    let (mut fields, TextFields { name, description }): (Map<_, _>, _) =
        (yaml(front)?, yaml(front)?);
    for (key, text) in [("name", name), ("description", description)] {
        fields.extend(text.map(|text| (key.into(), text.into())));
    }
    Some(fields)
}

/// The lines of each top-level field.
fn entries(front: &str) -> Vec<String> {
    let mut entries: Vec<String> = Vec::new();
    for line in front.lines().filter(|line| !line.starts_with('#')) {
        let is_key = |key: &str| {
            !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-\"'".contains(c))
        };
        match entries.last_mut() {
            Some(entry) if !line.split_once(':').is_some_and(|(key, _)| is_key(key.trim_end())) => {
                *entry += &format!("{line}\n")
            }
            _ => entries.push(format!("{line}\n")),
        }
    }
    entries
}

/// Parses each field on its own, so that one invalid field does not lose the others. An invalid field
/// is taken as plain text.
fn field_by_field(front: &str, flaws: &mut Vec<String>) -> Map<String, Value> {
    let mut fields = BTreeMap::new();
    for entry in entries(front) {
        let as_text = || {
            let (key, text) = entry.split_once(':')?;
            flaws.push(format!(
                "its `{key}` is not valid YAML, and is taken as plain text; put it in quotes"
            ));
            let text = text.lines().map(str::trim).collect::<Vec<_>>().join(" ");
            Some(Map::from_iter([(key.trim().into(), text.trim().into())]))
        };
        fields.extend(whole(&entry).or_else(as_text).unwrap_or_default());
    }
    fields.into_iter().collect()
}
