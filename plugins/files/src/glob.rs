//! `glob`.

use std::ops::ControlFlow;

use globset::{GlobBuilder, GlobMatcher};
use toolcell_sdk::{Output, Result, tool};

use crate::{
    paths,
    walk::{Item, Walk},
};

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

/// Find files by name, and list their paths one a line. Files that git ignores are left out;
/// dot files are included. To search inside files, use grep.
#[tool(read_only, files = "read")]
fn glob(
    /// Matched against each file's whole path beneath `path`. `*` and `?` stay within one name,
    /// `**/` is any number of directories, and `{a,b}` is either: `**/*.{ts,tsx}`, `docs/*.md`.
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
    Ok(GlobBuilder::new(pattern)
        .literal_separator(true)
        .empty_alternates(true)
        .build()?
        .compile_matcher())
}

/// The directories before the first wildcard, with their last slash, and the rest.
fn split_literal(pattern: &str) -> (&str, &str) {
    let plain = &pattern[..pattern.find(WILDCARDS).unwrap_or(pattern.len())];
    pattern.split_at(plain.rfind('/').map_or(0, |slash| slash + 1))
}
