//! Checks a skill strictly against the specification, as the reference validator does.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use serde_saphyr::granit_parser::{Event, Parser, StructureStyle};
use unicode_normalization::UnicodeNormalization;

use super::find::read_on_host;

const FIELDS: [&str; 6] =
    ["name", "description", "license", "compatibility", "allowed-tools", "metadata"];

/// The longest name, description and `compatibility`, in characters.
const MAX_NAME: usize = 64;
pub(super) const MAX_DESCRIPTION: usize = 1024;
const MAX_COMPATIBILITY: usize = 500;

/// Returns the faults of the skill in `dir`. The error is a fault that leaves nothing else to check.
pub(super) fn faults_in(dir: &Path) -> Result<Vec<String>, String> {
    let file =
        ["SKILL.md", "skill.md"].map(|name| dir.join(name)).into_iter().find(|file| file.exists());
    let bytes =
        read_on_host(&file.ok_or(
            "it is not a directory with a SKILL.md; for a directory of skills, give DIR/*",
        )?)?;
    let text =
        String::from_utf8(bytes).map_err(|_| "SKILL.md is not UTF-8; convert it with iconv")?;
    let dir_name = dir
        .file_name()
        .map(Into::into)
        .or_else(|| Some(dir.canonicalize().ok()?.file_name()?.to_owned()));
    faults(&text, &dir_name.unwrap_or_default().to_string_lossy())
}

/// As [`faults_in`], for the text of a SKILL.md.
pub(super) fn faults(text: &str, dir_name: &str) -> Result<Vec<String>, String> {
    if text.starts_with('\u{FEFF}') {
        return Err("SKILL.md starts with a byte order mark, which other agents refuse".into());
    }
    let rest = text.strip_prefix("---").ok_or("SKILL.md does not start with `---`")?;
    // The reference validator ends the front matter at any `---`, also within a line.
    let fields = fields(rest.split_once("---").ok_or("the front matter has no closing `---`")?.0)?;

    let unknown = fields.keys().filter(|key| !FIELDS.contains(&key.as_str()));
    let mut faults: Vec<_> = unknown
        .map(|key| {
            format!(
                "`{key}` is not one of the fields {}; move it under `metadata`",
                FIELDS.join(", ")
            )
        })
        .collect();
    for key in ["name", "description", "compatibility"] {
        match (key, fields.get(key)) {
            ("compatibility", None) => {}
            ("compatibility", Some(Some(text))) => {
                faults.extend(length(key, text, MAX_COMPATIBILITY))
            }
            (_, Some(None)) => faults.push(format!("`{key}` must be text")),
            ("name", Some(Some(text))) if !text.trim().is_empty() => {
                faults.extend(name(text.trim(), dir_name))
            }
            (_, Some(Some(text))) if !text.trim().is_empty() => {
                faults.extend(length(key, text, MAX_DESCRIPTION))
            }
            _ => faults.push(format!("`{key}` is missing or empty")),
        }
    }
    Ok(faults)
}

pub(super) fn name(name: &str, dir_name: &str) -> Vec<String> {
    let name: String = name.nfkc().collect();
    let is_word = |word: &str| !word.is_empty() && word.chars().all(char::is_alphanumeric);
    let well_formed = name.split('-').all(is_word) && name == name.to_lowercase();
    let differs = dir_name.nfkc().ne(name.chars());
    let faults = [
        length("name", &name, MAX_NAME),
        (!well_formed).then(|| {
            format!("the name `{name}` must be lower-case words, joined by single hyphens")
        }),
        differs.then(|| format!("the name `{name}` differs from its directory's, `{dir_name}`")),
    ];
    faults.into_iter().flatten().collect()
}

pub(super) fn length(key: &str, text: &str, max: usize) -> Option<String> {
    let length = text.chars().count();
    (length > max)
        .then(|| format!("`{key}` has {length} characters, and should have at most {max}"))
}

/// The top-level fields, each with its text if it is a scalar. The reference validator takes only
/// the plainest YAML: no flow style, anchors, tags or repeated keys.
fn fields(front: &str) -> Result<BTreeMap<String, Option<String>>, String> {
    // For each open mapping, its keys so far and the one whose value comes next.
    let mut open: Vec<Option<(BTreeSet<String>, Option<String>)>> = Vec::new();
    let mut fields = BTreeMap::new();
    for event in Parser::new_from_str(front) {
        let (event, span) = event.map_err(|error| {
            format!("the front matter is not valid YAML ({error}); put text with `: ` in quotes")
        })?;
        let refused = |what| {
            Err(format!(
                "line {}: other agents refuse {what} in the front matter",
                span.start.line()
            ))
        };
        let (text, inner) = match event {
            Event::Scalar { value, anchor_id: 0, tag: None, .. } => {
                // The parser reports a missing value as `~`, with an empty span.
                (Some(if span.is_empty() { String::new() } else { value.into_owned() }), None)
            }
            Event::MappingStart { style: StructureStyle::Flow, .. }
            | Event::SequenceStart { style: StructureStyle::Flow, .. } => {
                return refused("`[…]` and `{…}`; write one item a line");
            }
            Event::MappingStart { anchor_id: 0, tag: None, .. } => {
                (None, Some(Some(Default::default())))
            }
            Event::SequenceStart { anchor_id: 0, tag: None, .. } => (None, Some(None)),
            Event::Scalar { .. }
            | Event::MappingStart { .. }
            | Event::SequenceStart { .. }
            | Event::Alias { .. } => return refused("anchors and tags"),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                open.pop();
                continue;
            }
            _ => continue,
        };
        let is_top = open.len() == 1;
        if let Some(Some((keys, next))) = open.last_mut() {
            match (next.take(), text) {
                (Some(key), text) if is_top => {
                    fields.insert(key, text);
                }
                (Some(_), _) => {}
                (None, Some(key)) if keys.insert(key.clone()) => *next = Some(key),
                (None, _) => return refused("a key that is repeated or not text"),
            }
        }
        open.extend(inner);
    }
    Ok(fields)
}
