//! unzip's command line.

use lexopt::{Parser, prelude::*};

pub(super) const HELP: &str = "\
Usage: unzip [OPTION]... ARCHIVE [PATTERN]... [-x PATTERN...] [-d DIRECTORY]

Extracts the entries that match a PATTERN, or all.
  -l   list                                -v   list with methods and checksums
  -Z1  list only the names                 -t   test
  -p   extract to stdout                   -c   the same, with each name before it
  -z   print the archive's comment         -d   extract into DIRECTORY
  -x   leave out these entries             -C   match patterns in any case
  -o   replace files that exist            -n   keep them, without a warning
  -u   only new and newer files            -f   only newer files that exist
  -j   keep only the last name of each     -D   don't restore directories' times (-DD: any)
  -q   print less (-qq: still less)
";

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Mode {
    #[default]
    Extract,
    List {
        verbose: bool,
    },
    Names,
    Test,
    Print,
    Comment,
    Help,
}

#[derive(Default)]
pub(super) struct Options {
    pub(super) mode: Mode,
    pub(super) archive: Option<String>,
    pub(super) patterns: Vec<String>,
    pub(super) excluded: Vec<String>,
    /// Empty for the working directory.
    pub(super) directory: String,
    /// Whether to replace a file that exists. None keeps it, with a warning.
    pub(super) overwrite: Option<bool>,
    pub(super) only_newer: bool,
    pub(super) only_existing: bool,
    pub(super) junk_paths: bool,
    pub(super) ignore_case: bool,
    /// How many times `-D` was given.
    pub(super) no_times: usize,
    /// How many times `-q` was given.
    pub(super) quiet: usize,
}

impl Options {
    pub(super) fn parse(mut parser: Parser) -> Result<Self, lexopt::Error> {
        let mut options = Self::default();
        let mut after_x = false;
        while let Some(argument) = parser.next()? {
            match argument {
                Short('l') if matches!(options.mode, Mode::List { .. }) => {}
                Short('l') => options.mode = Mode::List { verbose: false },
                Short('v') => options.mode = Mode::List { verbose: true },
                Short('t') => options.mode = Mode::Test,
                Short('c') => options.mode = Mode::Print,
                Short('p') => {
                    options.mode = Mode::Print;
                    options.quiet += 2;
                }
                Short('z') => options.mode = Mode::Comment,
                Short('Z') => match parser.next()? {
                    Some(Short('1')) => options.mode = Mode::Names,
                    _ => return Err("-Z is only supported as -Z1; -l and -v list more".into()),
                },
                Short('d') => options.directory = parser.value()?.string()?,
                Short('x') => after_x = true,
                Short('o') => options.overwrite = options.overwrite.or(Some(true)),
                Short('n') => options.overwrite = Some(false),
                Short('u') => options.only_newer = true,
                Short('f') => {
                    options.only_newer = true;
                    options.only_existing = true;
                }
                Short('j') => options.junk_paths = true,
                Short('C') => options.ignore_case = true,
                Short('D') => options.no_times += 1,
                Short('q') => options.quiet += 1,
                Short('h') | Long("help") => options.mode = Mode::Help,
                Value(archive) if options.archive.is_none() => {
                    options.archive = Some(archive.string()?);
                    after_x = false;
                }
                Value(pattern) if after_x => options.excluded.push(pattern.string()?),
                Value(pattern) => options.patterns.push(pattern.string()?),
                other => return Err(other.unexpected()),
            }
        }
        Ok(options)
    }
}
