//! tree's command line.

use std::{ffi::OsString, num::NonZeroUsize, path::PathBuf};

use lexopt::prelude::*;
use toolcell_command::{Error, Result};
use toolcell_regex::{Regex, Syntax, locale_is_utf8};

pub(super) const HELP: &str = "\
Usage: tree [OPTION]... [DIRECTORY]...

Lists what is beneath each directory.
  -a               also list names that start with a dot
  -d               list only directories
  -L LEVELS        go no deeper
  -l               follow symlinks to directories
  -P PATTERN       list only the files that match; | separates wildcards
  -I PATTERN       leave out the files and directories that match
  --ignore-case    in patterns
  --prune          leave out empty directories
  --filelimit N    do not open a directory with more entries
  -f               show whole paths
  -F               mark directories with / and programs with *
  -p, -s, -h, -D   show modes, sizes, rounded sizes, and modification times
  -N, -Q           show names as they are, or in quotes
  -i               do not indent
  -n               do not use colours, as is always so
  --charset NAME   draw lines in ascii or utf-8
  -t, --sort KEY   sort by mtime, or by KEY: name, mtime or size
  -r               reverse the order
  --dirsfirst, --filesfirst
  --noreport       leave out the count at the end
  -o FILE          write there
";

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum SortKey {
    #[default]
    Name,
    Modified,
    Size,
}

#[derive(Default)]
pub(super) struct Options {
    pub(super) roots: Vec<PathBuf>,
    pub(super) shows_hidden: bool,
    pub(super) only_directories: bool,
    pub(super) max_depth: Option<usize>,
    pub(super) follows_symlinks: bool,
    pub(super) wanted: Option<Regex>,
    pub(super) ignored: Option<Regex>,
    pub(super) prunes: bool,
    pub(super) max_entries: Option<usize>,

    pub(super) sort_key: SortKey,
    pub(super) is_reversed: bool,
    /// Whether directories come before files, if the two are kept apart.
    pub(super) directories_first: Option<bool>,

    pub(super) whole_paths: bool,
    pub(super) marks_kinds: bool,
    pub(super) shows_mode: bool,
    pub(super) shows_size: bool,
    pub(super) rounds_size: bool,
    pub(super) shows_time: bool,
    pub(super) raw_names: bool,
    pub(super) quotes_names: bool,
    pub(super) no_indent: bool,
    pub(super) no_report: bool,
    pub(super) utf8: bool,
    pub(super) utf8_lines: bool,
    pub(super) output: Option<PathBuf>,
}

impl Options {
    /// None if help is asked for.
    pub(super) fn parse(mut parser: lexopt::Parser) -> Result<Option<Self>> {
        let utf8 = locale_is_utf8();
        let mut options = Self { utf8, utf8_lines: utf8, ..Self::default() };
        let mut wanted = Vec::new();
        let mut ignored = Vec::new();
        let mut ignore_case = false;
        while let Some(argument) = parser.next()? {
            match argument {
                Value(root) => options.roots.push(root.into()),
                Short('a') => options.shows_hidden = true,
                Short('d') => options.only_directories = true,
                Short('L') => {
                    options.max_depth = Some(parser.value()?.parse::<NonZeroUsize>()?.get())
                }
                Short('l') => options.follows_symlinks = true,
                Short('P') => wanted.push(parser.value()?),
                Short('I') => ignored.push(parser.value()?),
                Long("ignore-case") => ignore_case = true,
                Long("prune") => options.prunes = true,
                Long("filelimit") => {
                    options.max_entries = Some(parser.value()?.parse()?).filter(|&most| most > 0);
                }
                Short('t') => options.sort_key = SortKey::Modified,
                Long("sort") => options.sort_key = parser.value()?.parse_with(sort_key)?,
                Short('r') => options.is_reversed = true,
                Long("dirsfirst") => options.directories_first = Some(true),
                Long("filesfirst") => options.directories_first = Some(false),
                Short('f') => options.whole_paths = true,
                Short('F') => options.marks_kinds = true,
                Short('p') => options.shows_mode = true,
                Short('s') => options.shows_size = true,
                Short('h') => options.rounds_size = true,
                Short('D') => options.shows_time = true,
                Short('N') => options.raw_names = true,
                Short('Q') => options.quotes_names = true,
                Short('i') => options.no_indent = true,
                // Output is never a terminal.
                Short('n') => {}
                Long("noreport") => options.no_report = true,
                Long("charset") => options.utf8_lines = parser.value()?.parse_with(is_utf8)?,
                Short('o') => options.output = Some(parser.value()?.into()),
                Long("help") => return Ok(None),
                other => return Err(other.unexpected().into()),
            }
        }
        options.wanted = any_of(&wanted, ignore_case)?;
        options.ignored = any_of(&ignored, ignore_case)?;
        if options.roots.is_empty() {
            options.roots.push(".".into());
        }
        Ok(Some(options))
    }
}

fn any_of(patterns: &[OsString], ignore_case: bool) -> Result<Option<Regex>> {
    if patterns.is_empty() {
        return Ok(None);
    }
    let lists = patterns.iter().map(|list| list.as_encoded_bytes());
    let wildcards: Vec<&[u8]> = lists.flat_map(|list| list.split(|&byte| byte == b'|')).collect();
    Regex::any_of(&wildcards, Syntax::wildcard(ignore_case)).map(Some).map_err(Error::new)
}

fn sort_key(name: &str) -> Result<SortKey, &'static str> {
    match name {
        "name" => Ok(SortKey::Name),
        "mtime" => Ok(SortKey::Modified),
        "size" => Ok(SortKey::Size),
        _ => Err("entries can be sorted by name, mtime or size"),
    }
}

fn is_utf8(charset: &str) -> Result<bool, &'static str> {
    match charset.to_ascii_lowercase().as_str() {
        "utf-8" | "utf8" => Ok(true),
        "ascii" | "us-ascii" => Ok(false),
        _ => Err("lines can be drawn in ascii or utf-8"),
    }
}
