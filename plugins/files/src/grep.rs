//! `grep`.

use std::ops::ControlFlow;

use grep_regex::RegexMatcherBuilder;
use toolcell_sdk::{
    Output, Result,
    fs::{self, FileType},
    tool,
};
use toolcell_text::GIVE_ENCODING;

use crate::{
    glob,
    literals::Literals,
    paths::{self, FileList},
    search::Search,
    text::Encoding,
    walk::{Item, Walk},
};

/// What is read of a file before it is known to be text. Most source files are smaller.
const FIRST_READ: u64 = 64 << 10;
const FILES_AT_ONCE: usize = 16;

/// Search inside files with a regular expression. Each matching line comes back as
/// `path:line:text`, and context lines as `path-line-text`. Very long lines are clipped around
/// the match. Binary files and files that git ignores are left out.
#[tool(read_only, files = "read")]
#[expect(clippy::too_many_arguments, reason = "they are the tool's schema")]
fn grep(
    /// A regular expression in ripgrep's syntax, matched within single lines: `fn \w+`,
    /// `TODO|FIXME`. Put a backslash before punctuation that is meant literally: `call\(`.
    pattern: String,
    /// The file, directory or `__tool_chain_spill__/…` ref to search. Default: the workspace.
    path: Option<String>,
    /// Only search files like this: `*.rs` at any depth, `src/**/*.{ts,tsx}`, or `!*.lock` to
    /// leave them out.
    glob: Option<String>,
    /// Match any letter case.
    ignore_case: Option<bool>,
    /// How many lines to show before and after each match. Default 0.
    context: Option<u32>,
    /// The most matching lines to return. Default 200.
    #[schemars(range(min = 1))]
    limit: Option<u64>,
    /// Also search files that git ignores.
    include_ignored: Option<bool>,
    /// The files' encoding, if it is not UTF-8 and they have no byte order mark.
    encoding: Option<String>,
) -> Result<Output> {
    let matcher = RegexMatcherBuilder::new()
        .case_insensitive(ignore_case == Some(true))
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .build(&pattern)
        .map_err(|error| format!("`pattern` can't be used: {error}\nPut a backslash before punctuation that is meant literally, and match one line at a time."))?;
    let (mut walk, top) = Walk::start(path.as_deref(), include_ignored == Some(true))?;
    let wanted = filter(glob.as_deref(), &top)?;
    let limit = limit.unwrap_or(200);
    let mut search = Search {
        matcher,
        literals: Literals::required_by(&pattern, ignore_case == Some(true)),
        context: context.unwrap_or(0) as usize,
        room: limit,
        text: String::new(),
        encoding: Encoding::given(encoding.as_deref())?,
        is_ascii: pattern.is_ascii(),
        malformed: FileList::default(),
    };

    let (mut searched, mut binary) = (false, FileList::default());
    let walked = walk.files(
        &top,
        |_| true,
        |walk, files| {
            let files = files
                .into_iter()
                .filter(|file| (file.file_type == FileType::File || !top.is_dir()) && wanted(file));
            let paths: Vec<_> = files.map(|file| file.path).collect();
            for paths in paths.chunks(FILES_AT_ONCE) {
                for (path, first) in paths.iter().zip(fs::read_batch(paths, FIRST_READ)) {
                    match first.map_err(Into::into).and_then(|first| search.file(path, first)) {
                        Ok(Some(flow)) => flow.map_continue(|()| searched = true)?,
                        Ok(None) => binary.add(path),
                        Err(error) => walk.failed(&error),
                    }
                }
            }
            ControlFlow::Continue(())
        },
    );
    let mut output = match walked {
        ControlFlow::Break(()) => Output::new().text(search.text).note(format!(
            "Only the first {limit} matches are shown. Narrow the search, or raise limit."
        )),
        _ if search.room < limit => Output::new().text(search.text),
        _ if searched || binary.count > 0 => walk.nothing("No matches."),
        _ => walk.nothing("No matches: there were no files to search."),
    };
    if binary.count > 0 {
        output = output.note(format!("Not searched, being binary: {binary}."));
    }
    if search.malformed.count > 0 {
        output = output.note(format!(
            "Not {}, so only ASCII is sure to match and to be shown: {}. To search such a file, \
             {GIVE_ENCODING}.",
            search.encoding.unwrap_or(Encoding::utf8()).name(),
            search.malformed
        ));
    }
    Ok(walk.finish(output))
}

/// As in a `.gitignore`, a glob without a slash is about the name, at any depth.
fn filter<'a>(glob: Option<&str>, top: &'a Item) -> Result<impl Fn(&Item) -> bool + use<'a>> {
    let glob = glob.unwrap_or_default();
    let (pattern, negated) =
        glob.strip_prefix('!').map_or((glob, false), |pattern| (pattern, true));
    let by_name = !pattern.contains('/');
    let matcher = (!pattern.is_empty())
        .then(|| glob::compile(pattern.trim_start_matches("./")))
        .transpose()?;
    Ok(move |file: &Item| {
        matcher.as_ref().is_none_or(|matcher| match by_name {
            true => matcher.is_match(file.name()) != negated,
            false => {
                (matcher.is_match(file.below(top)) || matcher.is_match(&*paths::shown(&file.path)))
                    != negated
            }
        })
    })
}
