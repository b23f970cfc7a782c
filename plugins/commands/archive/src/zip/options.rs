//! zip's command line.

use std::ffi::OsString;

use lexopt::{Parser, prelude::*};

pub(super) const HELP: &str = "\
Usage: zip [OPTION]... ARCHIVE [PATH]... [-x PATTERN...] [-i PATTERN...]

Adds files to ARCHIVE, or replaces those that it has. An ARCHIVE of - is stdout.
  -r   with all that is in directories     -j   keep only the last name of each path
  -x   leave out these names               -i   take only these names
  -u   only new and newer files            -f   only newer files that it has
  -FS  also drop entries without a file    -d   delete the entries that match each PATH
  -m   remove the files afterwards         -@   read the paths from stdin
  -y   store symlinks as symlinks          -D   no entries for directories
  -0   store, -1 to -9 compress            -X   no extra fields, so times are to two seconds
  -T   test the archive                    -sf  list the archive
  -q   print only errors
";

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Mode {
    #[default]
    Add,
    Update,
    Freshen,
    Sync,
    Delete,
    List,
    Help,
}

#[derive(Default)]
pub(super) struct Options {
    pub(super) mode: Mode,
    /// The archive, and then the paths.
    pub(super) operands: Vec<String>,
    pub(super) excluded: Vec<String>,
    pub(super) included: Vec<String>,
    pub(super) recursive: bool,
    pub(super) junk_paths: bool,
    pub(super) keep_symlinks: bool,
    pub(super) no_directories: bool,
    pub(super) no_extra_fields: bool,
    pub(super) remove_files: bool,
    pub(super) paths_on_stdin: bool,
    pub(super) test: bool,
    pub(super) quiet: bool,
    pub(super) level: Option<i64>,
}

impl Options {
    pub(super) fn parse(mut parser: Parser) -> Result<Self, lexopt::Error> {
        let mut options = Self::default();
        while let Some(argument) = parser.next()? {
            match argument {
                Short('r') | Long("recurse-paths") => options.recursive = true,
                Short('j') | Long("junk-paths") => options.junk_paths = true,
                Short('y') | Long("symlinks") => options.keep_symlinks = true,
                Short('D') | Long("no-dir-entries") => options.no_directories = true,
                Short('X') | Long("strip-extra") => options.no_extra_fields = true,
                Short('m') | Long("move") => options.remove_files = true,
                Short('@') | Long("names-stdin") => options.paths_on_stdin = true,
                Short('T') | Long("test") => options.test = true,
                Short('q') | Long("quiet") => options.quiet = true,
                Short('u') | Long("update") => options.mode = Mode::Update,
                Short('f') | Long("freshen") => options.mode = Mode::Freshen,
                Short('d') | Long("delete") => options.mode = Mode::Delete,
                Long("filesync") => options.mode = Mode::Sync,
                Long("show-files") => options.mode = Mode::List,
                Short('h') | Long("help") => options.mode = Mode::Help,
                Short(digit @ '0'..='9') => options.level = digit.to_digit(10).map(i64::from),
                Short('x') | Long("exclude") => options.excluded.extend(patterns(&mut parser)?),
                Short('i') | Long("include") => options.included.extend(patterns(&mut parser)?),
                // Options of two letters.
                Short(first @ ('F' | 's')) => match (first, parser.next()?) {
                    ('F', Some(Short('S'))) => options.mode = Mode::Sync,
                    ('s', Some(Short('f'))) => options.mode = Mode::List,
                    _ => return Err(Short(first).unexpected()),
                },
                Value(operand) => options.operands.push(operand.string()?),
                other => return Err(other.unexpected()),
            }
        }
        Ok(options)
    }
}

/// The words up to the next option, or the one that is attached.
fn patterns(parser: &mut Parser) -> Result<Vec<String>, lexopt::Error> {
    let words: Vec<OsString> = match parser.optional_value() {
        Some(attached) => vec![attached],
        None => parser.values()?.collect(),
    };
    let pattern = |word: OsString| match word.string()? {
        word if word.starts_with('@') => Err("patterns can't be read from a file here".into()),
        word => Ok(super::sources::entry_name(&word).to_owned()),
    };
    words.into_iter().map(pattern).collect()
}
