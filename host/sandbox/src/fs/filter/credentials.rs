//! Taking the credentials out of a git config file. Comments are treated like settings, since an
//! old remote is often left in one.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

use crate::path::{from_host, to_host};

/// The ends of the names whose values are secret.
const SECRET_NAMES: [&str; 9] = [
    "extraheader",
    "password",
    "passphrase",
    "smtppass",
    "token",
    "secret",
    "apikey",
    "api-key",
    "api_key",
];

/// The config without its credentials, or `None` if it has none.
pub(super) fn strip(config: &[u8]) -> Option<Vec<u8>> {
    let text = from_host(OsStr::from_bytes(config));
    let mut shown = String::with_capacity(text.len());
    let mut setting = String::new();
    let mut lines = text.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        setting.push_str(line);
        let content = line.trim_end_matches(['\r', '\n']);
        let backslashes = content.len() - content.trim_end_matches('\\').len();
        if backslashes % 2 == 1 && lines.peek().is_some() {
            continue;
        }
        let joined = setting.replace("\\\r\n", "").replace("\\\n", "");
        let stripped = strip_value(strip_urls(&joined));
        shown.push_str(if stripped == joined { &setting } else { &stripped });
        setting.clear();
    }
    (shown != text).then(|| to_host(&shown).as_bytes().to_vec())
}

fn strip_urls(line: &str) -> String {
    let mut shown = String::with_capacity(line.len());
    for word in line.split_inclusive(|c: char| c.is_ascii_whitespace() || c == '"') {
        let url = word.trim_end_matches(|c: char| c.is_ascii_whitespace() || c == '"');
        // A mirror's URL may have another in its path.
        let mut parts = url.split("://");
        let mut before = parts.next().unwrap_or_default();
        shown.push_str(before);
        for part in parts {
            shown.extend(["://", strip_url(before, part)]);
            before = part;
        }
        shown.push_str(&word[url.len()..]);
    }
    shown
}

/// What follows `://`, without the user, the password and the query. Over HTTP the user is often
/// a token, and over SSH it is no secret.
fn strip_url<'a>(scheme: &str, rest: &'a str) -> &'a str {
    let authority = rest.split('/').next().unwrap_or_default();
    let after_colon = authority.rsplit_once(':').map(|(_, after)| after);
    let has_port = after_colon.is_some_and(|port| port.bytes().all(|byte| byte.is_ascii_digit()));
    let at = match authority.rfind('@') {
        Some(at) if scheme.ends_with("ssh") && !authority[..at].contains(':') => None,
        // The password has a slash in it.
        None if after_colon.is_some() && !has_port => rest.rfind('@'),
        at => at,
    };
    let rest = at.map_or(rest, |at| &rest[at + 1..]);
    match rest.split_once('?') {
        // The backslash belongs to a quote that follows.
        Some((before, query)) if !query.ends_with('\\') => before,
        _ => rest,
    }
}

/// Empties the value of a secret setting, or of one whose shell command spells out a secret.
fn strip_value(line: String) -> String {
    let header_end = if line.trim_start().starts_with('[') { line.find(']') } else { None };
    let start = header_end.unwrap_or(0);
    let Some(equals) = line[start..].find('=').map(|at| start + at) else { return line };
    let setting = line[start..].to_ascii_lowercase();
    let (name, value) = setting.split_at(equals - start);
    let mut names = setting.match_indices('=').map(|(at, _)| setting[..at].trim_end());
    let is_secret = names.any(|name| SECRET_NAMES.iter().any(|end| name.ends_with(end)))
        || value.contains("authorization:")
        // A proxy needs no scheme before its user and password.
        || (name.trim_end().ends_with("proxy") && value.contains('@'));
    if !is_secret {
        return line;
    }
    let line_end = &line[line.trim_end_matches(['\r', '\n']).len()..];
    [&line[..=equals], line_end].concat()
}
