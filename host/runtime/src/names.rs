//! The rules for names: which characters they may have, and which tool a name in a rule means.

use std::sync::Arc;

/// Clients put their own name for the server in front, and model APIs take 64 characters in all.
pub(crate) const MAX_TOOL_NAME: usize = 48;

/// Whether a character may be in the name of a tool or a plugin.
pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

pub(crate) fn is_publishable(name: &str) -> bool {
    (1..=MAX_TOOL_NAME).contains(&name.len()) && name.chars().all(is_name_char)
}

pub(crate) fn publishable(name: &str) -> String {
    if is_publishable(name) {
        return name.into();
    }
    let plain: String = name
        .chars()
        .map(|c| if is_name_char(c) { c } else { '_' })
        .take(MAX_TOOL_NAME - 7)
        .collect();
    format!("{plain}_{:.6}", blake3::hash(name.as_bytes()).to_hex().as_str())
}

/// Whether `rule` names the tool that is published as `tool`. A tool whose own name model APIs
/// would refuse is published under another, and a rule may use either.
pub fn names_tool(rule: &str, tool: &str) -> bool {
    rule == tool || (!is_publishable(rule) && publishable(rule) == tool)
}

/// Whether one of `rules` is `*`, or names the tool that is published as `tool`.
pub fn includes_tool(rules: &[String], tool: &str) -> bool {
    rules.iter().any(|rule| rule == "*" || names_tool(rule, tool))
}

/// Whether `list` has `name` or `*`.
pub(crate) fn includes(list: &[String], name: &str) -> bool {
    list.iter().any(|listed| listed == "*" || listed == name)
}

/// "; did you mean `x`?" for the nearest of `known`, or nothing if none is near.
pub fn suggestion<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let unknown: String = unknown.chars().take(100).flat_map(char::to_lowercase).collect();
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(&unknown, name), name));
    let best =
        scored.filter(|(score, _)| *score > 0.8).max_by(|one, other| one.0.total_cmp(&other.0));
    best.map(|(_, name)| format!("; did you mean `{name}`?")).unwrap_or_default()
}

/// A random id for a call, a task or a batch of writes.
pub(crate) fn new_id() -> Arc<str> {
    format!("{:032x}", rand::random::<u128>()).into()
}
