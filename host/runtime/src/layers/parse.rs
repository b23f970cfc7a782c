//! The parsers alone, for the fuzz targets. None is what a parser has refused.

use serde_json::Value;

use crate::{InputSchema, Limits, Skill, config};

pub fn skill(bytes: &[u8], dir_name: &str) -> Option<Skill> {
    Skill::parse(bytes, dir_name).ok()
}

pub fn skill_strictly(text: &str, dir_name: &str) -> Option<Vec<String>> {
    Some(Skill::check_text(text, dir_name))
}

pub fn arguments(schema: &Value, text: &str) -> Option<String> {
    InputSchema::new(schema).ok()?.check(text, &Limits::default()).ok()
}

pub fn policy(bytes: &[u8]) -> Option<Vec<String>> {
    config::describe_policy(&config::decode_text(bytes).ok()?).ok()
}
