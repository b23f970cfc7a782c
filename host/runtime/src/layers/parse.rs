//! The parsers alone, for the fuzz targets. None is what a parser has refused.

use serde_json::Value;

use crate::{
    config::PluginConfig,
    plugin::{Skill, skills},
    policy::{Limits, decode},
    tool::{Arguments, Checker, publish},
};

/// A SKILL.md, as it is loaded.
pub fn skill(bytes: &[u8], dir_name: &str) -> Option<Skill> {
    Some(skills::lenient(bytes, dir_name).ok()?.0)
}

/// Its faults, as `skill check` finds them.
pub fn skill_strictly(text: &str, dir_name: &str) -> Option<Vec<String>> {
    skills::faults(text, dir_name).ok()
}

/// Arguments, as a tool with this schema would get them.
pub fn arguments(schema: &Value, text: &str) -> Option<String> {
    publish(schema);
    Checker::new(schema).ok()?.check(Arguments::Text(text.into()), &Limits::default()).ok()
}

/// What a policy allows.
pub fn policy(bytes: &[u8]) -> Option<Vec<String>> {
    PluginConfig::allowed_by(&decode(bytes).ok()?).ok()
}
