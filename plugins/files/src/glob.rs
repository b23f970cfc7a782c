//! `glob`.

use std::ops::ControlFlow;

use globset::{Glob, GlobBuilder, GlobMatcher};
use toolcell_sdk::{Output, Result, tool};

use crate::{
    paths,
    walk::{Item, Walk},
};

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

const LONGEST_NAME: usize = 255;

/// Find files by name, and list their paths one a line. Files that git ignores are left out;
/// dot files are included. To search inside files, use grep.
#[tool(read_only, files = "read")]
fn glob(
    /// Matched against each file's whole path beneath `path`. `*` and `?` stay within one name,
    /// `**/` is any number of directories, and `{a,b}` is either: `**/*.{ts,tsx}`, `docs/*.md`.
    /// A name such as `[id]` needs no escaping.
    pattern: String,
    /// The directory to look in. Default: the workspace.
    path: Option<String>,
    /// The most paths to return. Default 200.
    #[schemars(range(min = 1))]
    limit: Option<u64>,
    /// Also list files that git ignores.
    include_ignored: Option<bool>,
) -> Result<Output> {
    let (mut path, mut pattern) = (path.as_deref(), pattern.trim_start_matches("./"));
    paths::check(pattern)?;
    if pattern.starts_with('/') {
        let (dir, rest) = split_literal(pattern);
        (path, pattern) = (Some(dir), rest);
    }
    let matcher = compile(pattern)?;
    let (mut walk, top) = Walk::start(path, include_ignored == Some(true))?;

    // Only the directories that a match could lie in are entered.
    let literal = split_literal(pattern).0;
    let depth = if pattern.contains("**") { usize::MAX } else { pattern.matches('/').count() };
    let enter = |dir: &Item| {
        let dir = format!("{}/", dir.below(&top));
        dir.matches('/').count() <= depth && (dir.starts_with(literal) || literal.starts_with(&dir))
    };
    let (limit, mut found, mut text) = (limit.unwrap_or(200), 0, String::new());
    let walked = walk.files(&top, enter, |_, files| {
        for file in files.iter().filter(|file| matcher.is_match(file.below(&top))) {
            if found == limit {
                return ControlFlow::Break(());
            }
            found += 1;
            text.extend([&paths::shown(&file.path), "\n"]);
        }
        ControlFlow::Continue(())
    });
    let output = match walked {
        ControlFlow::Break(()) => Output::new().text(text).note(format!(
            "Only the first {limit} are listed. Narrow the pattern, or raise limit."
        )),
        _ if found > 0 => Output::new().text(text),
        _ if depth == 0 => walk.nothing(&format!(
            "No files match. To look in subdirectories too, use `**/{pattern}`."
        )),
        _ => walk.nothing("No files match."),
    };
    Ok(walk.finish(output))
}

pub(crate) fn compile(pattern: &str) -> Result<GlobMatcher> {
    Ok(build(&also_literally(pattern))?.compile_matcher())
}

fn build(pattern: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(pattern).literal_separator(true).empty_alternates(true).build()
}

/// `pattern`, with each `[id]` and `{{name}}` also matching those very characters, which web
/// frameworks and templates put in the names of directories.
fn also_literally(pattern: &str) -> String {
    let mut either = String::new();
    let mut rest = pattern;
    while let Some(first) = rest.chars().next() {
        let Some(group) = bracketed_name(rest) else {
            let len = match first {
                '\\' => rest.ceil_char_boundary(2),
                '[' => rest.find(']').map_or(rest.len(), |end| end + 1),
                _ => first.len_utf8(),
            };
            either += &rest[..len];
            rest = &rest[len..];
            continue;
        };
        let literal = String::from_iter(group.chars().flat_map(|c| ['\\', c]));
        // `[user-id]` is no valid class, since `r-i` runs backwards.
        if build(group).is_ok() {
            either += &format!("{{{literal},{group}}}");
        } else {
            either += &literal;
        }
        rest = &rest[group.len()..];
    }
    either
}

/// The `[…]`, `[[…]]`, `{…}` or `{{…}}` that `text` starts with, unless it is a list of
/// alternatives or a POSIX class.
fn bracketed_name(text: &str) -> Option<&str> {
    let text = &text[..text.floor_char_boundary(LONGEST_NAME)];
    let brackets = [("[[", "]]"), ("[", "]"), ("{{", "}}"), ("{", "}")];
    brackets.into_iter().find_map(|(open, close)| {
        let (name, _) = text.strip_prefix(open)?.split_once(close)?;
        let is_name = !matches!(name, "" | "!" | "^")
            && !name.starts_with(':')
            && !name.contains(WILDCARDS)
            && !name.contains([']', '}', ',', '/']);
        is_name.then(|| &text[..open.len() + name.len() + close.len()])
    })
}

/// The directories before the first wildcard, with their last slash, and the rest.
fn split_literal(pattern: &str) -> (&str, &str) {
    let plain = &pattern[..pattern.find(WILDCARDS).unwrap_or(pattern.len())];
    pattern.split_at(plain.rfind('/').map_or(0, |slash| slash + 1))
}
