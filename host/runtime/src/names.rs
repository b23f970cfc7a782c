//! The rules for names, for programs that accept names of their own or rules that name tools.

use std::sync::Arc;

/// Model APIs accept 64 characters, and an MCP client puts the server's name in front of the tool's.
pub(crate) const MAX_TOOL_NAME: usize = 48;

/// Whether `c` may be in the name of a tool, a plugin or a connection: an ASCII letter or digit,
/// `_` or `-`.
pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// Checks the name of a tenant, a sandbox or something like them. `what` says which, for the error.
///
/// # Errors
/// [`Invalid`](crate::ErrorKind::Invalid) unless it has 1 to 128 letters, digits, `.`, `_` and `-`,
/// and starts with neither `.` nor `-`.
pub fn check_name(what: &str, name: &str) -> crate::Result<()> {
    Ok(toolcell_sandbox::check_name(what, name)?)
}

/// Whether every model API accepts `name` for a tool.
pub(crate) fn is_publishable(name: &str) -> bool {
    (1..=MAX_TOOL_NAME).contains(&name.len()) && name.chars().all(is_name_char)
}

/// Returns `name`, or if model APIs would refuse it, a valid name that ends in a hash of it.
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

/// Returns the end of an error message that suggests the known name nearest to `unknown`. It is
/// empty if no name is near.
///
/// ```
/// let suggestion = toolcell::names::suggestion("grpe", ["grep", "tree"]);
/// assert_eq!(suggestion, "; did you mean `grep`?");
/// ```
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
